"""Texts to tokens, exactly as the model's own pipeline would make them."""

import threading
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whyso.core.errors import ModelError
from whyso.core.types import FieldName, Span

Texts: TypeAlias = tuple[str, ...]  # One text, or a pair.
Encoded: TypeAlias = dict[str, NDArray[np.int32]]

_UNSET_LIMIT = 10**9
_TEXTS_AT_ONCE = 128
_tokenizing = threading.Lock()  # Several networks, each with its own lock, may share a tokenizer.


class Encoder:
    """Encodes without padding, within the model's limit, and leaves the tokenizer as it was."""

    def __init__(self, tokenizer: Any, network: Any, arguments: Mapping[str, Any]) -> None:
        self.tokenizer = tokenizer
        limits = [arguments.get("max_length") or tokenizer.model_max_length, _positions(network)]
        self.limit = min((n for n in limits if n and 0 < n < _UNSET_LIMIT), default=None)
        self._arguments = {**arguments, "padding": False, "max_length": self.limit}
        self._arguments["truncation"] = bool(self.limit) and (arguments.get("truncation") or True)

    def encode(self, items: Sequence[Texts]) -> list[Encoded]:
        """All that the tokenizer makes for each item, and nothing else."""
        encoded: dict[int, Encoded] = {}
        # A direct call drops an empty second text. A batch would keep it, and score otherwise.
        items = [item[:1] if item[1:] == ("",) else item for item in items]
        for size in (1, 2):
            rows = [row for row, item in enumerate(items) if len(item) == size]
            for start in range(0, len(rows), _TEXTS_AT_ONCE):
                chunk = rows[start : start + _TEXTS_AT_ONCE]
                columns = zip(*(items[row] for row in chunk), strict=True)
                made = self._call(*map(list, columns), **self._arguments)
                for at, row in enumerate(chunk):
                    encoded[row] = {key: np.array(made[key][at], dtype=np.int32) for key in made}
        return [encoded[row] for row in range(len(items))]

    def length(self, texts: Texts) -> int:
        """The number of tokens, if there were no limit."""
        return len(self._whole(texts)["input_ids"])

    def fits(self, texts: Texts) -> bool:
        return self.limit is None or self.length(texts) <= self.limit

    def windows(self, texts: Texts) -> dict[int, Span]:
        """For each text that the limit cuts short, the span that is read."""
        if self.fits(texts):
            return {}
        whole = self._whole(texts)
        if not self.tokenizer.is_fast:
            return self._searched_windows(texts)
        cut = self._call(*texts, **self._arguments, return_offsets_mapping=True)
        windows = {}
        for which, text in enumerate(texts):
            pairs = zip(cut["offset_mapping"], cut.sequence_ids(), strict=True)
            spans = [span for span, owner in pairs if owner == which]
            if len(spans) < whole.sequence_ids().count(which):
                start, end = (spans[0][0], spans[-1][1]) if spans else (0, 0)
                windows[which] = (start, len(text)) if self._cuts_left and spans else (0, end)
        return windows

    def placed(
        self, texts: Texts, names: Sequence[FieldName], *, as_target: bool = False
    ) -> tuple[Encoded, list[tuple[str, FieldName | None, Span]]]:
        """What `encode` gives, and each token's spelling, field and span."""
        if not self.tokenizer.is_fast:
            raise ModelError(
                "This tokenizer does not tell where its tokens lie in the text. Load it with "
                "use_fast=True, or explain the model with LIME."
            )
        texts = texts[:1] if texts[1:] == ("",) else texts
        given = (
            {"text_target": texts[0]}
            if as_target
            else dict(zip(("text", "text_pair"), texts, strict=False))
        )
        made = self._call(**{**self._arguments, **given, "return_offsets_mapping": True})
        fields = dict(enumerate(names))
        placed = [
            (piece, fields.get(owner), (start, end))
            for piece, owner, (start, end) in zip(
                self.tokenizer.convert_ids_to_tokens(made["input_ids"]),
                made.sequence_ids(),
                made.pop("offset_mapping"),
                strict=True,
            )
        ]
        return {key: np.array(made[key], dtype=np.int32) for key in made}, placed

    def pieces(
        self, text: str, *, special: bool = False, as_target: bool = False
    ) -> tuple[list[int], list[int]]:
        """All of a text's tokens, whatever the limit, and where each ends, if that is known."""
        given = {"text_target" if as_target else "text": text, "add_special_tokens": special}
        made = self._call(**given, return_offsets_mapping=self.tokenizer.is_fast)
        return made["input_ids"], [end for _, end in made.get("offset_mapping", ())]

    def spans(self, text: str) -> list[Span] | None:
        """Where each token lies, or None for a tokenizer that does not keep offsets."""
        if not self.tokenizer.is_fast:
            return None
        made = self._call(text, add_special_tokens=False, return_offsets_mapping=True)
        return [(start, end) for start, end in made["offset_mapping"]]

    @property
    def _cuts_left(self) -> bool:
        return bool(self.tokenizer.truncation_side == "left")

    def _whole(self, texts: Texts) -> Any:
        return self._call(*texts, **{**self._arguments, "truncation": False, "max_length": None})

    def _searched_windows(self, texts: Texts) -> dict[int, Span]:
        """Without offsets: the shortest part of each text that encodes as the whole does."""
        wanted = self.encode([texts])[0]["input_ids"]
        windows = {}
        for which, text in enumerate(texts):

            def window(size: int, text: str = text) -> Span:
                return (len(text) - size, len(text)) if self._cuts_left else (0, size)

            def enough(size: int, which: int = which) -> bool:
                trial = (*texts[:which], texts[which][slice(*window(size))], *texts[which + 1 :])
                return np.array_equal(self.encode([trial])[0]["input_ids"], wanted)

            size = bisect_left(range(len(text)), True, key=enough)
            if size < len(text):
                windows[which] = window(size)
        return windows

    def _call(self, *texts: Any, **arguments: Any) -> Any:
        with _tokenizing, _settings_kept(self.tokenizer):
            return self.tokenizer(*texts, **{**arguments, "verbose": False})


def _positions(network: Any) -> int | None:
    for name, module in network.named_modules():
        # RoBERTa and its kin count positions from just past the padding id.
        skipped = getattr(module, "padding_idx", None)
        if name.endswith("position_embeddings") and skipped is not None:
            return int(module.weight.shape[0] - skipped - 1)
    return getattr(network.config.get_text_config(), "max_position_embeddings", None)


@contextmanager
def _settings_kept(tokenizer: Any) -> Iterator[None]:
    # A call stores its truncation and padding in the backend, from where they would be saved.
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None:
        yield
        return
    truncation, padding = backend.truncation, backend.padding
    try:
        yield
    finally:
        backend.enable_truncation(**truncation) if truncation else backend.no_truncation()
        backend.enable_padding(**padding) if padding else backend.no_padding()
