"""The attention with which a classifier pools one input, and what others in its place would do."""

from typing import Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np

from whyso.core.document import Document
from whyso.core.types import Floats, Masks, Scores

ImposedAttention: TypeAlias = Literal["uniform", "random"]


class Pooling(Protocol):
    """Weights are (rows, tokens), with a row for each head and pooled position."""

    @property
    def place(self) -> str:
        """Which attention this is, in words."""

    @property
    def weights(self) -> Floats: ...

    @property
    def words(self) -> Masks:
        """Which tokens are the text's own."""

    def decode(self, weights: Floats) -> Scores:
        """The probabilities for each of several weights, with all else as it was."""

    def slopes(self, target: int) -> Floats:
        """The gradient of a label's probability with respect to the weights."""

    def saliency(self, target: int) -> Floats:
        """The size of gradient × input for each token, with the weights held as they are."""

    def without_each(self) -> Scores:
        """The probabilities with each of the text's own tokens deleted in turn."""

    def adversaries(self, tolerance: float, rng: np.random.Generator) -> Floats:
        """Weights that were pushed far from the model's own, while its output was held near."""

    def everywhere(self, kind: ImposedAttention, rng: np.random.Generator) -> Scores | None:
        """The probabilities with such attention in every layer. None where there is only one."""


@runtime_checkable
class SupportsPooling(Protocol):
    """A classifier whose pooling attention can be replaced."""

    def pooling(self, document: Document) -> Pooling: ...
