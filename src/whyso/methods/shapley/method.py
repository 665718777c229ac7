"""How the score is shared out among the features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from scipy import special

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.masks import mask_keys
from whyso.core.records import Value
from whyso.core.scales import check_scale
from whyso.core.types import Floats, Masks
from whyso.methods.base import Cost, Estimate, StopReason
from whyso.methods.rounds import check_features, default_max_calls, in_rounds
from whyso.methods.sampling import PairSampler, Sample, every_mask
from whyso.methods.scoring import Scorer
from whyso.methods.shapley.proxy import Kernel, Proxy
from whyso.methods.stability import is_settled
from whyso.surrogates.linear import LinearFit, fit_linear

_PROXY_FEATURES = 40  # With more, a sample is too thin for the proxy to learn from.
_PROXY_PAIRS = 2_000  # Its cost grows with the cube of this.
_POOL = 2_000


@dataclass(frozen=True, kw_only=True)
class Shapley:
    """A feature's weight is what it adds, on average over every order of adding the features.

    The weights add up to the score of the input, less that with every feature left out.
    """

    name: ClassVar[str] = "shapley"
    scale: str = "auto"

    def __post_init__(self) -> None:
        check_scale(self.scale)

    def settings(self) -> dict[str, Value]:
        return {"scale": self.scale}

    def cost(self, features: int) -> Cost:
        check_features(features, self.name)
        return Cost(min(4 * features + 20, 2**features), 2**features, default_max_calls(features))

    def estimate(self, game: Game, run: RunContext) -> Estimate:
        cost = self.cost(game.size)
        scorer = Scorer(game, run)
        shares = _Shares(game, scorer, cost.least // 2, run.rng)
        smooth = game.size <= _PROXY_FEATURES and not game.noise
        steered = smooth and min(run.budget.method, cost.complete) <= 2 * _PROXY_PAIRS + 1

        def draw(total: int) -> Callable[[StopReason], Estimate]:
            if total >= cost.complete:
                sample = shares.draw(cost.complete // 2)
                if scorer.cut:
                    return partial(shares.by_regression, sample, smooth)
                return lambda _: shares.exact()
            if steered:
                return partial(shares.by_proxy, shares.steer(total // 2))
            return partial(shares.by_regression, shares.draw(total // 2), smooth)

        settled = partial(is_settled, target=game.target)
        return in_rounds(run, cost, scorer, game.size, draw, settled=settled)


class _Shares:
    """Masks are run with their opposites, and the first of any sample is the untouched input."""

    def __init__(self, game: Game, scorer: Scorer, least: int, rng: np.random.Generator) -> None:
        self._scorer, self._least = scorer, least
        self._game, self._rng = game, rng
        sizes = np.arange(self._game.size + 1)
        # Between the Shapley kernel, which favours the extremes, and every size alike.
        self._mass = np.maximum(sizes * sizes[::-1], 1) ** -0.5
        self._steered: dict[bytes, Masks] = {}

    @cached_property
    def _sampler(self) -> PairSampler:
        return PairSampler(self._mass, self._rng)

    def exact(self) -> Estimate:
        size = self._game.size
        masks = every_mask(size)
        values = self._game.values(self._game(masks))[:, self._game.targets]
        by_size = 1 / (size * special.comb(size - 1, np.arange(size)))
        shares = [
            by_size[masks[~kept].sum(axis=1)] @ (values[kept] - values[~kept]) for kept in masks.T
        ]
        return self._estimate(np.array(shares).T, np.zeros((values.shape[1], size)), "complete")

    def draw(self, pairs: int) -> Sample:
        return self._scorer.sample(self._sampler.grow(2 * pairs), self._least, paired=True)

    def steer(self, pairs: int) -> Masks:
        """Half at random, and then those that a proxy of the first half would learn most from."""
        chosen = self._steered
        for mask in self._sampler.grow(2 * (pairs // 2)).masks:
            if len(chosen) < pairs:
                chosen.setdefault(mask_keys(mask[None])[0], mask)
        pool = PairSampler(self._mass, self._rng).grow(2 * max(_POOL, 2 * pairs)).masks
        pool = pool[[key not in chosen for key in mask_keys(pool)]]
        masks = np.array([*chosen.values()])
        if not (scored := self._scorer(masks, self._least, paired=True)).all():
            return np.asarray(masks[scored])
        proxy = self._proxy(masks)
        picked = pool[proxy.most_telling(pool, min(pairs - len(chosen), len(pool)))]
        chosen.update(zip(mask_keys(picked), picked, strict=True))
        masks = np.array([*chosen.values()])
        return np.asarray(masks[self._scorer(masks, self._least, paired=True)])

    def by_proxy(self, masks: Masks, stopped: StopReason) -> Estimate:
        proxy = self._proxy(masks)
        # Steering leaves out the masks whose errors cancel under the proxy. A game that is rougher
        # than the proxy misses on each by itself, which is the larger error once few are left.
        rough = np.mean(proxy.misses**2, axis=0)[:, None] * _left_out_weight(masks)
        return self._estimate(proxy.values, np.maximum(proxy.stderr, np.sqrt(rough)), stopped)

    def by_regression(self, sample: Sample, smooth: bool, stopped: StopReason) -> Estimate:
        """KernelSHAP (Lundberg and Lee 2017), on what a proxy leaves over where there is one."""
        masks, odd = sample.masks, self._odd(sample.masks)
        if not smooth:
            fit = self._regress(sample, odd)
            return self._estimate(fit.coefficients, fit.stderr, stopped)
        rows = np.r_[0, 1 + self._rng.permutation(len(masks) - 1)[: _PROXY_PAIRS - 1]]
        proxy = self._proxy(masks[rows])
        rest = odd - proxy.predict(masks)
        # It fits its own rows exactly, so their misses stand in for the masks never drawn.
        rest[rows[1:]] = proxy.misses[1:]
        # Those misses hang together, which the sandwich cannot see. The proxy's own error can, and
        # shrinks with the further rows as a sample's would.
        pairs = 2.0 ** (masks.shape[1] - 1)
        shrunk = np.sqrt((pairs / len(masks) - 1) / (pairs / len(rows) - 1))
        stderr = np.maximum(self._regress(sample, rest).stderr, shrunk * proxy.stderr)
        rest[rows] *= 1 - sample.chance[rows, None]
        return self._estimate(
            proxy.values + self._regress(sample, rest).coefficients, stderr, stopped
        )

    def _regress(self, sample: Sample, odd: Floats) -> LinearFit:
        # Centred masks say nothing of the weights' sum, so the first row alone fixes that.
        masks = sample.masks
        kept = masks.mean(axis=1, keepdims=True)
        centred, rest = masks - kept + 0.5, odd - odd[0] * (2 * kept - 1)
        weights = sample.weights * self._mass[masks.sum(axis=1)]
        chance = sample.chance * (not self._game.noise)
        centred[0], rest[0], weights[0], chance[0] = 1, odd[0], weights.sum() / masks.shape[1], 1
        return fit_linear(centred, rest, weights, chance, odd=True)

    def _odd(self, masks: Masks) -> Floats:
        game = self._game
        own, opposite = np.split(game.values(self._game(np.concatenate([masks, ~masks]))), 2)
        return np.asarray(own - opposite)[:, game.targets] / 2

    def _proxy(self, masks: Masks) -> Proxy:
        values, game = self._odd(masks), self._game
        kernel = Kernel.tuned(masks, values[:, game.targets.index(game.target)])
        return Proxy(kernel, masks, values)

    def _estimate(self, shares: Floats, stderr: Floats, stopped: StopReason) -> Estimate:
        game, size = self._game, self._game.size
        ends = self._game(np.array([[False] * size, [True] * size]))
        empty, whole = game.values(ends)[:, game.targets]
        shares = shares + (whole - empty - shares.sum(axis=1))[:, None] / size
        dust = 1e-9 * np.abs(shares).max()
        shares, stderr = (np.where(np.abs(each) > dust, each, 0.0) for each in (shares, stderr))
        return Estimate(game.scale, game.targets, shares, stderr, stopped, intercepts=empty)


def _left_out_weight(masks: Masks) -> float:
    """The sum of squares of what the pairs that were not run add to a Shapley value, per unit."""
    size = masks.shape[1]
    kept = np.arange(1, size)
    inside, outside = special.comb(size - 1, kept - 1), special.comb(size - 1, kept)
    left = inside - np.bincount(masks.sum(axis=1), minlength=size)[1:size]
    return float(left @ (kept / inside**2 + (size - kept) / outside**2) * 4 / size**3)
