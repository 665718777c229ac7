"""Which parts of an input a network reads: all but what is truncated, unknown or dropped."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import torch

from whyso.core.document import Document
from whyso.core.model import Coverage
from whyso.core.records import ResultWarning
from whyso.core.types import FieldName, Span
from whyso.models.hf.encoding import InputEncoder
from whyso.models.hf.info import dtype_name
from whyso.units import breaks

_DROPPED, _UNKNOWN, _KNOWN = range(3)


def build_coverage(
    network: Any,
    encoder: InputEncoder | None,
    document: Document,
    read_spans: Mapping[FieldName, Span],
) -> Coverage:
    """Return the coverage of a document, given the span that is read of each truncated field.

    It adds the spans that get no token of their own, and a warning of 16-bit weights.
    """
    warnings = []
    if network.dtype in (torch.float16, torch.bfloat16):
        message = (
            f"The model runs in {dtype_name(network.dtype)}, whose rounding can hide small "
            "weights. Load it in float32 to see them."
        )
        warnings.append(ResultWarning("low-precision", message))
    if encoder is None:
        return Coverage({}, warnings=tuple(warnings))
    unknown = {}
    for name, text in document.texts.items():
        start, end = read_spans.get(name, (0, len(text)))
        if spans := _unknown_spans(encoder, text[start:end]):
            unknown[name] = tuple((start + first, start + last) for first, last in spans)
    return Coverage(dict(read_spans), encoder.limit, tuple(warnings), unknown)


def _unknown_spans(encoder: InputEncoder, text: str) -> list[Span]:
    """Return the spans that the tokenizer turns into its unknown token, or drops."""
    tokenizer = encoder.tokenizer
    unknown_id, unknown_text = tokenizer.unk_token_id, str(tokenizer.unk_token)

    @cache
    def is_space(token: int) -> bool:
        # SentencePiece begins a word with one, and gives it the span of the word's first character.
        return not tokenizer.convert_ids_to_tokens(token).strip("▁")

    @cache
    def is_lost(part: str) -> bool:
        ids = encoder.tokenize(part)[0]
        return unknown_text not in part and all(x == unknown_id or is_space(x) for x in ids)

    if (spans := encoder.token_spans(text)) is None:
        return [span for span in breaks.words(text) if is_lost(text[slice(*span)])]
    states = np.full(len(text), _DROPPED, dtype=np.uint8)
    for token, (start, end) in zip(encoder.tokenize(text)[0], spans, strict=True):
        if token == unknown_id and unknown_text not in text[start:end]:
            states[start:end] = np.maximum(states[start:end], _UNKNOWN)
        elif not is_space(token):
            states[start:end] = _KNOWN
    if all(text[at].isspace() for at in np.flatnonzero(states != _KNOWN)):
        return []
    # A normaliser may leave an accent out of its letter's span, so whole characters are judged.
    judged = np.full(len(text), _KNOWN, dtype=np.uint8)
    for start, end in breaks.characters(text):
        judged[start:end] = states[start:end].max()
    runs = re.finditer(b"%c+|%c+" % (_UNKNOWN, _DROPPED), judged.tobytes())
    # A character in no span may have been merged into its neighbour's token, so it is tried alone.
    return [
        run.span() for run in runs if run[0][0] == _UNKNOWN or is_lost(text[slice(*run.span())])
    ]
