"""The capability of a classifier whose pooling attention can be read and replaced."""

from typing import Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np

from whyso.core.document import Document
from whyso.core.types import Floats, Masks, Scores

ImposedAttention: TypeAlias = Literal["uniform", "random"]


class Pooling(Protocol):
    """The attention with which a classifier pools one input.

    Weights are (rows, tokens), with a row for each head and pooled position.
    """

    @property
    def place(self) -> str:
        """The name of this attention, for a report."""

    @property
    def weights(self) -> Floats:
        """The model's own weights."""

    @property
    def words(self) -> Masks:
        """Which tokens belong to the text, and are not special."""

    def decode(self, weights: Floats) -> Scores:
        """Return the probabilities under each of several weights, with all else unchanged."""

    def weight_gradients(self, target: int) -> Floats:
        """Return the gradient of a label's probability with respect to the weights."""

    def saliency(self, target: int) -> Floats:
        """Return the size of gradient × input for each token, with the weights held fixed."""

    def leave_one_out(self) -> Scores:
        """Return the probabilities with each of the text's tokens deleted in turn."""

    def adversaries(self, tolerance: float, rng: np.random.Generator) -> Floats:
        """Return weights far from the model's own that keep its output within `tolerance`."""

    def with_imposed_attention(
        self, kind: ImposedAttention, rng: np.random.Generator
    ) -> Scores | None:
        """Return the probabilities with such attention in every layer; None with one layer."""


@runtime_checkable
class SupportsPooling(Protocol):
    """A classifier whose pooling attention can be replaced."""

    def pooling(self, document: Document) -> Pooling:
        """Run an input, and return its pooling attention."""
