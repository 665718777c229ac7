"""Part 2: the readable model that stands in for the real one."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

from whyso.core.types import Floats
from whyso.glassbox.linear import LinearFit, fit_linear
from whyso.methods.lime.sampling import Sample


@runtime_checkable
class Surrogate(Protocol):
    """Fits the model's values, (masks, labels), on a weighted sample of masks."""

    def fit(self, sample: Sample, values: Floats) -> LinearFit: ...


@dataclass(frozen=True)
class Linear:
    """No ridge penalty, so an additive model is recovered exactly and the errors hide no bias."""

    name: ClassVar[str] = "linear"

    def fit(self, sample: Sample, values: Floats) -> LinearFit:
        return fit_linear(sample.masks, values, sample.weights, sample.chance)


SURROGATES = {"linear": Linear}
