"""Texts to tokens, exactly as the model's own pipeline would make them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerBase

from whyso.core.errors import InputError, ModelError, cause
from whyso.core.locks import lock_on
from whyso.core.types import FieldName, Span
from whyso.models.hf.limits import Limits
from whyso.models.torch.running import Snapshot

Texts: TypeAlias = tuple[str, ...]  # One text, or a pair.
Encoded: TypeAlias = dict[str, NDArray[np.int32]]

_TEXTS_AT_ONCE = 128


class Rendered(str):
    """A chat, written out by its template. It holds its special tokens already."""


class Encoder:
    """Encodes without padding, within the model's limit, and leaves the tokenizer as it was.

    With `within_context`, the limit is the length that the model was made for, even if it could
    read more. With `keeps_empty`, an empty second text is still encoded as half of a pair.
    """

    def __init__(
        self,
        tokenizer: Any,
        network: Any,
        arguments: Mapping[str, Any],
        *,
        within_context: bool = False,
        keeps_empty: bool = False,
    ) -> None:
        self.tokenizer, self._keeps_empty = tokenizer, keeps_empty
        limits = Limits.of(tokenizer, network, arguments)
        self._limits = replace(limits, cut=limits.context) if within_context else limits
        self.limit = self._limits.cut
        self._arguments = {**arguments, "padding": False, "max_length": self.limit}
        self._arguments["truncation"] = bool(self.limit) and (arguments.get("truncation") or True)

    def encode(self, items: Sequence[Texts]) -> list[Encoded]:
        """All that the tokenizer makes for each item, and nothing else."""
        encoded: dict[int, Encoded] = {}
        items, groups = [*map(self._as_called, items)], defaultdict(list)
        for row, item in enumerate(items):
            groups[len(item), isinstance(item[0], Rendered)].append(row)
        for rows in groups.values():
            for start in range(0, len(rows), _TEXTS_AT_ONCE):
                chunk = rows[start : start + _TEXTS_AT_ONCE]
                columns = zip(*(items[row] for row in chunk), strict=True)
                made = self._call(*map(list, columns), **self._arguments_for(items[rows[0]]))
                self._limits.check(max(map(len, made["input_ids"])))
                for at, row in enumerate(chunk):
                    encoded[row] = {key: np.array(made[key][at], dtype=np.int32) for key in made}
        return [encoded[row] for row in range(len(items))]

    def rendered(self, messages: list[dict[str, str]], **arguments: Any) -> Rendered:
        """The messages, through the tokenizer's chat template."""
        if not self.tokenizer.chat_template:
            raise InputError(
                "This model has no chat template. Give its input as one text, or as a pair."
            )
        try:
            return Rendered(
                self.tokenizer.apply_chat_template(messages, tokenize=False, **arguments)
            )
        except Exception as error:
            raise InputError(
                f"The model's chat template refuses these messages ({cause(error)})."
            ) from error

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
            return searched_windows(
                lambda own: self.encode([own])[0]["input_ids"].tolist(),
                texts,
                cuts_left=self.cuts_left,
            )
        cut = self._call(*texts, **self._arguments, return_offsets_mapping=True)
        windows = {}
        for which, text in enumerate(texts):
            pairs = zip(cut["offset_mapping"], cut.sequence_ids(), strict=True)
            spans = [span for span, owner in pairs if owner == which]
            if len(spans) < whole.sequence_ids().count(which):
                start, end = (spans[0][0], spans[-1][1]) if spans else (0, 0)
                windows[which] = (start, len(text)) if self.cuts_left and spans else (0, end)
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
        texts = self._as_called(texts)
        given = (
            {"text_target": texts[0]}
            if as_target
            else dict(zip(("text", "text_pair"), texts, strict=False))
        )
        made = self._call(**{**self._arguments, **given, "return_offsets_mapping": True})
        self._limits.check(len(made["input_ids"]))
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
    def cuts_left(self) -> bool:
        """Whether a text that is too long loses its beginning."""
        return bool(self.tokenizer.truncation_side == "left")

    @property
    def splits_controls(self) -> bool:
        """Whether a control token that is typed into a text is read as plain characters."""
        own = getattr(self.tokenizer, "split_special_tokens", False)
        return bool(self._arguments.get("split_special_tokens", own))

    def _as_called(self, texts: Texts) -> Texts:
        # A direct call drops an empty second text. A batch would keep it, and score otherwise.
        return texts[:1] if texts[1:] == ("",) and not self._keeps_empty else texts

    def _arguments_for(self, texts: Texts) -> dict[str, Any]:
        is_chat = isinstance(texts[0], Rendered)
        return self._arguments | ({"add_special_tokens": False} if is_chat else {})

    def _whole(self, texts: Texts) -> Any:
        uncut = {"truncation": False, "max_length": None}
        return self._call(*texts, **self._arguments_for(texts) | uncut)

    def _call(self, *texts: Any, **arguments: Any) -> Any:
        with settings_kept(self.tokenizer):
            return self.tokenizer(*texts, **{**arguments, "verbose": False})


def searched_windows(
    ids: Callable[[Texts], Sequence[int]], texts: Texts, *, cuts_left: bool
) -> dict[int, Span]:
    """Without offsets: the shortest part of each text that gets the same `ids` as the whole."""
    wanted, parts = ids(texts), [*texts]

    def part(text: str, size: int) -> str:
        return text[len(text) - size :] if cuts_left else text[:size]

    # Which text of a pair loses a last token depends on which is longer, so each is tried twice.
    for which in [*range(len(texts))] * len(texts):

        def enough(size: int, which: int = which) -> bool:
            return ids((*parts[:which], part(parts[which], size), *parts[which + 1 :])) == wanted

        parts[which] = part(parts[which], bisect_left(range(len(parts[which])), True, key=enough))
    return {
        which: (len(text) - len(read), len(text)) if cuts_left else (0, len(read))
        for which, (text, read) in enumerate(zip(texts, parts, strict=True))
        if read.strip() != text.strip()
    }


@contextmanager
def settings_kept(tokenizer: Any) -> Iterator[None]:
    """For calls to a tokenizer, which store their truncation, padding and language in it."""
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        yield
        return
    backend = getattr(tokenizer, "backend_tokenizer", None)
    # Several networks, each with its own lock, may share a tokenizer.
    with lock_on(tokenizer if backend is None else backend), Snapshot([tokenizer]):
        if backend is None:
            yield
            return
        truncation, padding = backend.truncation, backend.padding
        splits = backend.encode_special_tokens
        try:
            yield
        finally:
            backend.enable_truncation(**truncation) if truncation else backend.no_truncation()
            backend.enable_padding(**padding) if padding else backend.no_padding()
            backend.encode_special_tokens = splits
