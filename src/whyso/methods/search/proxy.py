"""The Gaussian process that tells a search which sets are worth a call. It decides nothing."""

from dataclasses import dataclass

import numpy as np

from whyso.core.types import Floats, Masks
from whyso.methods.gaussian_process import GaussianProcess, Kernel

_MAX_SETS = 700  # More predict better, at the cube of the cost.
_SHORTLIST = 400  # The candidates whose variance is computed, which is far slower than a mean.


@dataclass(frozen=True)
class SetKernel(Kernel):
    """A constant, a linear part, and a part that decays with the distance between two sets."""

    typical_size: float

    @property
    def noise(self) -> float:
        """A little noise, since a game is rougher than this kernel."""
        return 0.01

    def __call__(self, one: Floats, other: Floats) -> Floats:
        common, size = one @ other.T, self.typical_size
        distances = one.sum(axis=1)[:, None] + other.sum(axis=1) - 2 * common
        return np.asarray(1 + common / size + np.exp(-distances / (1.5 * size)))


class MarginProxy:
    """Predicts the margin of a set from those of the sets that were tried."""

    def __init__(self, sets: Masks, margins: Floats) -> None:
        # The first trials span every feature, and the latest lie where the search is.
        half, count = _MAX_SETS // 2, len(sets)
        rows = np.unique(np.r_[:half, count - half : count].clip(0, count - 1))
        points, self._mean = sets[rows].astype(float), float(margins[rows].mean())
        self._kernel = SetKernel(max(2.0, float(points.sum(axis=1).mean())))
        self._process = GaussianProcess(self._kernel, points, margins[rows, None] - self._mean)

    def slopes(self) -> Floats:
        """Return what each feature adds by the linear part, up to a factor."""
        return np.asarray(self._process.points.T @ self._process.duals[:, 0])

    def likeliest(self, candidates: Masks, count: int) -> Masks:
        """Return the `count` candidates with the best chance of a margin above 0."""
        means = self._mean + self._process.predict(candidates.astype(float))[:, 0]
        shortlist = np.argsort(-means, kind="stable")[: max(count, _SHORTLIST)]
        points = candidates[shortlist].astype(float)
        prior = 2 + points.sum(axis=1) / self._kernel.typical_size
        variances = self._process.variances(prior, self._kernel(self._process.points, points))
        z_scores = means[shortlist] / np.sqrt(np.maximum(variances, 1e-6))
        return candidates[shortlist[np.argsort(-z_scores, kind="stable")[:count]]]
