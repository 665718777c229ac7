"""The result of reading a model's attention."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from whyso.core.errors import SettingError, quote, quote_all, unknown_choice
from whyso.core.internals import Ablation, Part, Token
from whyso.core.layout import trim
from whyso.core.records import Field, ResultWarning
from whyso.core.result import Result
from whyso.core.types import Float32s, Floats

KINDS = ("raw", "effective", "norm", "residual-norm", "rollout", "alti")


@dataclass(frozen=True, eq=False)
class AttentionMap:
    """The arrays of one kind of attention."""

    weights: Float32s  # (layers, heads, queries, keys)
    null_size: NDArray[np.int32] | None = None  # (layers, heads, queries)
    mixing: Float32s | None = None  # (layers, queries)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Attention(Result):
    """A transformer's attention on one input. It holds plain data only, never the model.

    Attributes:
        kind: The kind in focus, which `weights` and `row` are of. `attention["norm"]` gives the
            same result with another in focus.
        part: "self", or for an encoder-decoder "encoder", "decoder" or "cross".
        unit: "token", or "word" after `words()`.
        fields: The texts that were read, and a decoder's output.
        tokens: The keys, which are the columns. Each has `text`, `field`, `spans`, `piece` and
            `special`.
        queries: The rows. They differ from `tokens` only in cross-attention, where a row is named
            by the token that the decoder writes at that step.
        query: The position of the row in focus.
        layers: The model's numbers for the layers that were read.
        heads: The model's numbers for the heads that were read.
        maps: The arrays of each kind that was read.
        ablation: What the prediction loses without each head, or None without `ablate=True`.
        warnings: What a reader should know, each with a `code` and a `message`.
        model: The model's name.
        versions: The versions of whyso and of the libraries that gave the numbers.

    Examples:
        >>> model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
        >>> attention = whyso.read_attention(model, "a great film", ["raw", "norm"], layers=-1)
        >>> attention.layers, attention.kinds
        ((5,), ('raw', 'norm'))
        >>> attention["norm"].weights.shape
        (1, 12, 5, 5)
    """

    _VIEWS: ClassVar[str] = "whyso.attention.report:ATTENTION"

    kind: str
    part: Part
    unit: Literal["token", "word"]
    fields: tuple[Field, ...]
    tokens: tuple[Token, ...]
    queries: tuple[Token, ...]
    query: int
    layers: tuple[int, ...]
    heads: tuple[int, ...]
    maps: Mapping[str, AttentionMap]
    ablation: Ablation | None
    warnings: tuple[ResultWarning, ...]
    model: str
    versions: dict[str, str]

    @property
    def kinds(self) -> tuple[str, ...]:
        """The names of all kinds that were read."""
        return tuple(self.maps)

    def __iter__(self) -> Iterator[str]:
        return iter(self.maps)

    def __getitem__(self, kind: str) -> "Attention":
        if kind not in self.kinds:
            raise SettingError(
                f"This result holds {quote_all(self.kinds)}, not {quote(kind)}. Read it with that "
                'kind, or with kind="all".'
            )
        return replace(self, kind=kind)

    @property
    def weights(self) -> Float32s:
        """The kind in focus: (layers, heads, queries, keys). A merged axis has length 1."""
        return self.maps[self.kind].weights

    @property
    def ineffective(self) -> Float32s:
        """The part of raw attention that cannot affect the output."""
        return self["effective"]["raw"].weights - self["effective"].weights

    @property
    def null_size(self) -> NDArray[np.int32]:
        """How many directions of each row cannot affect the output: (layers, heads, queries)."""
        return np.asarray(self["effective"].maps["effective"].null_size)

    @property
    def mixing(self) -> Float32s:
        """The share of each position's new state that comes from others: (layers, queries)."""
        return np.asarray(self["residual-norm"].maps["residual-norm"].mixing)

    @property
    def row(self) -> Floats:
        """The weights from `query` to each token, averaged over the layers and heads."""
        return np.asarray(self.weights[:, :, self.query].mean(axis=(0, 1), dtype=np.float64))

    def at(self, query: int | str) -> "Attention":
        """Put another row in focus.

        Args:
            query: The row's position, or its text. Of several matches the first is taken, and a
                whole word goes before a piece of another.

        Returns:
            The same result, whose `query` and `row` are those of this row.

        Raises:
            SettingError: If there is no such position, word or token.

        Examples:
            >>> model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
            >>> attention = whyso.read_attention(model, "a great film").at("great")
            >>> attention.query, attention.row.shape
            (2, (5,))
        """
        count, texts = len(self.queries), [token.text for token in self.queries]
        if isinstance(query, int | np.integer) and not isinstance(query, bool):
            if not -count <= query < count:
                raise SettingError(f"There is no position {query}. They run from 0 to {count - 1}.")
            return replace(self, query=int(query) % count)
        words, starts = self._join_words(self.queries)
        for word, start in zip(words, starts, strict=True):
            if word.text == query:
                return replace(self, query=start)
        if query in texts:
            return replace(self, query=texts.index(query))
        raise unknown_choice(self.unit, query, dict.fromkeys(word.text for word in words))

    def words(self) -> "Attention":
        """Pool the tokens into words.

        Returns:
            The same result, where each word has the sum of its tokens' columns and the mean of
            their rows.

        Examples:
            >>> model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
            >>> words = whyso.read_attention(model, "so unwatchable").words()
            >>> [word.text for word in words.tokens]
            ['[CLS]', 'so', 'unwatchable', '[SEP]']
        """
        keys, columns = self._join_words(self.tokens)
        queries, rows = self._join_words(self.queries)
        counts: Any = np.diff([*rows, len(self.queries)]).astype(np.float32)

        def pooled(each: AttentionMap) -> AttentionMap:
            summed = np.add.reduceat(np.add.reduceat(each.weights, rows, axis=2), columns, axis=3)
            return AttentionMap(
                summed / counts[:, None],
                None if each.null_size is None else np.maximum.reduceat(each.null_size, rows, 2),
                None if each.mixing is None else np.add.reduceat(each.mixing, rows, 1) / counts,
            )

        return replace(
            self,
            unit="word",
            tokens=keys,
            queries=queries,
            query=int(np.searchsorted(rows, self.query, "right")) - 1,
            maps={kind: pooled(each) for kind, each in self.maps.items()},
        )

    def __repr__(self) -> str:
        return f"<Attention, {self.kind}, shaped {self.weights.shape}>"

    def _join_words(self, tokens: tuple[Token, ...]) -> tuple[tuple[Token, ...], list[int]]:
        """Return each word as one token, and the position of its first piece."""
        texts = {field.name: str(field.value) for field in self.fields}
        starts = [
            at for at, each in enumerate(tokens) if not at or each.word != tokens[at - 1].word
        ]
        words = []
        for start, end in zip(starts, [*starts[1:], len(tokens)], strict=True):
            word, members = tokens[start], tokens[start:end]
            bounds = [bound for each in members for span in each.spans for bound in span]
            if len(members) > 1 and word.field is not None and bounds:
                text, whole = texts[word.field], (min(bounds), max(bounds))
                span = trim(text, whole) or whole
                piece = " ".join(each.piece for each in members)
                word = structs.replace(word, text=text[slice(*span)], spans=(span,), piece=piece)
            words.append(word)
        return tuple(words), starts
