"""Part 5: the loss between the model's answers and the surrogate's."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from whyso.core.types import Floats


@runtime_checkable
class Fidelity(Protocol):
    """Scores a surrogate's predictions."""

    def explained(self, values: Floats, predicted: Floats) -> float:
        """The share of the best constant's loss that the predictions save: 1 is a perfect fit."""


@dataclass(frozen=True)
class SquaredError:
    """Under this loss, the share explained is R²."""

    name: ClassVar[str] = "squared-error"

    def explained(self, values: Floats, predicted: Floats) -> float:
        spread = np.var(values)
        return float(1 - np.mean((values - predicted) ** 2) / spread) if spread else 1.0


FIDELITIES = {"squared-error": SquaredError}
