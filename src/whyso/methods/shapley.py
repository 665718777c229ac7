"""The method "shapley": exact, from a proxy of the game, or by regression.

Each mask is scored with its opposite. Half the difference of their values, the game's odd part, has
the same Shapley values as the game. Those of the proxy, a Gaussian process, have a closed form.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.masks import mask_keys
from whyso.core.types import Floats, Indices, Masks
from whyso.methods.base import Cost, Estimate, ScaleOnlyMethod, StopReason
from whyso.methods.gaussian_process import (
    GaussianProcess,
    TunableKernel,
    evenly_spaced_rows,
    tune_kernel,
)
from whyso.methods.rounds import (
    Proposal,
    SamplerEstimator,
    Schedule,
    check_features,
    default_max_calls,
    run_estimator,
)
from whyso.methods.sampling import PairSampler, every_mask
from whyso.surrogates.linear import LinearFit, fit_linear, zero_small

_LINEAR_VARIANCE = 30.0  # The variance of the kernel's linear part: so large that the data set it.
_JITTER = 1e-6  # More keeps the covariance better conditioned, and fits the values less exactly.
_TUNING_MASKS = 400  # More fix the kernel better, at the cube of the cost.
_STRENGTH_VARIANCE = 0.5  # Of the prior on a log strength. More lets few masks mislead it.


_MAX_PROXY_PAIRS = 2_000  # The proxy's cost grows with the cube of this.
_MAX_PROXY_FEATURES = 40  # With more, a sample is too thin for the proxy to learn from.
_MIN_POOL_PAIRS = 2_000  # More candidates give better masks, and each pick takes longer.


@dataclass(frozen=True, kw_only=True)
class Shapley(ScaleOnlyMethod):
    """Shapley values: what each feature adds, on average over every order of adding them.

    The weights add up to the score of the input, less that with every feature left out. They are
    exact where all subsets fit the budget, and otherwise have standard errors.

    Args:
        scale: "log-odds", "probability", or "auto" for log-odds where the model has them.

    Raises:
        SettingError: If `scale` is none of those.

    Examples:
        Two words that count only together share their effect equally:

        >>> def praise(texts):
        ...     return [3.0 * ("not" in text and "bad" in text) for text in texts]
        >>> whyso.explain(praise, "not bad today", method=whyso.Shapley()).weights.round(3).tolist()
        [1.5, 1.5, 0.0]
    """

    name: ClassVar[str] = "shapley"

    def cost(self, features: int) -> Cost:
        check_features(features, self.name)
        return Cost(min(4 * features + 20, 2**features), 2**features, default_max_calls(features))

    def estimate(self, game: Game, run: RunContext) -> Estimate:
        """Steer the masks by a proxy where that can learn from all of them, and else sample."""
        cost = self.cost(game.size)
        pairs = min(run.budget.method, cost.complete) // 2
        can_steer = _has_proxy(game) and pairs <= _MAX_PROXY_PAIRS
        kind = SteeredShapleyEstimator if can_steer else KernelShapEstimator
        return run_estimator(kind(game, cost, run.rng), game, run)


def _has_proxy(game: Game) -> bool:
    """Tell whether a proxy can learn enough of this game to be of use."""
    return game.size <= _MAX_PROXY_FEATURES and not game.noise


class KernelShapEstimator(SamplerEstimator):
    """KernelSHAP (Lundberg and Lee 2017) on random masks, or the definition on all masks.

    Where the game has a proxy, the regression only corrects what that leaves over.
    """

    def __init__(self, game: Game, cost: Cost, rng: np.random.Generator) -> None:
        sizes = np.arange(game.size + 1)
        # Between the Shapley kernel, which favours the extremes, and every size alike.
        self._mass, self._rng = np.maximum(sizes * sizes[::-1], 1) ** -0.5, rng
        sampler, schedule = PairSampler(self._mass, rng), Schedule.until_stable(cost, game.size)
        super().__init__(game, sampler, schedule, required=cost.least // 2, paired=True)

    def estimate(self, stopped: StopReason) -> Estimate:
        if self.is_complete:
            values = _exact_values(self.game)
            return self._with_exact_sum(values, np.zeros_like(values), "complete")
        masks, odd = self.sample.masks, self._odd_part(self.sample.masks)
        if not _has_proxy(self.game):
            fit = self._regress(odd)
            return self._with_exact_sum(fit.coefficients, fit.stderr, stopped)
        rows = np.r_[0, 1 + self._rng.permutation(len(masks) - 1)[: _MAX_PROXY_PAIRS - 1]]
        proxy = self._fit_proxy(masks[rows])
        residuals = odd - proxy.predict(masks)
        # It fits its own rows exactly, so their held-out residuals stand in for undrawn masks.
        residuals[rows[1:]] = proxy.process.held_out_residuals()[1:]
        # Those are correlated, which the sandwich estimator cannot see. The proxy's own error can,
        # and it shrinks with the further rows as a sample's would.
        pairs = 2.0 ** (self.game.size - 1)
        shrinkage = np.sqrt((pairs / len(masks) - 1) / (pairs / len(rows) - 1))
        stderr = np.maximum(self._regress(residuals).stderr, shrinkage * proxy.stderr())
        residuals[rows] *= 1 - self.sample.inclusion[rows, None]
        values = proxy.shapley_values() + self._regress(residuals).coefficients
        return self._with_exact_sum(values, stderr, stopped)

    def _regress(self, odd: Floats) -> LinearFit:
        masks = self.sample.masks
        kept = masks.mean(axis=1, keepdims=True)
        centred, values = masks - kept + 0.5, odd - odd[0] * (2 * kept - 1)
        weights = self.sample.weights * self._mass[masks.sum(axis=1)]
        inclusion = np.zeros(len(masks)) if self.game.noise else self.sample.inclusion.copy()
        # Centred masks say nothing of the weights' sum, so the untouched input alone fixes that.
        centred[0], values[0], inclusion[0] = 1, odd[0], 1
        weights[0] = weights.sum() / self.game.size
        return fit_linear(centred, values, weights, inclusion, odd=True)

    def _odd_part(self, masks: Masks) -> Floats:
        """Return half the difference between each mask's values and its opposite's."""
        game = self.game
        own, opposite = np.split(game.values(game(np.concatenate([masks, ~masks]))), 2)
        return np.asarray(own - opposite)[:, game.targets] / 2

    def _fit_proxy(self, masks: Masks) -> "ShapleyProxy":
        return ShapleyProxy(masks, self._odd_part(masks), self.game.targets.index(self.game.target))

    def _with_exact_sum(self, values: Floats, stderr: Floats, stopped: StopReason) -> Estimate:
        """Return the estimate, with the values shifted so that they add up as they must."""
        game = self.game
        ends = game(np.array([[False] * game.size, [True] * game.size]))
        empty, whole = game.values(ends)[:, game.targets]
        values = values + (whole - empty - values.sum(axis=1))[:, None] / game.size
        tolerance = 1e-9 * np.abs(values).max()
        values, stderr = zero_small(values, tolerance), zero_small(stderr, tolerance)
        return Estimate(game.scale, game.targets, values, stderr, stopped, intercepts=empty)


class SteeredShapleyEstimator(KernelShapEstimator):
    """The posterior of a proxy, which picks half of the masks. An enumeration is not steered."""

    def __init__(self, game: Game, cost: Cost, rng: np.random.Generator) -> None:
        super().__init__(game, cost, rng)
        self._chosen: dict[bytes, Masks] = {}
        self._is_steering = True

    def propose(self, total: int) -> Iterator[Proposal]:
        """Yield half the masks at random, and then those that their proxy would learn most from."""
        self._is_steering = total < self.schedule.complete
        if not self._is_steering:
            yield from super().propose(total)
            return
        chosen, pairs = self._chosen, total // 2
        for mask in self.sampler.grow(pairs).masks:
            if len(chosen) < pairs:
                chosen.setdefault(mask_keys(mask[None])[0], mask)
        yield Proposal(np.array([*chosen.values()]), self._required, paired=True)
        if self.is_cut_short:
            return
        pool = PairSampler(self._mass, self._rng).grow(2 * max(_MIN_POOL_PAIRS, 2 * pairs)).masks
        pool = pool[[key not in chosen for key in mask_keys(pool)]]
        count = min(pairs - len(chosen), len(pool))
        picked = pool[self._fit_proxy(self._masks).most_informative(pool, count)]
        chosen.update(zip(mask_keys(picked), picked, strict=True))
        yield Proposal(np.array([*chosen.values()]), self._required, paired=True)

    def update(self, proposal: Proposal, scored: Masks) -> None:
        if self._is_steering:
            self._masks, self.is_cut_short = proposal.masks[scored], not scored.all()
        else:
            super().update(proposal, scored)

    def estimate(self, stopped: StopReason) -> Estimate:
        if not self._is_steering:
            return super().estimate(stopped)
        proxy = self._fit_proxy(self._masks)
        # Steering leaves out the masks whose errors cancel under the proxy. A game that is rougher
        # than the proxy errs on each by itself, which is the larger error once few are left.
        roughness = np.mean(proxy.process.held_out_residuals() ** 2, axis=0)[:, None]
        stderr = np.maximum(proxy.stderr(), np.sqrt(roughness * _unscored_weight(self._masks)))
        return self._with_exact_sum(proxy.shapley_values(), stderr, stopped)


def _exact_values(game: Game) -> Floats:
    masks = every_mask(game.size)
    values = game.values(game(masks))[:, game.targets]
    by_size = 1 / (game.size * special.comb(game.size - 1, np.arange(game.size)))
    return np.array(
        [by_size[masks[~kept].sum(axis=1)] @ (values[kept] - values[~kept]) for kept in masks.T]
    ).T


def _unscored_weight(masks: Masks) -> float:
    """Return the sum of squares of the weights that unscored pairs have in a Shapley value."""
    size = masks.shape[1]
    kept = np.arange(1, size)
    inside, outside = special.comb(size - 1, kept - 1), special.comb(size - 1, kept)
    unscored = inside - np.bincount(masks.sum(axis=1), minlength=size)[1:size]
    return float(unscored @ (kept / inside**2 + (size - kept) / outside**2) * 4 / size**3)


@dataclass(frozen=True)
class OddKernel(TunableKernel):
    """The kernel sinh(Σ gᵢ sᵢ s′ᵢ), scaled to a variance of 1, plus a linear part.

    With masks as signs s, it is a sum over all products of an odd number of features, in which
    feature i takes part with the strength tanh(gᵢ).
    """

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
