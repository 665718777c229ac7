"""A Gaussian process for the odd part of a game, whose Shapley values have a closed form.

The odd part, half the difference between a mask's value and its opposite's, has the same Shapley
values as the game. With masks as signs s, the kernel sinh(Σ gᵢ sᵢ s′ᵢ) is a sum over all products
of an odd number of features, in which feature i takes part with the strength tanh(gᵢ).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whyso.core.types import Floats, Indices, Masks
from whyso.methods.gaussian_process import (
    GaussianProcess,
    TunableKernel,
    evenly_spaced_rows,
    tune_kernel,
)

_LINEAR_VARIANCE = 30.0  # The prior variance of the linear part: so large that the data set it.
_JITTER = 1e-6  # More keeps the covariance better conditioned, and fits the values less exactly.
_TUNING_MASKS = 400  # More fix the kernel better, at the cube of the cost.
_STRENGTH_VARIANCE = 0.5  # Of the prior on a log strength. More lets few masks mislead it.


@dataclass(frozen=True)
class OddKernel(TunableKernel):
    """The kernel sinh(Σ gᵢ sᵢ s′ᵢ), scaled to a variance of 1, plus a linear part."""

    strengths: Floats
    noise = _JITTER

    @classmethod
    def tuned(cls, signs: Floats, values: Floats) -> "OddKernel":
        """Return the kernel that best explains what a linear fit leaves of some values."""
        rows = evenly_spaced_rows(len(signs), _TUNING_MASKS)
        signs, features = signs[rows], signs.shape[1]
        slopes = np.linalg.lstsq(signs, values[rows])[0]
        residuals, sizes = values[rows] - signs @ slopes, np.abs(slopes)
        # Strong features are expected to interact most.
        guess = np.log((2 * sizes / (sizes.mean() or 1) + 1) / features)
        if np.abs(residuals).max() <= 1e-9 * np.abs(values).max():
            return cls(np.exp(guess))
        return tune_kernel(
            cls,
            signs,
            residuals,
            prior_mean=guess,
            prior_variance=_STRENGTH_VARIANCE,
            bounds=(-6.0, 1.0),
            start=guess,
            steps=12,
            freedom=len(rows) - features,
        )

    def __call__(self, one: Floats, other: Floats) -> Floats:
        odd = np.sinh((one * self.strengths) @ other.T) / np.sinh(self.strengths.sum())
        return np.asarray(odd + _LINEAR_VARIANCE / one.shape[1] * one @ other.T)

    def gradient(self, points: Floats, sensitivity: Floats) -> Floats:
        inner, total = (points * self.strengths) @ points.T, self.strengths.sum()
        slopes = np.einsum("ij,ij->j", points, (sensitivity * np.cosh(inner)) @ points)
        slopes -= np.vdot(sensitivity, np.sinh(inner)) / np.tanh(total)
        return np.asarray(self.strengths * slopes / np.sinh(total))

    def shapley_covariances(self, signs: Floats) -> Floats:
        """Return the covariance of each mask's value with each Shapley value (Owen's integral)."""
        tilted, total = signs * np.tanh(self.strengths), np.zeros(signs.shape)
        nodes, weights = np.polynomial.legendre.leggauss(signs.shape[1] // 2 + 1)
        for node, weight in zip(nodes, weights, strict=True):
            factors = 1 + tilted * node
            total += weight * tilted * factors.prod(axis=1, keepdims=True) / factors
        return np.asarray(self._scale * total + 2 * _LINEAR_VARIANCE / signs.shape[1] * signs)

    def shapley_variances(self) -> Floats:
        """Return each Shapley value's prior variance."""
        tilts, found = np.tanh(self.strengths), []
        for index, tilt in enumerate(tilts):
            by_size = np.atleast_1d(np.poly(-np.delete(tilts, index)))
            # A product of k features gives each of them 2/k of its weight.
            found.append(tilt * (by_size * 4 / np.arange(1, len(tilts) + 1) ** 2)[::2].sum())
        return np.asarray(self._scale * np.array(found) + 4 * _LINEAR_VARIANCE / len(tilts))

    @property
    def _scale(self) -> float:
        return float(np.cosh(self.strengths).prod() / np.sinh(self.strengths.sum()))


class ShapleyProxy:
    """A linear fit to the odd part of (masks, labels), and a process on its residuals.

    The kernel is tuned to the column `target`. An additive game is recovered exactly.
    """

    def __init__(self, masks: Masks, values: Floats, target: int) -> None:
        signs = _signs(masks)
        self._kernel = OddKernel.tuned(signs, values[:, target])
        self._slopes = np.linalg.lstsq(signs, values)[0]
        self.process = GaussianProcess(self._kernel, signs, values - signs @ self._slopes)

    @cached_property
    def _covariances(self) -> Floats:
        return self._kernel.shapley_covariances(self.process.points)

    def predict(self, masks: Masks) -> Floats:
        """Return the odd part on some masks: (masks, labels)."""
        return np.asarray(_signs(masks) @ self._slopes + self.process.predict(_signs(masks)))

    def shapley_values(self) -> Floats:
        """Return the posterior mean of the Shapley values: (labels, features)."""
        return np.asarray(2 * self._slopes + self._covariances.T @ self.process.duals).T

    def stderr(self) -> Floats:
        """Return their posterior standard deviations."""
        count, features = self.process.points.shape
        variances = self.process.variances(self._kernel.shapley_variances(), self._covariances)
        scales = (self.process.whitened**2).sum(axis=0) / (count - features)
        return np.asarray(np.sqrt(np.outer(scales, np.maximum(variances, 0))))

    def most_informative(self, pool: Masks, count: int) -> Indices:
        """Pick, one by one, the masks whose values would shrink the Shapley values' errors most."""
        kernel, process, signs = self._kernel, self.process, _signs(pool)
        known = len(process.points)
        # Each pick adds a row to the Cholesky factor, which updates the pool's posterior.
        whitened = np.empty((known + count, len(pool)))
        whitened[:known] = process.whiten(kernel(process.points, signs))
        covariances = kernel.shapley_covariances(signs)
        covariances -= whitened[:known].T @ process.whiten(self._covariances)
        variances = 1 + _LINEAR_VARIANCE - (whitened[:known] ** 2).sum(axis=0)
        picked: list[int] = []
        for row in range(known, known + count):
            gains = np.einsum("ij,ij->i", covariances, covariances)
            gains /= np.abs(variances) + 100 * _JITTER
            gains[picked] = -1
            picked.append(best := int(gains.argmax()))
            root = np.sqrt(abs(variances[best]) + _JITTER)
            explained = whitened[:row, best] @ whitened[:row]
            whitened[row] = (kernel(signs[[best]], signs)[0] - explained) / root
            covariances -= np.outer(whitened[row], covariances[best] / root)
            variances -= whitened[row] ** 2
        return np.array(picked, dtype=np.intp)


def _signs(masks: Masks) -> Floats:
    return np.where(masks, 1.0, -1.0)
