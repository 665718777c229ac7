"""A Gaussian process that stands in for the model on the masks that were not run."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from whyso.core.types import Float32s, Floats, Masks
from whyso.surrogates.logistic import design_of

_LINEAR = 0.3  # The prior variance of the linear part, beside 1 for the curved part.
_TUNED_ON = 250
_ROWS_AT_ONCE = 512


def described(masks: Masks) -> Floats:
    """What the process sees: each feature, each pair of neighbours, and how much is left."""
    together = masks[:, 1:] & masks[:, :-1]
    amount = np.log(np.maximum(masks.sum(axis=1) / masks.shape[1], 0.01))
    return 2 * np.column_stack([masks - 0.5, together - 0.5, amount])


@dataclass(frozen=True)
class Kernel:
    """exp(-½ Σ gᵢ (xᵢ - x′ᵢ)²), with a strength g for each column, and a linear part."""

    strengths: Floats
    noise: float

    @classmethod
    def tuned(cls, masks: Masks, values: Floats, start: "Kernel | None") -> "Kernel":
        """The strengths with the highest marginal likelihood. Strong features interact most."""
        sizes = np.abs(np.linalg.lstsq(design_of(masks), values)[0][1:])
        own = (sizes / (sizes.mean() or 1) + 0.5) / len(sizes)
        guess = np.log(np.r_[0.6 * own, 0.2 * np.sqrt(own[1:] * own[:-1]), 0.2])
        rows = np.linspace(0, len(masks) - 1, min(len(masks), _TUNED_ON)).astype(np.intp)
        points, rest = described(masks[rows]), values[rows] - values.mean()
        rest /= np.abs(rest).max() or 1
        fixed, squares = _flat(points, points), points**2

        def loss(logs: Floats) -> tuple[float, Floats]:
            strengths, noise = np.exp(logs[:-1]), np.exp(logs[-1])
            curved = _curved(points, points, strengths)
            whole = curved + fixed + noise * np.eye(len(rows))
            inverse = np.linalg.inv(whole)
            duals = inverse @ rest
            misfit = rest @ duals + 1e-12
            pull = (inverse - len(rows) / misfit * np.outer(duals, duals)) / 2
            weighed = pull * curved
            slope = np.einsum("ij,ij->j", points, weighed @ points) - weighed.sum(axis=1) @ squares
            off = logs[:-1] - guess - (logs[:-1] - guess).mean()
            volume = 2 * np.log(np.linalg.cholesky(whole).diagonal()).sum()
            value = (len(rows) * np.log(misfit) + volume + off @ off) / 2
            return value, np.r_[strengths * slope + off, noise * pull.trace()]

        first = np.r_[guess, -4] if start is None else np.log(np.r_[start.strengths, start.noise])
        found = optimize.minimize(
            loss,
            first,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-8.0, 1.0)] * len(first),
            options={"maxiter": 10 if start is None else 6},
        )
        return cls(np.exp(found.x[:-1]), float(np.exp(found.x[-1])))


class Proxy:
    """The process, given the values of some masks: (masks, outputs)."""

    def __init__(self, kernel: Kernel, masks: Masks, values: Floats) -> None:
        self._kernel, self._level = kernel, values.mean(axis=0)
        points = self._points = described(masks)
        whole = _curved(points, points, kernel.strengths) + _flat(points, points)
        inverse = np.linalg.inv(whole + kernel.noise * np.eye(len(masks)))
        self._duals = inverse @ (values - self._level)
        # Each of its own values, as all the others predict it.
        self.held_out: Floats = values - self._duals / inverse.diagonal()[:, None]

    def predict(self, points: Floats) -> Floats:
        """For described masks. Single precision is ample here, and twice as fast."""
        known, duals = self._points, self._duals
        slopes = _LINEAR / known.shape[1] * known.T @ duals
        root = np.sqrt(self._kernel.strengths)
        own, others = (_lifted(each * root) for each in (known, points))
        own[:, [-2, -1]] = own[:, [-1, -2]]
        curved, singles = np.empty((len(points), duals.shape[1])), duals.astype(np.float32)
        for start in range(0, len(points), _ROWS_AT_ONCE):
            inner = others[start : start + _ROWS_AT_ONCE] @ own.T
            curved[start : start + _ROWS_AT_ONCE] = np.exp(inner, out=inner) @ singles
        return np.asarray(self._level + duals.sum(axis=0) + points @ slopes + curved)


def _lifted(points: Floats) -> Float32s:
    """With two more columns, so that one product gives -½ of each squared distance."""
    half = np.einsum("ij,ij->i", points, points) / 2
    return np.column_stack([points, -half, np.ones(len(points))]).astype(np.float32)


def _curved(one: Floats, other: Floats, strengths: Floats) -> Floats:
    own, others = one**2 @ strengths, other**2 @ strengths
    return np.asarray(np.exp((one * strengths) @ other.T - own[:, None] / 2 - others / 2))


def _flat(one: Floats, other: Floats) -> Floats:
    return np.asarray(1 + _LINEAR / one.shape[1] * one @ other.T)
