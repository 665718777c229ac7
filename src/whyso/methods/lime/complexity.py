"""Part 3: how large the surrogate may be."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from whyso.core.types import Floats, Indices
from whyso.methods.lime.sampling import Sample


@runtime_checkable
class Complexity(Protocol):
    """Chooses the features that the surrogate may use."""

    def select(self, sample: Sample, values: Floats) -> Indices:
        """Their positions, given the target's value for each mask."""


@dataclass(frozen=True)
class Unlimited:
    """Every feature gets a weight, so no error bar is narrowed by a selection."""

    name: ClassVar[str] = "unlimited"

    def select(self, sample: Sample, values: Floats) -> Indices:
        return np.arange(sample.masks.shape[1])


COMPLEXITIES = {"unlimited": Unlimited}
