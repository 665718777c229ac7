"""The result of reading a model's attention."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from msgspec.structs import replace as changed
from numpy.typing import NDArray

from whyso.core.errors import SettingError, quote, quote_all, unknown_choice
from whyso.core.internals import Ablation, Part, Token
from whyso.core.layout import trim
from whyso.core.records import Field, ResultWarning
from whyso.core.result import Result
from whyso.core.types import Float32s, Floats

KINDS = ("raw", "effective", "norm", "residual-norm", "rollout", "alti")


@dataclass(frozen=True, eq=False)
class Map:
    """One kind's numbers."""

    weights: Float32s  # (layers, heads, queries, keys)
    null_size: NDArray[np.int32] | None = None  # (layers, heads, queries)
    mixing: Float32s | None = None  # (layers, queries)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Attention(Result):
    """Where each position of a model looks. It holds plain data only, never the model.

    `tokens` are the keys, and `queries` the rows. They differ only in cross-attention, where a
    row is named by the token that the decoder writes at that step.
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
    maps: Mapping[str, Map]
    ablation: Ablation | None
    warnings: tuple[ResultWarning, ...]
    model: str
    versions: dict[str, str]

    @property
    def kinds(self) -> tuple[str, ...]:
        """Every kind that was read. `attention["norm"]` puts another in focus."""
        return tuple(self.maps)

    def __iter__(self) -> Iterator[str]:
        return iter(self.maps)

    def __getitem__(self, kind: str) -> "Attention":
        if kind not in self.kinds:
            raise SettingError(
                f"This holds {quote_all(self.kinds)}, not {quote(kind)}. Read it with that kind, "
                'or with kind="all".'
            )
        return replace(self, kind=kind)

    @property
    def weights(self) -> Float32s:
        """(layers, heads, queries, keys), with an axis of length 1 where the kind merges it."""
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
        """Where `query` looks, on average over the layers and heads."""
        return np.asarray(self.weights[:, :, self.query].mean(axis=(0, 1), dtype=np.float64))

    def at(self, query: int | str) -> "Attention":
        """The same with another row in focus, named by its position, or the first such word."""
        count, texts = len(self.queries), [token.text for token in self.queries]
        if isinstance(query, int | np.integer) and not isinstance(query, bool):
            if not -count <= query < count:
                raise SettingError(f"There is no position {query}. They run from 0 to {count - 1}.")
            return replace(self, query=int(query) % count)
        words, starts = self._joined(self.queries)
        for word, start in zip(words, starts, strict=True):
            if word.text == query:
                return replace(self, query=start)
        if query in texts:
            return replace(self, query=texts.index(query))
        raise unknown_choice(self.unit, query, dict.fromkeys(word.text for word in words))

    def words(self) -> "Attention":
        """Pooled to words: each gets the sum of its tokens' columns and the mean of their rows."""
        (keys, columns), (queries, rows) = self._joined(self.tokens), self._joined(self.queries)
        counts: Any = np.diff([*rows, len(self.queries)]).astype(np.float32)

        def pooled(each: Map) -> Map:
            summed = np.add.reduceat(np.add.reduceat(each.weights, rows, axis=2), columns, axis=3)
            return Map(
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

    def _joined(self, tokens: tuple[Token, ...]) -> tuple[tuple[Token, ...], list[int]]:
        """Each word as one token, and where it starts."""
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
                span, piece = trim(text, whole) or whole, " ".join(each.piece for each in members)
                word = changed(word, text=text[slice(*span)], spans=(span,), piece=piece)
            words.append(word)
        return tuple(words), starts
