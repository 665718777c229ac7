"""Encoding one input at a time with a tokenizer of transformers, of tokenizers or of the user's."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, cause, quote
from whyso.core.model import Coverage
from whyso.core.types import FieldName, Span
from whyso.models.fields import Texts, field_order, texts_of
from whyso.models.objects import is_module, made_by
from whyso.models.tokens.truncation import search_read_spans

Arrays: TypeAlias = dict[str, NDArray[Any]]  # Of one input, or stacked, of a batch.

TRIAL_TEXTS = (
    "The soup was very good, but the bread was a little cold and we had to wait for it.",
    "I would not see this dull film again, and I want my money back from the people who made it!",
    "Who won the game last night? It was on in 12 towns, and all of them love their own team.",
)
_UNSET = 10**9  # A tokenizer with no limit declares more than this.


def is_tokenizer(value: Any) -> bool:
    """Tell whether an object can be a tokenizer. An image processor or a network cannot."""
    if made_by("transformers", value):
        return hasattr(value, "model_max_length")
    return made_by("tokenizers", value) or (callable(value) and not is_module(value))


def encoder_for(tokenizer: Any, limit: int | None = None, *, pad: bool = False) -> "Encoder":
    """Wrap a tokenizer, which is left as it is.

    Args:
        limit: The most tokens that the network takes, where that is known.
        pad: Whether the network takes just that many.
    """
    if made_by("transformers", tokenizer):
        return TransformersEncoder(tokenizer, limit, pad)
    if made_by("tokenizers", tokenizer):
        return TokenizersEncoder(tokenizer, limit, pad)
    return FunctionEncoder(tokenizer)


class Encoder(ABC):
    """Turns a text or a pair into the arrays that a network takes.

    Attributes:
        names: The arrays that a network gets whenever it takes them. `encode` may give more.
        libraries: Those that the ids depend on.
    """

    names: tuple[str, ...]
    libraries: tuple[str, ...] = ()
    mask_token = "UNKWORDZ"
    _limit: int | None = None
    _cuts_left = False
    _least_texts = 1

    @abstractmethod
    def encode(self, texts: Texts) -> Arrays:
        """Return the arrays of one text or pair, without a dimension for the batch."""

    def token_spans(self, text: str) -> list[Span] | None:
        """Return the span of each token in a text, or None where the tokenizer cannot tell."""
        return None

    def trial_input(self, text: str) -> Texts:
        """Return a text as an input to try: twice, where the tokenizer takes only pairs."""
        return (text,) * self._least_texts

    @property
    def pads(self) -> bool:
        """Whether the tokenizer pads a text that it is given alone."""
        short, long = (self.encode(self.trial_input(text)) for text in ("a", TRIAL_TEXTS[0]))
        if "attention_mask" in short:
            return not short["attention_mask"].all()
        return 1 < _length(short) == _length(long)

    def coverage(self, document: Document, *, apart: bool = False) -> Coverage:
        """Return which parts of a text or a pair are read. With `apart`, each is encoded alone."""
        if document.form == "chat":
            raise InputError("This model reads no chat. Give its input as one text, or as a pair.")
        names, texts = field_order(document), texts_of(document.input)
        parts = zip(zip(texts), zip(names), strict=True) if apart else [(texts, names)]
        try:
            spans = {name: span for each in parts for name, span in self._read_spans(*each).items()}
            limit = self._limit or (_length(self.encode(texts)) if spans else None)
        except Exception as error:
            raise InputError(
                f"The tokenizer failed on {quote(document.input)} ({cause(error)}). Give an input "
                "that it takes: a function needs two arguments to take a pair."
            ) from error
        return Coverage(spans, limit)

    def _read_spans(self, texts: Texts, names: Sequence[FieldName]) -> dict[FieldName, Span]:
        if not self._limit or self.encode(texts)["attention_mask"].sum() < self._limit:
            return {}
        return search_read_spans(texts, names, self._content, left=self._cuts_left)

    def _content(self, texts: Texts) -> list[bytes]:
        return [array.tobytes() for array in self.encode(texts).values()]


class TransformersEncoder(Encoder):
    """A tokenizer of transformers. It cuts a text at its `model_max_length`."""

    libraries = ("transformers", "tokenizers")

    def __init__(self, tokenizer: Any, limit: int | None, pad: bool) -> None:
        self._tokenizer = copy.deepcopy(tokenizer)  # A call stores its settings in it.
        self._limit = limit if pad else _least(limit, tokenizer.model_max_length)
        self._padding = "max_length" if pad else False
        self._cuts_left = tokenizer.truncation_side == "left"
        self.names = (*tokenizer.model_input_names,)
        unknown = tokenizer.unk_token if tokenizer.unk_token != tokenizer.eos_token else None
        self.mask_token = str(tokenizer.mask_token or unknown or "_")

    def encode(self, texts: Texts) -> Arrays:
        made = self._tokenizer(
            *texts,
            truncation=bool(self._limit),
            max_length=self._limit,
            padding=self._padding,
            return_attention_mask=True,
            return_token_type_ids=True,
            verbose=False,
        )
        return {name: np.array(values, dtype=np.int64) for name, values in made.items()}

    def token_spans(self, text: str) -> list[Span] | None:
        if not self._tokenizer.is_fast:
            return None
        settings = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
        return [*self._tokenizer(text, **settings)["offset_mapping"]]


class TokenizersEncoder(Encoder):
    """A `tokenizers.Tokenizer`, with the truncation and the padding that are set in it."""

    names = ("input_ids", "attention_mask", "token_type_ids")
    libraries = ("tokenizers",)

    def __init__(self, tokenizer: Any, limit: int | None, pad: bool) -> None:
        self._tokenizer, self._whole = copy.deepcopy(tokenizer), copy.deepcopy(tokenizer)
        self._whole.no_truncation()
        self._whole.no_padding()
        truncation = tokenizer.truncation or {}
        self._limit = _least(limit, truncation.get("max_length"))
        self._cuts_left = truncation.get("direction") == "left"
        if self._limit:
            self._tokenizer.enable_truncation(**truncation | {"max_length": self._limit})
        if pad:
            self._tokenizer.enable_padding(**(tokenizer.padding or {}) | {"length": limit})
        masks = (each for each in ("[MASK]", "<mask>") if tokenizer.token_to_id(each) is not None)
        self.mask_token = next(masks, self.mask_token)

    def encode(self, texts: Texts) -> Arrays:
        made = _named(self._tokenizer.encode(*texts))
        return {name: np.array(values, dtype=np.int64) for name, values in made.items()}

    def token_spans(self, text: str) -> list[Span] | None:
        return [*self._whole.encode(text, add_special_tokens=False).offsets]


class FunctionEncoder(Encoder):
    """A function from a text, or from a list of texts, to ids or to a mapping or tuple of arrays.

    The arrays of a tuple are named by their positions: "0", "1" and so on.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        failures = []
        # Which form it takes shows in a trial: given a text, a function of lists reads its letters.
        for self._least_texts, self._takes_lists in product((1, 2), (False, True)):
            try:
                self.names = (*self.encode(self.trial_input(TRIAL_TEXTS[0])),)
                return
            except Exception as error:
                failures.append(error)
        raise ModelError(
            f"Cannot use {quote(function)} as a tokenizer ({cause(failures[0])}). It must take a "
            "text, and return its token ids or a mapping of the network's arguments."
        ) from failures[0]

    def encode(self, texts: Texts) -> Arrays:
        made = self._function(*([str(text)] if self._takes_lists else str(text) for text in texts))
        arrays = {name: _as_array(values) for name, values in _named(made).items()}
        first = next(iter(arrays.values()))
        if first.ndim > 1 and len(first) == 1:
            return {name: each[0] if each.ndim else each for name, each in arrays.items()}
        if first.ndim != 1 or self._takes_lists:
            raise ValueError(f"it gave one text an array of the shape {first.shape}")
        return arrays

    def _read_spans(self, texts: Texts, names: Sequence[FieldName]) -> dict[FieldName, Span]:
        """Find the texts that it cuts: more of one changes nothing, but another order does."""
        wanted = self._content(texts)
        found: dict[FieldName, Span] = {}
        for at, (name, text) in enumerate(zip(names, texts, strict=True)):

            def content(parts: Texts, at: int = at) -> list[bytes]:
                return self._content((*texts[:at], *parts, *texts[at + 1 :]))

            if content((f"{text} {text}",)) != wanted:
                continue
            for left in (False, True):
                spans = search_read_spans((text,), [name], content, left=left)
                start, end = spans.get(name, (0, len(text)))
                if spans and content((f"{text[end:]} {text[start:end]} {text[:start]}",)) != wanted:
                    found |= spans
                    break
        return found


def _named(made: Any) -> Mapping[str, Any]:
    """Return what a tokenizer gave under the names that transformers uses."""
    if isinstance(made, Mapping):
        return made
    if made_by("tokenizers", made):
        mask = made.attention_mask
        return {"input_ids": made.ids, "attention_mask": mask, "token_type_ids": made.type_ids}
    if isinstance(made, tuple) and made and not np.isscalar(made[0]):
        return {str(at): values for at, values in enumerate(made)}
    return {"input_ids": made}


def _as_array(values: Any) -> NDArray[Any]:
    array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    if not array.size:  # An empty list has no type.
        return array.astype(np.int64)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"it gave {quote(values)}, which are not numbers")
    return array


def _length(arrays: Arrays) -> int:
    return len(next(iter(arrays.values())))


def _least(*lengths: int | None) -> int | None:
    return min((each for each in lengths if each and 0 < each < _UNSET), default=None)
