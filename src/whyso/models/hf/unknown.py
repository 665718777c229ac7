"""Finding the characters that a tokenizer turns into its unknown token, or drops."""

import re
from collections.abc import Mapping
from functools import cache

import numpy as np

from whyso.core.document import Document
from whyso.core.types import FieldName, Span
from whyso.models.hf.encoding import Encoder
from whyso.units import breaks

_KNOWN, _UNKNOWN = 2, 1


def unknown_in(
    encoder: Encoder, document: Document, windows: Mapping[FieldName, Span]
) -> dict[FieldName, tuple[Span, ...]]:
    """For each field that has any, the spans that reach the model as no token of their own."""
    found = {}
    for name, text in document.texts.items():
        start, end = windows.get(name, (0, len(text)))
        if spans := _unknown_spans(encoder, text[start:end]):
            found[name] = tuple((start + a, start + b) for a, b in spans)
    return found


def _unknown_spans(encoder: Encoder, text: str) -> list[Span]:
    tokenizer = encoder.tokenizer
    unknown_id, typed = tokenizer.unk_token_id, str(tokenizer.unk_token)

    @cache
    def is_space(token: int) -> bool:
        # SentencePiece begins a word with one, and gives it the span of the word's first character.
        return not tokenizer.convert_ids_to_tokens(token).strip("▁")

    @cache
    def is_lost(part: str) -> bool:
        ids = encoder.pieces(part)[0]
        return typed not in part and all(each == unknown_id or is_space(each) for each in ids)

    if (spans := encoder.spans(text)) is None:
        return [span for span in breaks.words(text) if is_lost(text[slice(*span)])]
    state = np.zeros(len(text), dtype=np.int8)
    for token, (start, end) in zip(encoder.pieces(text)[0], spans, strict=True):
        if token == unknown_id and typed not in text[start:end]:
            state[start:end] = np.maximum(state[start:end], _UNKNOWN)
        elif not is_space(token):
            state[start:end] = _KNOWN
    if all(text[at].isspace() for at in np.flatnonzero(state != _KNOWN)):
        return []
    # A normaliser may leave an accent out of its letter's span, so whole characters are judged.
    kinds = np.full(len(text), ord(" "), dtype=np.uint8)
    for start, end in breaks.characters(text):
        kinds[start:end] = b"du "[state[start:end].max()]
    runs = re.finditer(b"u+|d+", kinds.tobytes())
    # A character in no span may have been merged into its neighbour's token, so it is tried alone.
    return [run.span() for run in runs if run[0][:1] == b"u" or is_lost(text[slice(*run.span())])]
