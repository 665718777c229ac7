"""Turning texts into tokens, exactly as the model's own pipeline would."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerBase

from whyso.core.errors import InputError, ModelError, cause
from whyso.core.locks import lock_on
from whyso.core.types import FieldName, Span
from whyso.models.hf.limits import check_untruncated_length, context_length, truncation_length
from whyso.models.torch.running import Snapshot

Texts: TypeAlias = tuple[str, ...]  # One text, or a pair.
Encoded: TypeAlias = dict[str, NDArray[np.int32]]  # What the tokenizer gives for them.

_BATCH_SIZE = 128


class RenderedChat(str):
    """A chat, written out by its template. It holds its special tokens already."""


class LocatedToken(NamedTuple):
    """A token as the vocabulary spells it, and where it lies. A special one has no field."""

    piece: str
    field: FieldName | None
    span: Span


class InputEncoder:
    """Encodes texts for one network: unpadded, within its limit, and leaving the tokenizer as is.

    Args:
        tokenizer: The network's tokenizer.
        network: What decides the limit, together with the tokenizer.
        arguments: Passed on to each call of the tokenizer.
        within_context: Whether the limit is the length that the network was made for, even if it
            could read more.
        keeps_empty: Whether an empty second text is still encoded as half of a pair.

    Attributes:
        limit: The most tokens that are read, or None where nothing is truncated.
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
        declared = arguments.get("max_length") or tokenizer.model_max_length
        self.limit = self._context = context_length(network, declared)
        if not within_context:
            truncates = arguments.get("truncation") is not False
            self.limit = truncation_length(network, declared if truncates else None)
        self._arguments = {**arguments, "padding": False, "max_length": self.limit}
        self._arguments["truncation"] = bool(self.limit) and (arguments.get("truncation") or True)

    @property
    def truncates_left(self) -> bool:
        """Whether a text that is too long loses its beginning."""
        return bool(self.tokenizer.truncation_side == "left")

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

    def render_chat(self, messages: list[dict[str, str]], **arguments: Any) -> RenderedChat:
        """Write messages out through the tokenizer's chat template."""
        if not self.tokenizer.chat_template:
            raise InputError(
                "This model has no chat template. Give its input as one text, or as a pair."
            )
        try:
            text = self.tokenizer.apply_chat_template(messages, tokenize=False, **arguments)
        except Exception as error:
            raise InputError(
                f"The model's chat template refuses these messages ({cause(error)})."
            ) from error
        return RenderedChat(text)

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
                found[name] = (start, len(text)) if self.truncates_left and spans else (0, end)
        return found

    def search_read_spans(
        self, texts: Texts, names: Sequence[FieldName], ids_of: Callable[[Texts], Sequence[int]]
    ) -> dict[FieldName, Span]:
        """Find those spans without offsets: the shortest parts that get the ids of the whole."""
        wanted, parts, left = ids_of(texts), [*texts], self.truncates_left

        def shortened(text: str, size: int) -> str:
            return text[len(text) - size :] if left else text[:size]

        # Which text of a pair loses a last token depends on which is longer, so two rounds.
        for which in [*range(len(texts))] * len(texts):

            def is_enough(size: int, which: int = which) -> bool:
                part = shortened(parts[which], size)
                return ids_of((*parts[:which], part, *parts[which + 1 :])) == wanted

            size = bisect_left(range(len(parts[which])), True, key=is_enough)
            parts[which] = shortened(parts[which], size)
        return {
            name: (len(text) - len(part), len(text)) if left else (0, len(part))
            for name, text, part in zip(names, texts, parts, strict=False)
            if part.strip() != text.strip()
        }

    def _check_length(self, length: int) -> None:
        if self._context and not self.limit:
            check_untruncated_length(length, self._context)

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
