"""The kernel of the Gaussian process by which the estimator "steered" predicts a model."""

from dataclasses import dataclass

import numpy as np

from whyso.core.types import Float32s, Floats, Masks
from whyso.methods.gaussian_process import (
    KernelPrior,
    TunableKernel,
    evenly_spaced_rows,
    tune_kernel,
)
from whyso.surrogates.logistic import design_matrix

_LINEAR_VARIANCE = 0.3  # The prior variance of the linear part, beside 1 for the radial part.
_TUNING_MASKS = 250  # More fix the kernel better, at the cube of the cost.
_ROWS_AT_ONCE = 512  # So that a block of covariances stays in the processor's cache.


def embed_masks(masks: Masks) -> Floats:
    """Return the kernel's points: each feature, each pair of neighbours, and how much is kept."""
    neighbours = masks[:, 1:] & masks[:, :-1]
    amount = np.log(np.maximum(masks.sum(axis=1) / masks.shape[1], 0.01))
    return 2 * np.column_stack([masks - 0.5, neighbours - 0.5, amount])


@dataclass(frozen=True)
class RadialKernel(TunableKernel):
    """The kernel exp(-½ Σ gᵢ (xᵢ - x′ᵢ)²), plus a constant and a linear part.

    `parameters` holds the strength g of each column, and then the variance of the noise.
    """

    parameters: Floats

    @classmethod
    def tuned(cls, masks: Masks, values: Floats, start: "RadialKernel | None") -> "RadialKernel":
        """Return the kernel that best explains some values, searching from an earlier one."""
        # Strong features are expected to interact most.
        sizes = np.abs(np.linalg.lstsq(design_matrix(masks), values)[0][1:])
        shares = (sizes / (sizes.mean() or 1) + 0.5) / len(sizes)
        guess = np.log(np.r_[0.6 * shares, 0.2 * np.sqrt(shares[1:] * shares[:-1]), 0.2])
        rows = evenly_spaced_rows(len(masks), _TUNING_MASKS)
        return tune_kernel(
            cls,
            embed_masks(masks[rows]),
            values[rows] - values.mean(),
            KernelPrior(guess, variance=1.0, bounds=(-8.0, 1.0)),
            start=np.r_[guess, -4] if start is None else np.log(start.parameters),
            steps=10 if start is None else 6,
            freedom=len(rows),
        )

    @property
    def noise(self) -> float:
        """The variance of the noise."""
        return float(self.parameters[-1])

    def __call__(self, one: Floats, other: Floats) -> Floats:
        linear = 1 + _LINEAR_VARIANCE / one.shape[1] * one @ other.T
        return np.asarray(self._radial(one, other) + linear)

    def gradient(self, points: Floats, sensitivity: Floats) -> Floats:
        """Return a loss's slope in each log parameter, given its slope in each covariance."""
        weighted = sensitivity * self._radial(points, points)
        slopes = np.einsum("ij,ij->j", points, weighted @ points) - weighted.sum(axis=1) @ points**2
        return np.asarray(self.parameters * np.append(slopes, sensitivity.trace()))

    def multiply(self, one: Floats, other: Floats, columns: Floats) -> Floats:
        """Return `self(one, other) @ columns`, with the radial part in faster single precision."""
        root = np.sqrt(self.parameters[:-1])
        left, right = _with_norms(one * root), _with_norms(other * root)
        right[:, [-2, -1]] = right[:, [-1, -2]]
        radial, singles = np.empty((len(one), columns.shape[1])), columns.astype(np.float32)
        for start in range(0, len(one), _ROWS_AT_ONCE):
            exponents = left[start : start + _ROWS_AT_ONCE] @ right.T
            radial[start : start + _ROWS_AT_ONCE] = np.exp(exponents, out=exponents) @ singles
        slopes = _LINEAR_VARIANCE / other.shape[1] * other.T @ columns
        return np.asarray(columns.sum(axis=0) + one @ slopes + radial)

    def _radial(self, one: Floats, other: Floats) -> Floats:
        strengths = self.parameters[:-1]
        left, right = one**2 @ strengths, other**2 @ strengths
        return np.asarray(np.exp((one * strengths) @ other.T - left[:, None] / 2 - right / 2))


def _with_norms(points: Floats) -> Float32s:
    """Add two columns, so that one product gives -½ of each squared distance."""
    half = np.einsum("ij,ij->i", points, points) / 2
    return np.column_stack([points, -half, np.ones(len(points))]).astype(np.float32)
