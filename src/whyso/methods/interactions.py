"""Which features act together: Banzhaf values, and the Banzhaf interaction of each pair."""

from collections.abc import Callable
from dataclasses import dataclass, replace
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
from whyso.methods.base import Cost, Estimate, Lead, StopReason
from whyso.methods.pairs import beyond_chance, likely_pairs
from whyso.methods.rounds import check_features, default_max_calls, in_rounds
from whyso.methods.sampling import every_mask
from whyso.methods.scoring import Scorer
from whyso.methods.stability import expected_agreement
from whyso.surrogates.linear import LinearFit, fit_linear
from whyso.surrogates.losses import SQUARED

_MOST_AT_ONCE = 1_500  # More pairs than this are never all fitted.
_SCREENED = 20
_FAINTEST = 0.02  # As a share of the largest effect.


@dataclass(frozen=True, kw_only=True)
class Interactions:
    """A pair's weight is what its two features add together, less what each adds without the other.

    It is the mean over all subsets of the other features, and so is a single feature's weight.

    Args:
        pairs: The most pairs to report.
        scale: "log-odds", "probability" or "auto".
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
        cost = self.cost(game.size)
        halves, scorer = _Halves(game.size, run.rng), Scorer(game, run)

        def draw(total: int) -> Callable[[StopReason], Estimate]:
            complete = total >= cost.complete
            masks = every_mask(game.size) if complete else halves.grow((total - 1) // 2)
            one_each = masks[masks[:, -1]] if complete else masks
            scored = scorer(one_each, (cost.least - 1) // 2, paired=True)
            masks = one_each[scored] if scorer.cut else masks
            return lambda stop: self._fit(
                game, masks, "complete" if complete and not scorer.cut else stop
            )

        return in_rounds(run, cost, scorer, game.size, draw)

    def _fit(self, game: Game, masks: Masks, stopped: StopReason) -> Estimate:
        """Half the difference of opposite masks holds no pairs; half their sum holds no singles."""
        targets = game.targets
        own, opposite = (game.values(game(each))[:, targets] for each in (masks, ~masks))
        row = targets.index(game.target)
        share = 1.0 if stopped == "complete" else len(masks) * 0.5 ** (game.size - 1)
        chance = np.full(len(masks), 0.0 if game.noise else share)
        singles = fit_linear(masks, (own - opposite) / 2, np.ones(len(masks)), chance, odd=True)
        sums = (own + opposite)[:, [row]] / 2
        pairs, joint = _find_pairs(masks, sums, chance)

        weights, errors = 2 * joint.coefficients[0], 2 * joint.stderr[0]
        largest = max(np.abs(weights).max(initial=0), np.abs(singles.coefficients[row]).max())
        floor = max(_FAINTEST * largest, 10 * game.resolution)
        sure = np.abs(weights) > np.maximum(beyond_chance(game.size) * errors, floor)
        shown = [at for at in np.argsort(-np.abs(weights), kind="stable") if sure[at]][: self.pairs]
        found = tuple(
            Pair(int(pairs[at, 0]), int(pairs[at, 1]), float(weights[at]), float(errors[at]))
            for at in shown
        )

        # The fit is that of what is reported, not of every pair that was fitted.
        even = _fit_pairs(masks, pairs[shown], sums, chance).held_out[:, 0]
        odd = singles.held_out[:, row]
        values = np.concatenate([own[:, row], opposite[:, row]])
        fit = SQUARED.explained(
            values, np.concatenate([even + odd, even - odd]), np.ones(len(values))
        )
        estimate = Estimate(
            game.scale,
            targets,
            singles.coefficients,
            singles.stderr,
            stopped,
            fit=fit,
            pairs=found,
        )
        return _led_by_pairs(estimate, game.target)


class _Halves:
    """Masks that keep each feature half of the time. None is another, or another's opposite."""

    def __init__(self, features: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._masks: dict[bytes, Masks] = {}
        self._features = features

    def grow(self, total: int) -> Masks:
        while wanted := total - len(self._masks):
            drawn = self._rng.random((wanted, self._features)) < 0.5
            for key, mask in zip(mask_keys(drawn == drawn[:, :1]), drawn, strict=True):
                self._masks.setdefault(key, mask)
        return np.array([*self._masks.values()])


def _find_pairs(masks: Masks, sums: Floats, chance: Floats) -> tuple[Indices, LinearFit]:
    """Every pair where the sample can carry them; else those that stand out, a few at a time."""
    rows, features = masks.shape
    count = comb(features, 2)
    if chance[0] == 1 or count <= min(rows // 2, _MOST_AT_ONCE):
        pairs = np.column_stack(np.triu_indices(features, 1))
        return pairs, _fit_pairs(masks, pairs, sums, chance)
    pairs = np.empty((0, 2), dtype=np.intp)
    fit, step = _fit_pairs(masks, pairs, sums, chance), min(_SCREENED, max(1, rows // 30))
    while len(pairs) + step <= min(rows // 4, _MOST_AT_ONCE):
        residuals = (sums - fit.held_out)[:, 0]
        fresh = likely_pairs(np.where(masks, 1.0, -1.0), residuals, step)
        # Each is judged alone: fitted together, pairs that were picked for their luck share it.
        terms = np.where(_alike(masks, fresh), 1, -1) * residuals[:, None]
        bar = stats.t.isf(stats.norm.sf(beyond_chance(features)), rows - len(pairs) - 2)
        sure = np.abs(terms.mean(axis=0)) > bar * terms.std(axis=0, ddof=1) / np.sqrt(rows)
        grown = np.unique(np.concatenate([pairs, fresh[sure]]), axis=0)
        if len(grown) == len(pairs) or np.abs(residuals).max() < 1e-9 * np.abs(sums).max():
            break
        pairs, fit = grown, _fit_pairs(masks, grown, sums, chance)
    return pairs, fit


def _alike(masks: Masks, pairs: Indices) -> Masks:
    return np.asarray(masks[:, pairs[:, 0]] == masks[:, pairs[:, 1]])


def _fit_pairs(masks: Masks, pairs: Indices, sums: Floats, chance: Floats) -> LinearFit:
    return fit_linear(_alike(masks, pairs), sums, np.ones(len(masks)), chance)


def _led_by_pairs(estimate: Estimate, target: int) -> Estimate:
    """The checks must count the pairs too: two words can matter greatly, and have no weight."""
    if not estimate.pairs:
        return estimate
    weights, stderr = estimate.row(target)
    assert stderr is not None
    # Half of a pair's weight is on the scale of a single feature's.
    joint, errors = np.array([(pair.weight, pair.stderr) for pair in estimate.pairs]).T / 2
    steady = expected_agreement(np.append(weights, joint), np.append(stderr, errors))
    if np.abs(joint).max() < 2 * np.abs(weights).max():
        return replace(estimate, agreement=steady)
    return replace(
        estimate, agreement=steady, lead=Lead((estimate.pairs[0].first,), 1 if joint[0] > 0 else -1)
    )
