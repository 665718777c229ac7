"""The estimator "closed-form", for a linear pipeline whose coefficients give any edit's scores.

Where masks of one size are alike, a least-squares weight is a weighted mean of the feature's
effects (Ruiz, Valenciano and Zarzuelo 1998). So one edit tells of every feature, with no fit.
"""

from dataclasses import replace

import numpy as np

from whyso.core.game import Game
from whyso.core.types import Floats, Masks
from whyso.methods.base import Estimate, StopReason
from whyso.methods.lime.linear.problem import LinearProblem, label_values, linear_estimate
from whyso.methods.rounds import Proposal, SamplerEstimator, Schedule
from whyso.surrogates.linear import zero_small
from whyso.surrogates.losses import SQUARED

FIRST_EDITS = 64  # Mostly enough for stable weights. Fewer would give rough errors.
_GROWTH = 4  # Each round averages all effects anew, so there are few rounds.
# These two bound the memory. They count edits times features times labels.
_MAX_EFFECTS = 20_000_000
_EFFECTS_AT_ONCE = 1_000_000


class NoClosedForm(Exception):
    """The model gives no effects, or rounds a probability to 0 or 1 so that they are lost."""


class ClosedFormEstimator(SamplerEstimator):
    """Averages each feature's effect over a few edits. `update` raises `NoClosedForm`."""

    name = "closed-form"

    def __init__(self, problem: LinearProblem) -> None:
        game = problem.game
        schedule = Schedule(
            least=FIRST_EDITS,
            first_tested=FIRST_EDITS,
            cap=max(FIRST_EDITS, _MAX_EFFECTS // game.size // len(game.intact)),
            growth=_GROWTH,
            is_incremental=True,
        )
        super().__init__(game, problem.sampler, schedule, required=schedule.cap)
        self._mass = problem.proximity.mass(game.size)
        # Those of the masks so far, which each round begins with.
        self._values: Floats = np.empty(0)
        self._effects: Floats = np.empty(0)

    def update(self, proposal: Proposal, scored: Masks) -> None:
        """Compute the weights at once, since that is what takes the time that the loop measures."""
        game, masks = self.game.on_scale(self.game.scale), self.sample.masks
        weights = self.sample.weights / self.sample.weights.sum()
        values, target = label_values(game, game(masks))
        known = len(self._values)
        # A later score can change the scale.
        if known and np.array_equal(values[:known], self._values):
            added = _effects(game, masks[known:], values[known:])
            self._effects = np.concatenate([self._effects, added], axis=2)
        else:
            self._effects = _effects(game, masks, values)
        self._values = values
        found, stderr = _average(self._effects, masks, weights, self._mass)
        slopes = masks @ found.T
        intercepts = weights @ (values - slopes)
        predicted = (slopes + intercepts)[:, target]
        fit = SQUARED.explained(values[:, target], predicted, self.sample.check_weights)
        # The weights come from these very edits, which flatters the fit by as much as their errors.
        fit -= stderr[target] @ stderr[target] / 2 / (values[:, target].var() or np.inf)
        self._estimate = linear_estimate(game, intercepts, found, stderr, fit, "budget")

    def estimate(self, stopped: StopReason) -> Estimate:
        """Return the weights of the latest round."""
        return replace(self._estimate, stopped=stopped)


def _effects(game: Game, masks: Masks, values: Floats) -> Floats:
    """Return what keeping each feature adds to each mask's values: (labels, features, masks)."""
    if not (switched := game.switched_scores):
        raise NoClosedForm
    effects = np.empty((values.shape[1], game.size, len(masks)))
    step = max(1, _EFFECTS_AT_ONCE // (game.size * len(game.intact)))
    for start in range(0, len(masks), step):
        rows = slice(start, start + step)
        scores = switched(masks[rows]).T.reshape(len(game.intact), -1).T
        if game.scale == "log-odds" and not scores.all():
            raise NoClosedForm
        others = label_values(game, scores)[0].T.reshape(*effects.shape[:2], -1)
        np.subtract(values[rows].T[:, None], others, out=effects[..., rows])
    effects *= 2 * np.ascontiguousarray(masks.T, np.int8) - 1
    return effects


def _average(effects: Floats, masks: Masks, weights: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Return the least-squares weights and their errors, each as (labels, features)."""
    size, kept = masks.shape[1], masks.sum(axis=1)
    sizes, mean_effects = np.arange(size + 1), effects.mean(axis=1)
    # The weights' mean is the slope along the number kept, which weighs the sizes otherwise.
    tails = np.zeros(size + 2)
    tails[1:-1] = (mass * (mass @ sizes / mass.sum() - sizes))[:-1].cumsum()
    factors = (kept * tails[kept] + (size - kept) * tails[kept + 1]) / mass[kept]
    level, level_error = _mean_and_error(mean_effects, weights * factors)
    offsets, error = _mean_and_error(
        effects - mean_effects[:, None], weights * kept * (size - kept)
    )
    found, stderr = offsets + level[:, None], np.hypot(error, level_error[:, None])
    tolerance = 1e-9 * np.abs(found).max(axis=1, keepdims=True)
    return zero_small(found, tolerance), zero_small(stderr, tolerance)


def _mean_and_error(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weighted mean along the last axis, and its standard error."""
    weights = weights / weights.sum()
    mean = values @ weights
    squares = values - mean[..., None]
    squares *= squares
    return mean, np.sqrt(squares @ weights**2)
