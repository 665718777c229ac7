"""Weighted yes/no training data, and the sums from which every glass box chooses its features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whyso.core.types import Floats, Indices, Masks

_CELLS = 2_000_000
_FEW_ROWS = 64


@dataclass(frozen=True)
class WeightedData:
    rows: Masks
    values: Floats
    weights: Floats

    def where(self, chosen: Masks | Indices) -> "WeightedData":
        """Some of the rows."""
        return WeightedData(self.rows[chosen], self.values[chosen], self.weights[chosen])

    def using(self, features: Indices | list[int]) -> "WeightedData":
        """Some of the features."""
        return WeightedData(self.rows[:, features], self.values, self.weights)

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))

    @property
    def least_gain(self) -> float:
        """The share of the loss that a split or rule must save. Among few rows, each counts."""
        return 1e-3 if len(self.rows) > _FEW_ROWS else 1e-12

    def moments(self, centre: Floats, level: float) -> tuple[Floats, Floats]:
        """XᵀWX and XᵀWy, for the rows less `centre` and the values less `level`."""
        size = self.rows.shape[1]
        gram, cross = np.zeros((size, size)), np.zeros(size)
        step = max(1, _CELLS // max(size, 1))
        for start in range(0, len(self.rows), step):
            part = slice(start, start + step)
            root = np.sqrt(self.weights[part])
            design = self.rows[part] - centre
            design *= root[:, None]
            gram += design.T @ design
            cross += design.T @ (root * (self.values[part] - level))
        return gram, cross

    def split_gains(self) -> Floats:
        """How much squared error a split on each feature saves."""
        weight, total = np.array([self.weights, self._centred]) @ self.rows
        return saved(total, weight) + saved(-total, self.weights.sum() - weight)

    def pair_gains(self) -> tuple[Floats, Floats]:
        """For features j and k: the gain of splitting on k where j is kept, and where it is not.

        Both include the gain of j's own split. They find XOR, which no single split does.
        """
        rows = self.rows.astype(np.float64)

        def cells(per_row: Floats) -> list[Floats]:
            both = rows.T @ (rows * per_row[:, None])
            j, k = both.diagonal()[:, None], both.diagonal()[None, :]
            return [both, j - both, k - both, per_row.sum() - j - k + both]

        gains = list(map(saved, cells(self._centred), cells(self.weights)))
        return gains[0] + gains[1], gains[2] + gains[3]

    @property
    def _centred(self) -> Floats:
        return self.weights * (self.values - self.mean)


def saved(total: Floats, weight: Floats) -> Floats:
    """The squared error saved by predicting a group's mean, from its weighted sum and weight."""
    real = weight > 1e-12 * np.max(weight, initial=0)
    return np.where(real, total**2 / np.where(real, weight, 1), 0.0)


def strongest(scores: Floats, count: int) -> Indices:
    """The positions of the highest scores, highest first."""
    return np.argsort(-scores, kind="stable")[:count]
