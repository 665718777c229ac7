"""A Gaussian process for the odd part of a game, whose Shapley values have a closed form.

The odd part, half the difference between a mask's value and its opposite's, has the same Shapley
values as the game. With masks as signs s, the kernel sinh(Σ gᵢ sᵢ s′ᵢ) is a sum over all products
of an odd number of features, in which feature i takes part with the strength tanh(gᵢ).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize

from whyso.core.types import Floats, Indices, Masks

_LINEAR = 30.0  # The prior variance of the linear part: so large that the data alone set it.
_JITTER = 1e-6
_TUNED_ON = 400
_SPREAD = 0.5  # The prior variance of a feature's log strength.


@dataclass(frozen=True)
class Kernel:
    strengths: Floats

    @classmethod
    def tuned(cls, masks: Masks, values: Floats) -> "Kernel":
        """The strengths with the highest marginal likelihood. Strong features interact most."""
        rows = np.linspace(0, len(masks) - 1, min(len(masks), _TUNED_ON)).astype(np.intp)
        signs = _signs(masks[rows])
        count, features = signs.shape
        slopes = np.linalg.lstsq(signs, values[rows])[0]
        rest, sizes = values[rows] - signs @ slopes, np.abs(slopes)
        guess = np.log((2 * sizes / (sizes.mean() or 1) + 1) / features)
        if np.abs(rest).max() <= 1e-9 * np.abs(values).max():
            return cls(np.exp(guess))
        rest = rest / np.abs(rest).max()
        fixed = _LINEAR / features * signs @ signs.T + _JITTER * np.eye(count)

        def loss(logs: Floats) -> tuple[float, Floats]:
            strengths = np.exp(logs)
            inner, total = (signs * strengths) @ signs.T, strengths.sum()
            curved = np.sinh(inner) / np.sinh(total)
            inverse = np.linalg.inv(curved + fixed)
            duals = inverse @ rest
            misfit, freedom = rest @ duals, count - features
            pull = (inverse - freedom / misfit * np.outer(duals, duals)) / 2
            slope = np.einsum("ij,ij->j", signs, (pull * np.cosh(inner)) @ signs) / np.sinh(total)
            slope -= (pull * curved).sum() / np.tanh(total)
            off = logs - guess - (logs - guess).mean()
            value = freedom * np.log(misfit) - np.linalg.slogdet(inverse)[1] + off @ off / _SPREAD
            return value / 2, strengths * slope + off / _SPREAD

        bounds = [(-6.0, 1.0)] * features
        found = optimize.minimize(
            loss, guess, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 12}
        )
        return cls(np.exp(found.x))

    def __call__(self, one: Masks, other: Masks) -> Floats:
        left, right = _signs(one), _signs(other).T
        curved = np.sinh((left * self.strengths) @ right) / np.sinh(self.strengths.sum())
        return np.asarray(curved + _LINEAR / len(right) * left @ right)

    def shares(self, masks: Masks) -> Floats:
        """The covariance of each mask's value with each Shapley value, by Owen's integral."""
        signs = _signs(masks)
        tilted, total = signs * np.tanh(self.strengths), np.zeros(masks.shape)
        for node, weight in zip(
            *np.polynomial.legendre.leggauss(masks.shape[1] // 2 + 1), strict=True
        ):
            factors = 1 + tilted * node
            total += weight * tilted * factors.prod(axis=1, keepdims=True) / factors
        return np.asarray(self._scale * total + 2 * _LINEAR / masks.shape[1] * signs)

    @property
    def variances(self) -> Floats:
        """Of each Shapley value. A product of k features gives each of them 2/k of its weight."""
        tilts, found = np.tanh(self.strengths), []
        for index, tilt in enumerate(tilts):
            by_size = np.atleast_1d(np.poly(-np.delete(tilts, index)))
            found.append(tilt * (by_size * 4 / np.arange(1, len(tilts) + 1) ** 2)[::2].sum())
        return np.asarray(self._scale * np.array(found) + 4 * _LINEAR / len(tilts))

    @property
    def _scale(self) -> float:
        return float(np.cosh(self.strengths).prod() / np.sinh(self.strengths.sum()))


class Proxy:
    """The process, given the odd part's values on some masks: (masks, outputs)."""

    def __init__(self, kernel: Kernel, masks: Masks, values: Floats) -> None:
        self._kernel, self._masks = kernel, masks
        # Taken out first, so that an additive game is recovered exactly.
        self._slopes = np.linalg.lstsq(_signs(masks), values)[0]
        self._rest = values - _signs(masks) @ self._slopes
        lower = np.linalg.cholesky(kernel(masks, masks) + _JITTER * np.eye(len(masks)))
        self._whiten = np.linalg.inv(lower)
        self._white = self._whiten @ self._rest

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(self._whiten @ self._kernel.shares(self._masks))

    @property
    def values(self) -> Floats:
        """Shapley values: (outputs, features)."""
        return np.asarray(2 * self._slopes + self._shares.T @ self._white).T

    @property
    def stderr(self) -> Floats:
        count, features = self._masks.shape
        left = np.maximum(self._kernel.variances - (self._shares**2).sum(axis=0), 0)
        return np.asarray(
            np.sqrt(np.outer((self._white**2).sum(axis=0) / (count - features), left))
        )

    @property
    def misses(self) -> Floats:
        """What each of its own values is off by, when it is predicted from all the others."""
        return np.asarray(self._whiten.T @ self._white / (self._whiten**2).sum(axis=0)[:, None])

    def predict(self, masks: Masks) -> Floats:
        duals = self._whiten.T @ self._white
        parts = np.array_split(masks, len(masks) // 2_000 + 1)
        return np.concatenate(
            [_signs(p) @ self._slopes + self._kernel(p, self._masks) @ duals for p in parts]
        )

    def most_telling(self, pool: Masks, count: int) -> Indices:
        """One by one, the masks whose values would shrink the Shapley values' errors most."""
        kernel, known = self._kernel, len(self._masks)
        white = np.empty((known + count, len(pool)))
        white[:known] = self._whiten @ kernel(self._masks, pool)
        shares = kernel.shares(pool) - white[:known].T @ self._shares
        doubt = 1 + _LINEAR - (white[:known] ** 2).sum(axis=0)
        picked: list[int] = []
        for row in range(known, known + count):
            gains = np.einsum("ij,ij->i", shares, shares) / (np.abs(doubt) + 100 * _JITTER)
            gains[picked] = -1
            picked.append(best := int(gains.argmax()))
            root = np.sqrt(abs(doubt[best]) + _JITTER)
            white[row] = (kernel(pool[[best]], pool)[0] - white[:row, best] @ white[:row]) / root
            shares -= np.outer(white[row], shares[best] / root)
            doubt -= white[row] ** 2
        return np.array(picked, dtype=np.intp)


def _signs(masks: Masks) -> Floats:
    return np.where(masks, 1.0, -1.0)
