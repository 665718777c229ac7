"""A Gaussian process that tells a search which sets are worth a call. It decides nothing."""

from functools import cached_property

import numpy as np

from whyso.core.types import Floats, Masks

_REMEMBERED = 700
_SHORTLIST = 400


class Guide:
    """The margin of a set, as a linear function plus a likeness to the sets that were tried."""

    def __init__(self, sets: Masks, margins: Floats) -> None:
        # The first trials span every feature, and the latest lie where the search is.
        half, count = _REMEMBERED // 2, len(sets)
        rows = np.unique(np.r_[:half, count - half : count].clip(0, count - 1))
        self._sets = sets[rows].astype(float)
        self._middle = float(margins[rows].mean())
        self._values = margins[rows] - self._middle
        self._reach = max(2.0, float(self._sets.sum(axis=1).mean()))
        self._inverse = np.linalg.inv(self._kernel(self._sets) + 0.01 * np.eye(len(rows)))

    @cached_property
    def _duals(self) -> Floats:
        return np.asarray(self._inverse @ self._values)

    @property
    def slopes(self) -> Floats:
        """What each feature adds, by the linear part."""
        return np.asarray(self._sets.T @ self._duals)

    def likeliest(self, candidates: Masks, count: int) -> Masks:
        """Those with the best chance of a margin above 0."""
        means = self._middle + self._kernel(candidates.astype(float)) @ self._duals
        short = np.argsort(-means, kind="stable")[: max(count, _SHORTLIST)]
        near = self._kernel(candidates[short].astype(float))
        prior = 2 + candidates[short].sum(axis=1) / self._reach
        doubt = np.sqrt(np.maximum(prior - np.einsum("ij,ij->i", near @ self._inverse, near), 1e-6))
        return candidates[short[np.argsort(-means[short] / doubt, kind="stable")[:count]]]

    def _kernel(self, sets: Floats) -> Floats:
        common = sets @ self._sets.T
        apart = sets.sum(axis=1)[:, None] + self._sets.sum(axis=1) - 2 * common
        return np.asarray(1 + common / self._reach + np.exp(-apart / (1.5 * self._reach)))
