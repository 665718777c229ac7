"""Weighted yes/no training data, and the sums from which surrogates choose their features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whyso.core.types import Floats, Indices, Masks

_CELLS_AT_ONCE = 2_000_000  # Bounds the memory of rows that are turned into floats.
_CACHED_CELLS = 65_536
_FEW_ROWS = 64  # Among so few, each row counts, so any gain is worth a split.


@dataclass(frozen=True)
class WeightedData:
    """Masks of (rows, features), with a value and a weight for each row."""

    rows: Masks
    values: Floats
    weights: Floats

    def where(self, chosen: Masks | Indices) -> "WeightedData":
        """Return some of the rows."""
        return WeightedData(self.rows[chosen], self.values[chosen], self.weights[chosen])

    def using(self, features: Indices | list[int]) -> "WeightedData":
        """Return the rows with only some of the features."""
        return WeightedData(self.rows[:, features], self.values, self.weights)

    @cached_property
    def mean(self) -> float:
        """The weighted mean of the values."""
        return float(np.average(self.values, weights=self.weights))

    @property
    def least_gain(self) -> float:
        """The share of the loss that a split or rule must save."""
        return 1e-3 if len(self.rows) > _FEW_ROWS else 1e-12

    def split_gains(self) -> Floats:
        """Return how much squared error a split on each feature saves."""
        weight, total = np.array([self.weights, self._centred]) @ self.rows
        removed_weight = self.weights.sum() - weight
        return explained_squares(total, weight) + explained_squares(-total, removed_weight)

    def pair_gains(self) -> tuple[Floats, Floats]:
        """Return, for features j and k, the gain of a split on k where j is kept, and where not.

        Both include the gain of j's own split. They find XOR, which no single split does.
        """
        rows = self.rows.astype(np.float64)

        def cells(per_row: Floats) -> list[Floats]:
            both = rows.T @ (rows * per_row[:, None])
            j, k = both.diagonal()[:, None], both.diagonal()[None, :]
            return [both, j - both, k - both, per_row.sum() - j - k + both]

        gains = list(map(explained_squares, cells(self._centred), cells(self.weights)))
        return gains[0] + gains[1], gains[2] + gains[3]

    @property
    def _centred(self) -> Floats:
        return self.weights * (self.values - self.mean)


def explained_squares(total: Floats, weight: Floats) -> Floats:
    """Return the squared error that a group's mean saves, given its weighted sum and weight."""
    nonempty = weight > 1e-12 * np.max(weight, initial=0)
    return np.where(nonempty, total**2 / np.where(nonempty, weight, 1), 0.0)


def row_slices(rows: int, columns: int) -> list[slice]:
    """Return slices of rows that are each small enough to be turned into floats."""
    columns = max(columns, 1)
    # A slice that fits the processor's cache is fastest, unless a square per slice outweighs it.
    step = max(1, min(_CELLS_AT_ONCE // columns, max(_CACHED_CELLS // columns, 2 * columns)))
    return [slice(start, start + step) for start in range(0, rows, step)]


def top_indices(scores: Floats, count: int) -> Indices:
    """Return the positions of the highest scores, highest first."""
    return np.argsort(-scores, kind="stable")[:count]
