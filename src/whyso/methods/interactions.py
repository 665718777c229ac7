"""Banzhaf values of single features, and the Banzhaf interaction of each pair."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb
from typing import ClassVar

import numpy as np
from scipy import stats

from whyso.core.bodies import Pair
from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.masks import mask_keys
from whyso.core.records import Value
from whyso.core.scales import check_scale
from whyso.core.settings import check_count
from whyso.core.types import Floats, Indices, Masks
from whyso.methods.base import Cost, Estimate, StopReason
from whyso.methods.pairs import pair_diagnostics, screen_pairs
from whyso.methods.rounds import (
    Estimator,
    Proposal,
    Schedule,
    check_features,
    default_max_calls,
    run_estimator,
)
from whyso.methods.sampling import every_mask
from whyso.surrogates.linear import LinearFit, fit_linear
from whyso.surrogates.losses import SQUARED
from whyso.surrogates.pairwise import pair_threshold

_MAX_FITTED_PAIRS = 1_500  # A fit's time grows with the cube of its pairs.
_SCREENED_AT_ONCE = 20  # More take fewer steps, but then strong pairs hide weaker ones.
_MIN_PAIR_SHARE = 0.02  # Of the largest effect. A weaker pair is not worth reading.


@dataclass(frozen=True, kw_only=True)
class Interactions:
    """Banzhaf interactions: the pairs of features that act together, with a weight for each.

    A pair's weight is what its two features add together, less what each adds without the other.
    It is the mean over all subsets of the other features, and so is a single feature's weight.

    Args:
        pairs: The most pairs to report. Only those that stand out from the sampling error are.
        scale: "log-odds", "probability", or "auto" for log-odds where the model has them.

    Raises:
        SettingError: If `pairs` is not a whole number from 1 up, or `scale` is unknown.

    Examples:
        >>> def praise(texts):
        ...     return [3.0 * ("not" in text and "bad" in text) for text in texts]
        >>> why = whyso.explain(praise, "it is not bad", method=whyso.Interactions(pairs=3))
        >>> [(pair.first.text, pair.second.text, round(pair.weight, 2)) for pair in why.pairs]
        [('not', 'bad', 3.0)]
    """

    name: ClassVar[str] = "interactions"

    pairs: int = 10
    scale: str = "auto"

    def __post_init__(self) -> None:
        check_scale(self.scale)
        check_count("pairs", self.pairs, least=1)

    def settings(self) -> dict[str, Value]:
        return {"pairs": int(self.pairs), "scale": self.scale}

    def cost(self, features: int) -> Cost:
        check_features(features, self.name)
        least = min(4 * features + 40, 2**features)
        return Cost(least, 2**features, max(default_max_calls(features), 2 * least))

    def estimate(self, game: Game, run: RunContext) -> Estimate:
        """Fit single features and pairs to uniformly random masks and their opposites."""
        estimator = BanzhafEstimator(game, self.cost(game.size), self.pairs, run.rng)
        return run_estimator(estimator, game, run)


class BanzhafEstimator(Estimator):
    """Regression on pairs of opposite masks that keep each feature half of the time.

    Half the difference of two opposite masks' values holds no pairs, and half their sum holds no
    single features, so the two are fitted apart.
    """

    def __init__(self, game: Game, cost: Cost, max_pairs: int, rng: np.random.Generator) -> None:
        self.schedule = Schedule(least=cost.least, complete=cost.complete)
        self._game, self._max_pairs, self._rng = game, max_pairs, rng
        self._drawn: dict[bytes, Masks] = {}  # A mask and its opposite have one key.

    def propose(self, total: int) -> Iterator[Proposal]:
        """Yield one of each pair of opposite masks: all of them, or distinct random ones."""
        size = self._game.size
        if total >= self.schedule.complete:
            masks = every_mask(size)[2 ** (size - 1) :]
        else:
            while wanted := (total - 1) // 2 - len(self._drawn):
                drawn = self._rng.random((wanted, size)) < 0.5
                for key, mask in zip(mask_keys(drawn == drawn[:, :1]), drawn, strict=True):
                    self._drawn.setdefault(key, mask)
            masks = np.array([*self._drawn.values()])
        yield Proposal(masks, (self.schedule.least - 1) // 2, paired=True)

    def update(self, proposal: Proposal, scored: Masks) -> None:
        self._masks: Masks = proposal.masks[scored]

    def estimate(self, stopped: StopReason) -> Estimate:
        """Fit every label's single features, and the target's pairs."""
        game, masks, targets = self._game, self._masks, self._game.targets
        share = len(masks) * 0.5 ** (game.size - 1)
        if share == 1:
            masks, stopped = every_mask(game.size), "complete"
        inclusion = np.full(len(masks), 0.0 if game.noise else share)
        own, opposite = (game.values(game(each))[:, targets] for each in (masks, ~masks))
        row = targets.index(game.target)
        singles = fit_linear(masks, (own - opposite) / 2, np.ones(len(masks)), inclusion, odd=True)
        sums = (own + opposite)[:, [row]] / 2
        pairs = self._significant_pairs(masks, sums, inclusion, singles.coefficients[row])

        # The fit is that of what is reported, not of every pair that was fitted.
        columns = np.array([(each.first, each.second) for each in pairs], np.intp).reshape(-1, 2)
        even = _fit_pairs(masks, columns, sums, inclusion).held_out[:, 0]
        odd = singles.held_out[:, row]
        values = np.concatenate([own[:, row], opposite[:, row]])
        predicted = np.concatenate([even + odd, even - odd])
        fit = SQUARED.explained(values, predicted, np.ones(len(values)))
        weights, stderr = singles.coefficients, singles.stderr
        diagnostics = pair_diagnostics(weights[row], stderr[row], pairs, fit)
        return Estimate(
            game.scale, targets, weights, stderr, stopped, detail=pairs, diagnostics=diagnostics
        )

    def _significant_pairs(
        self, masks: Masks, sums: Floats, inclusion: Floats, single_weights: Floats
    ) -> tuple[Pair, ...]:
        pairs, fit = _select_pairs(masks, sums, inclusion)
        weights, errors = 2 * fit.coefficients[0], 2 * fit.stderr[0]
        largest = max(np.abs(weights).max(initial=0), np.abs(single_weights).max())
        floor = max(_MIN_PAIR_SHARE * largest, 10 * self._game.resolution)
        significant = np.abs(weights) > np.maximum(pair_threshold(masks.shape[1]) * errors, floor)
        ranked = [at for at in np.argsort(-np.abs(weights), kind="stable") if significant[at]]
        return tuple(
            Pair(int(pairs[at, 0]), int(pairs[at, 1]), float(weights[at]), float(errors[at]))
            for at in ranked[: self._max_pairs]
        )


def _select_pairs(masks: Masks, sums: Floats, inclusion: Floats) -> tuple[Indices, LinearFit]:
    """Fit every pair where the sample is large enough, and else those that screening finds."""
    rows, features = masks.shape
    if inclusion[0] == 1 or comb(features, 2) <= min(rows // 2, _MAX_FITTED_PAIRS):
        pairs = np.column_stack(np.triu_indices(features, 1))
        return pairs, _fit_pairs(masks, pairs, sums, inclusion)
    pairs = np.empty((0, 2), dtype=np.intp)
    fit = _fit_pairs(masks, pairs, sums, inclusion)
    step = min(_SCREENED_AT_ONCE, max(1, rows // 30))
    while len(pairs) + step <= min(rows // 4, _MAX_FITTED_PAIRS):
        residuals = (sums - fit.held_out)[:, 0]
        candidates = screen_pairs(np.where(masks, 1.0, -1.0), residuals, step)
        # Each is judged alone: fitted together, pairs that were picked for their luck share it.
        terms = np.where(_are_equal(masks, candidates), 1, -1) * residuals[:, None]
        threshold = stats.t.isf(stats.norm.sf(pair_threshold(features)), rows - len(pairs) - 2)
        errors = terms.std(axis=0, ddof=1) / np.sqrt(rows)
        significant = candidates[np.abs(terms.mean(axis=0)) > threshold * errors]
        grown = np.unique(np.concatenate([pairs, significant]), axis=0)
        if len(grown) == len(pairs) or np.abs(residuals).max() < 1e-9 * np.abs(sums).max():
            break
        pairs, fit = grown, _fit_pairs(masks, grown, sums, inclusion)
    return pairs, fit


def _are_equal(masks: Masks, pairs: Indices) -> Masks:
    return np.asarray(masks[:, pairs[:, 0]] == masks[:, pairs[:, 1]])


def _fit_pairs(masks: Masks, pairs: Indices, sums: Floats, inclusion: Floats) -> LinearFit:
    return fit_linear(_are_equal(masks, pairs), sums, np.ones(len(masks)), inclusion)
