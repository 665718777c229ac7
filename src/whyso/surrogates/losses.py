"""What a glass box minimises."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from whyso.core.types import Floats

_CERTAIN = 1e-9


def _mean(values: Floats, weights: Floats) -> float:
    return float(np.average(values, weights=weights))


def _median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _log_loss(values: Floats, predicted: Floats) -> Floats:
    # Less the values' own entropy, so that a perfect fit has no loss.
    chance, values = np.clip(predicted, _CERTAIN, 1 - _CERTAIN), np.clip(values, 0, 1)
    return np.asarray(special.rel_entr(values, chance) + special.rel_entr(1 - values, 1 - chance))


@dataclass(frozen=True)
class Loss:
    """`each` gives the loss of every row, from the true values and the predicted ones."""

    each: Callable[[Floats, Floats], Floats]
    closed_form: Callable[[Floats, Floats], float] | None = None

    def total(self, values: Floats, predicted: Floats | float, weights: Floats) -> float:
        return float(weights @ self.each(values, np.broadcast_to(predicted, values.shape)))

    def constant(self, values: Floats, weights: Floats) -> float:
        """The one prediction with the least loss."""
        if self.closed_form:
            return self.closed_form(values, weights)
        low, high = float(values.min()), float(values.max())
        if low == high:
            return low
        found = optimize.minimize_scalar(
            lambda guess: self.total(values, guess, weights),
            bounds=(low, high),
            method="bounded",
            options={"xatol": 1e-8 * (high - low)},
        )
        return float(found.x)

    def baseline(self, values: Floats, weights: Floats) -> float:
        """The loss of the best constant."""
        return self.total(values, self.constant(values, weights), weights) if len(values) else 0.0

    def explained(self, values: Floats, predicted: Floats, weights: Floats) -> float:
        """The share of the best constant's loss that the predictions save: 1 is a perfect fit."""
        baseline = self.baseline(values, weights)
        moved = np.ptp(values) > 0 and baseline > 0
        return 1 - self.total(values, predicted, weights) / baseline if moved else 1.0


SQUARED = Loss(lambda values, predicted: (values - predicted) ** 2, _mean)
ABSOLUTE = Loss(lambda values, predicted: np.abs(values - predicted), _median)
LOG = Loss(_log_loss, _mean)
