"""LIME for a sentence: calls go where a proxy of the model is least sure.

A large pool of masks stands for the neighbourhood. The surrogate is fitted to the pool, with the
model's answers where it was asked and the proxy's elsewhere. What the proxy misses on the answers
that it was not shown corrects that fit, and gives its errors.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from whyso.core.game import Game
from whyso.core.types import Floats, Indices, Masks
from whyso.methods.base import Estimate, StopReason
from whyso.methods.lime.plain import distinct_values, estimate_of, plain_estimate
from whyso.methods.lime.proxy import Kernel, Proxy, described
from whyso.methods.sampling import Sample, Sampler
from whyso.methods.scoring import Scorer
from whyso.surrogates.logistic import Link, design_of, fit_linked, is_exact

MOST_FEATURES = 40  # With more, a sample is too thin for the proxy to learn from.
FEWEST_CALLS = 100
USUAL_CALLS = 700  # As steady as lime's 5,000, on sentences of 15 to 30 words.
MOST_CALLS = 8_000  # With more, plain sampling is precise enough.
_POOL = 16_384
_POOL_PER_CALL = 8
_PROXY_ROWS = 1_500  # Its cost grows with the cube of this.
_LABELS = 5
_CURIOSITY = 0.1  # Every mask keeps a chance, however sure the proxy is of it.
_CORRECTION = 0.5  # All of it would remove the proxy's bias, but add more noise than that.


@dataclass(frozen=True)
class _Guess:
    """For one label: the linked value of each mask in the pool, and how far off that may be."""

    mean: Floats
    spread: Floats
    misses: Floats  # On the masks that were run, each predicted without it.


class Steered:
    def __init__(
        self,
        game: Game,
        mass: Floats,
        link_for: Callable[[Game], Link],
        scorer: Scorer,
        rng: np.random.Generator,
        *,
        least: int,
        most: int,
    ) -> None:
        self._game, self._link_for, self._scorer = game, link_for, scorer
        self._rng, self._least = rng, least
        # Short masks weigh little, but cost little too, and rare changes of mind lie among them.
        tilt = np.sqrt(mass)
        tilt[-1] = mass[-1]
        pool = Sampler(tilt, rng).grow(max(_POOL, _POOL_PER_CALL * most))
        sizes = pool.masks.sum(axis=1)
        weights = pool.weights * mass[sizes] / tilt[sizes]
        self._pool = Sample(pool.masks, weights / weights.sum(), pool.chance, pool.weights)
        self._costs = sizes + 2.0
        self._points, self._design = described(pool.masks), design_of(pool.masks)
        self._run: Indices = np.zeros(1, dtype=np.intp)  # The pool's first mask is the input.
        self._chance = (np.arange(len(sizes)) == 0).astype(float)  # Of having been run by now.
        self._kernel: Kernel | None = None
        self._tuned_at = 0
        self._guessed: tuple[Floats, Floats, Floats] | None = None

    @property
    def sample(self) -> Sample:
        """The masks that were run, weighted so that they stand for the neighbourhood."""
        run, pool = self._run, self._pool
        weights = pool.weights[run] / self._chance[run]
        return Sample(pool.masks[run], weights, pool.chance[run] * self._chance[run], weights)

    def draw(self, total: int) -> Callable[[StopReason], Estimate]:
        while len(self._run) < total and not self._scorer.cut:
            first = min(total, max(self._least, min(total // 2, 250)))
            goal = first if len(self._run) == 1 else min(total, 2 * len(self._run))
            goal = total if total - goal < goal / 4 else goal
            self._add(goal - len(self._run))
        return self.estimate

    def _add(self, count: int) -> None:
        pool, run = self._pool, self._run
        worth = pool.emphasis
        values, row = distinct_values(self._game, self._game(pool.masks[run]))
        if len(run) > 1 and not self._is_additive(values[:, [row]]):
            spread = self._guess(values, row, row, self._link_for(self._game)).spread
            doubt = spread + _CURIOSITY * pool.weights @ spread + 1e-300
            # Neyman's allocation: by weight and doubt, over the root of the cost.
            worth = pool.weights * doubt / np.sqrt(self._costs)
        free = np.ones(len(worth), dtype=bool)
        free[run] = False
        chance = _chances(worth, free, count)
        # Pareto sampling: exactly so many, each with very nearly its chance.
        luck = self._rng.random(len(worth))
        keys = luck * (1 - chance) / np.maximum((1 - luck) * chance, 1e-300)
        drawn = np.argsort(np.where(free, keys, np.inf), kind="stable")[:count]
        scored = self._scorer(pool.masks[drawn], self._least - len(run))
        self._chance = 1 - (1 - self._chance) * (1 - chance * scored.mean())
        self._run = np.r_[run, drawn[scored]]

    def _is_additive(self, values: Floats) -> bool:
        design = self._design[self._run]
        return is_exact(values, design @ np.linalg.lstsq(design, values)[0])

    def _guess(self, values: Floats, column: int, focus: int, link: Link) -> _Guess:
        if self._guessed is None or not np.array_equal(self._guessed[0], values):
            self._guessed = values, *self._predicted(values, focus)
        predicted, held_out = (each[:, column] for each in self._guessed[1:])
        # The proxy's misses on masks that it rated alike tell what a rating may turn out to be.
        grid = np.linspace(predicted.min(), predicted.max(), 40)
        alike = np.exp(-0.5 * ((grid[:, None] - held_out) / (0.3 * held_out.std() or 1)) ** 2)
        alike = (alike + 1e-3) / (alike + 1e-3).sum(axis=1, keepdims=True)
        outcomes = link(grid[:, None] + values[:, column] - held_out)
        mean = (alike * outcomes).sum(axis=1)
        spread = np.sqrt((alike * (outcomes - mean[:, None]) ** 2).sum(axis=1))

        def expected(ratings: Floats) -> Floats:
            return np.asarray(link(ratings) + np.interp(ratings, grid, mean - link(grid)))

        misses = link(values[:, column]) - expected(held_out)
        return _Guess(expected(predicted), np.interp(predicted, grid, spread), misses)

    def _predicted(self, values: Floats, focus: int) -> tuple[Floats, Floats]:
        """For the pool, and for each mask that was run, without it."""
        run = self._run
        shown = np.linspace(0, len(run) - 1, min(len(run), _PROXY_ROWS)).astype(np.intp)
        masks = self._pool.masks[run[shown]]
        if self._kernel is None or len(run) >= 1.9 * self._tuned_at:
            self._kernel = Kernel.tuned(masks, values[shown, focus], self._kernel)
            self._tuned_at = len(run)
        proxy = Proxy(self._kernel, masks, values[shown])
        predicted = proxy.predict(self._points)
        held_out = predicted[run]
        held_out[shown] = proxy.held_out
        return predicted, held_out

    def estimate(self, stopped: StopReason) -> Estimate:
        game, sample = self._game.on_scale(self._game.scale), self.sample
        link = self._link_for(game)
        values, row = distinct_values(game, game(sample.masks))
        if self._is_additive(values):
            return plain_estimate(game, sample, link, stopped)
        fit = fit_linked(link, sample.masks, values, sample.weights, sample.chance)
        levels, weights, stderr = fit.intercepts, fit.coefficients, fit.stderr
        leading = np.argsort(-values[0], kind="stable")[:_LABELS].tolist()
        shares = {}
        # The other labels keep the fit to the sample alone.
        for column in {*leading, row}:
            start = np.r_[levels[column] + weights[column].sum() / 2, weights[column]]
            found, stderr[column], shares[column] = self._fit(values, column, row, link, start)
            levels[column], weights[column] = found[0] - found[1:].sum() / 2, found[1:]
        return estimate_of(game, weights, stderr, stopped, levels=levels, fit=shares[row])

    def _fit(
        self, values: Floats, column: int, focus: int, link: Link, start: Floats
    ) -> tuple[Floats, Floats, float]:
        """One label's coefficients, their errors, and the share of its variation that they tell."""
        pool, run, design = self._pool, self._run, self._design
        if self._is_additive(values[:, [column]]):
            return start, np.zeros(len(start) - 1), 1.0
        guess, others = self._guess(values, column, focus, link), 1 / self._chance[run] - 1
        known = link(values[:, column])
        linked = guess.mean.copy()
        linked[run] = known + _CORRECTION * others * guess.misses
        found = link.solve(design, linked, pool.weights, start)
        fitted = design @ found

        # The misses that were seen speak for the masks like them; the spread, for rare ones.
        seen = np.zeros(len(linked))
        seen[run] = guess.misses**2 * others * (others + 1)
        foreseen = guess.spread**2 * (1 / np.maximum(self._chance, 1e-9) - 1)
        linked[run] = known
        off = (linked - link(fitted)) ** 2
        variance = (seen + foreseen) / 2 + (1 - pool.chance) * (off + guess.spread**2)
        pull = design @ np.linalg.pinv(link.curvature(design, fitted, pool.weights))[:, 1:]
        stderr = np.sqrt(pool.weights**2 * variance @ pull**2)

        unknown = guess.spread**2
        unknown[run] = 0
        spread = pool.weights @ ((linked - pool.weights @ linked) ** 2 + unknown)
        # A fit to its own sample flatters itself, by as much as its errors move its predictions.
        flattery = link.slope(fitted) ** 2 * (stderr @ stderr) / 2
        return found, stderr, 1 - float(pool.weights @ (off + unknown + flattery) / spread)


def _chances(worth: Floats, free: Masks, count: int) -> Floats:
    """In proportion to worth, at most 1, and adding up to `count` over the free masks."""
    ordered = np.sort(worth[free])[::-1]
    rates = (count - np.arange(count)) / np.cumsum(ordered[::-1])[::-1][:count]
    fitting = np.flatnonzero(rates * ordered[:count] <= 1)
    return np.asarray(np.minimum(1, worth * rates[fitting[0] if len(fitting) else -1]))
