"""What a model shows of its inside: its tokens, its attention layers, and its gradients."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np

from whyso.core.document import Document
from whyso.core.records import Record
from whyso.core.types import FieldName, Float32s, Floats, Label, Masks, Scale, Span

# Of an encoder-decoder. A model with one stack has only "self".
Part: TypeAlias = Literal["self", "encoder", "decoder", "cross"]
CaptureDepth: TypeAlias = Literal["weights", "values", "projection", "residual"]


class Token(Record, frozen=True):
    """One position. A special token, which the tokenizer added, has no field and no spans."""

    text: str
    field: FieldName | None
    spans: tuple[Span, ...]
    piece: str  # As the vocabulary spells it.
    word: int  # Neighbours with the same number are one word.

    @property
    def special(self) -> bool:
        return not self.spans


@dataclass(frozen=True)
class Residual:
    """The stream around one attention layer. `gain` and `spread` are a LayerNorm's after it."""

    before: Float32s  # (queries, width)
    after: Float32s
    gain: Float32s | None = None  # (width,)
    spread: Float32s | None = None  # (queries,)


@dataclass(frozen=True)
class AttentionLayer:
    """One attention layer. Whatever is not None was seen to rebuild the model's own numbers."""

    part: Part
    number: int
    weights: Float32s  # (heads, queries, keys)
    values: Float32s | None = None  # (value heads, keys, head size)
    visible: Masks | None = None  # (queries, keys), where some key is hidden from some query
    projection: Float32s | None = None  # (heads, head size, width)
    residual: Residual | None = None


@dataclass(frozen=True)
class AttentionCapture:
    """Some layers of one forward pass, in the order in which they ran."""

    tokens: tuple[Token, ...]
    decoder_tokens: tuple[Token, ...]
    layers: tuple[AttentionLayer, ...]
    only_attention: bool  # Whether every layer of the model has attention, and nothing else mixes.


class Ablation(Record, frozen=True):
    """What the prediction loses without each head alone: (layers, heads)."""

    target: Label
    scale: Literal["log-odds", "score", "log-probability"]
    intact: float
    drops: tuple[tuple[float, ...], ...]

    @property
    def effects(self) -> Floats:
        return np.array(self.drops)


class AttentionShape(NamedTuple):
    layers: int
    heads: int


class AttentionInput(Protocol):
    """One input to a model whose attention can be read."""

    @property
    def shapes(self) -> dict[Part, AttentionShape]: ...

    def capture(
        self, wanted: Collection[tuple[Part, int]], depth: CaptureDepth
    ) -> AttentionCapture:
        """These layers, each as far as `depth` or as far as it can be verified."""

    def pooled(self) -> Floats:
        """How much the classifier takes from each position of its last layer."""


@runtime_checkable
class SupportsAttention(Protocol):
    """A classifier whose attention can be read."""

    def subject(self, document: Document, target: int) -> AttentionInput: ...


class GradientTarget(NamedTuple):
    """The number whose gradient is taken."""

    target: int
    versus: int | None
    scale: Scale


class EmbeddingGradients(Protocol):
    """Gradients of one input's score with respect to its tokens' embeddings."""

    @property
    def tokens(self) -> Sequence[Token]: ...

    @property
    def batch_size(self) -> int: ...

    def at_input(self) -> tuple[Floats, Floats]:
        """Per token: the gradient's length, and its product with the embedding."""

    def set_baseline(self, name: str, moving: Masks) -> str:
        """Start the path with this token in place of the moving ones. Returns its spelling."""

    def values(self, steps: Floats) -> Floats:
        """The score at some points of the path, which runs from 0 to 1."""

    def along(self, steps: Floats) -> tuple[Floats, Floats]:
        """Those scores, and each token's share of the slope there: (steps, tokens)."""


@runtime_checkable
class SupportsGradients(Protocol):
    """A classifier with gradients."""

    def slopes(self, document: Document, focus: GradientTarget) -> EmbeddingGradients: ...
