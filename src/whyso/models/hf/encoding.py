"""Turning texts into tokens as the model's own pipeline would, and telling what is left unread."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerBase

from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError
from whyso.core.locks import lock_on
from whyso.core.model import Coverage
from whyso.core.records import ResultWarning
from whyso.core.types import FieldName, Span
from whyso.models.hf.chat_template import ChatTemplate, RenderedChat
from whyso.models.tokens.truncation import search_read_spans
from whyso.models.torch.running import Snapshot, dtype_name
from whyso.units import breaks

Texts: TypeAlias = tuple[str, ...]  # One text, or a pair.
Encoded: TypeAlias = dict[str, NDArray[np.int32]]  # What the tokenizer gives for them.

_BATCH_SIZE = 128
_UNSET = 10**9  # A tokenizer with no limit declares more than this.
_MAX_UNTRUNCATED = 4_096  # Attention needs memory by the square of the length.
_POSITION_TABLE = re.compile(r"(?!rel|rotary)(\w*position(?!_ids)\w*|wpe|pos_e\w+)")
_DROPPED, _UNKNOWN, _KNOWN = range(3)


class LocatedToken(NamedTuple):
    """A token as the vocabulary spells it, and where it lies. A special one has no field."""

    piece: str
    field: FieldName | None
    span: Span


class InputEncoder:
    """Encodes texts for one network: unpadded, within its limit, and leaving the tokenizer as is.

    Args:
        arguments: Passed on to each call of the tokenizer.
        within_context: Whether the limit is the length that the network was made for, even if it
            could read more.
        keeps_empty: Whether an empty second text is still encoded as half of a pair.
    """

    def __init__(
        self,
        tokenizer: Any,
        network: Any,
        arguments: Mapping[str, Any] | None = None,
        *,
        within_context: bool = False,
        keeps_empty: bool = False,
    ) -> None:
        self.tokenizer, self._keeps_empty, arguments = tokenizer, keeps_empty, arguments or {}
        self.chat_template = ChatTemplate(tokenizer)
        declared = arguments.get("max_length") or tokenizer.model_max_length
        self._context = _least(declared, _position_count(network))
        self.limit = self._context  # The most tokens that are read. None where nothing is cut.
        if not within_context:
            truncated_at = None if arguments.get("truncation") is False else declared
            table_size = _position_count(network) if _has_position_table(network) else None
            self.limit = _least(truncated_at, table_size)
        self._cuts_left = tokenizer.truncation_side == "left"
        self._arguments = {**arguments, "padding": False, "max_length": self.limit}
        self._arguments["truncation"] = bool(self.limit) and (arguments.get("truncation") or True)

    @property
    def splits_control_tokens(self) -> bool:
        """Whether a control token that is typed into a text is read as plain characters."""
        default = getattr(self.tokenizer, "split_special_tokens", False)
        return bool(self._arguments.get("split_special_tokens", default))

    def encode(self, items: Sequence[Texts]) -> list[Encoded]:
        """Return all that the tokenizer gives for each text or pair, and nothing else."""
        encoded: dict[int, Encoded] = {}
        items, groups = [*map(self._without_empty, items)], defaultdict(list)
        for row, item in enumerate(items):
            groups[len(item), isinstance(item[0], RenderedChat)].append(row)
        for rows in groups.values():
            for start in range(0, len(rows), _BATCH_SIZE):
                batch = rows[start : start + _BATCH_SIZE]
                columns = zip(*(items[row] for row in batch), strict=True)
                made = self._call(*map(list, columns), **self._arguments_for(items[rows[0]]))
                self._check_length(max(map(len, made["input_ids"])))
                for at, row in enumerate(batch):
                    encoded[row] = {key: np.array(made[key][at], dtype=np.int32) for key in made}
        return [encoded[row] for row in range(len(items))]

    def encode_and_locate(
        self, texts: Texts, names: Sequence[FieldName], *, as_target: bool = False
    ) -> tuple[Encoded, list[LocatedToken]]:
        """Encode a text or a pair whose fields have these names, and tell where each token lies."""
        if not self.tokenizer.is_fast:
            raise ModelError(
                "This tokenizer does not tell where its tokens lie in the text. Load it with "
                "use_fast=True, or explain the model with LIME."
            )
        keywords = ("text_target",) if as_target else ("text", "text_pair")
        given = dict(zip(keywords, self._without_empty(texts), strict=False))
        made = self._call(**{**self._arguments, **given, "return_offsets_mapping": True})
        self._check_length(len(made["input_ids"]))
        pieces = self.tokenizer.convert_ids_to_tokens(made["input_ids"])
        fields = map(dict(enumerate(names)).get, made.sequence_ids())
        tokens = [*map(LocatedToken, pieces, fields, made.pop("offset_mapping"))]
        return {key: np.array(made[key], dtype=np.int32) for key in made}, tokens

    def tokenize(
        self, text: str, *, special: bool = False, as_target: bool = False
    ) -> tuple[list[int], list[Span]]:
        """Return the ids of all of a text's tokens, whatever the limit, and any known spans."""
        given = {"text_target" if as_target else "text": text, "add_special_tokens": special}
        made = self._call(**given, return_offsets_mapping=self.tokenizer.is_fast)
        return made["input_ids"], made.get("offset_mapping", [])

    def token_spans(self, text: str) -> list[Span] | None:
        """Return the span of each token in a text, or None where the tokenizer cannot tell."""
        return self.tokenize(text)[1] if self.tokenizer.is_fast else None

    def render_chat(self, messages: list[dict[str, Any]], **arguments: Any) -> RenderedChat:
        """Write messages out through the tokenizer's chat template."""
        return self.chat_template.render(messages, **arguments)

    def count_tokens(self, texts: Texts) -> int:
        """Return the number of tokens of a text or a pair, were there no limit."""
        return len(self._untruncated(texts)["input_ids"])

    def fits(self, texts: Texts) -> bool:
        """Tell whether a text or a pair is within the limit."""
        return self.limit is None or self.count_tokens(texts) <= self.limit

    def read_spans(self, texts: Texts, names: Sequence[FieldName]) -> dict[FieldName, Span]:
        """Return the span that is read of each named text that the limit truncates."""
        if self.fits(texts):
            return {}
        if not self.tokenizer.is_fast:
            return self.search_read_spans(
                texts, names, lambda parts: self.encode([parts])[0]["input_ids"].tolist()
            )
        whole = self._untruncated(texts)
        cut = self._call(*texts, **self._arguments, return_offsets_mapping=True)
        found = {}
        for which, (name, text) in enumerate(zip(names, texts, strict=False)):
            pairs = zip(cut["offset_mapping"], cut.sequence_ids(), strict=True)
            spans = [span for span, owner in pairs if owner == which]
            if len(spans) < whole.sequence_ids().count(which):
                start, end = (spans[0][0], spans[-1][1]) if spans else (0, 0)
                found[name] = (start, len(text)) if self._cuts_left and spans else (0, end)
        return found

    def search_read_spans(
        self, texts: Texts, names: Sequence[FieldName], ids_of: Callable[[Texts], Sequence[int]]
    ) -> dict[FieldName, Span]:
        """Find those spans without offsets: the shortest parts that get the ids of the whole."""
        return search_read_spans(texts, names, ids_of, left=self._cuts_left)

    def _check_length(self, length: int) -> None:
        """Refuse a text that is never cut, and is far longer than the network was made for."""
        most = max(self._context or 0, _MAX_UNTRUNCATED)
        if self._context and not self.limit and length > most:
            raise InputError(
                f"The text has {length:,} tokens. This model cuts no text short, and whyso runs it "
                f"on at most {most:,} at once. Shorten the text, set the tokenizer's "
                "model_max_length, or load a classifier with windows=True (--windows)."
            )

    def _without_empty(self, texts: Texts) -> Texts:
        # A direct call drops an empty second text. A batch would keep it, and score otherwise.
        return texts[:1] if texts[1:] == ("",) and not self._keeps_empty else texts

    def _arguments_for(self, texts: Texts) -> dict[str, Any]:
        is_chat = isinstance(texts[0], RenderedChat)
        return self._arguments | ({"add_special_tokens": False} if is_chat else {})

    def _untruncated(self, texts: Texts) -> Any:
        unlimited = {"truncation": False, "max_length": None}
        return self._call(*texts, **self._arguments_for(texts) | unlimited)

    def _call(self, *texts: Any, **arguments: Any) -> Any:
        with preserving_settings(self.tokenizer):
            return self.tokenizer(*texts, **{**arguments, "verbose": False})


@contextmanager
def preserving_settings(tokenizer: Any) -> Iterator[None]:
    """Lock a tokenizer for a block, and then restore the settings that calls store in it."""
    backend = getattr(tokenizer, "backend_tokenizer", None)
    with ExitStack() as stack:
        if isinstance(tokenizer, PreTrainedTokenizerBase):
            # Several networks, each with its own lock, may share a tokenizer.
            stack.enter_context(lock_on(tokenizer if backend is None else backend))
            stack.enter_context(Snapshot([tokenizer]))
        if backend is not None:
            settings = backend.truncation, backend.padding, backend.encode_special_tokens
            stack.callback(_restore_backend, backend, *settings)
        yield


def _restore_backend(backend: Any, truncation: Any, padding: Any, splits_special: bool) -> None:
    backend.enable_truncation(**truncation) if truncation else backend.no_truncation()
    backend.enable_padding(**padding) if padding else backend.no_padding()
    backend.encode_special_tokens = splits_special


def _has_position_table(network: Any) -> bool:
    """Tell whether positions come from a table. Relative and rotary ones do not, and never end."""
    names = (name for name, _ in chain(network.named_modules(), network.named_buffers()))
    return any(_POSITION_TABLE.fullmatch(name.rpartition(".")[2]) for name in names)


def _least(*lengths: int | None) -> int | None:
    return min((each for each in lengths if each and 0 < each < _UNSET), default=None)


def _position_count(network: Any) -> int | None:
    for name, module in network.named_modules():
        # RoBERTa and its kin count positions from just past the padding id.
        skipped = getattr(module, "padding_idx", None)
        if name.endswith("position_embeddings") and skipped is not None:
            return int(module.weight.shape[0] - skipped - 1)
    return getattr(network.config.get_text_config(), "max_position_embeddings", None)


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
