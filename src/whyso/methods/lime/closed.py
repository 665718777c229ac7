"""LIME for a linear pipeline, whose coefficients tell each feature's effect in any edit.

Where masks of one size are alike, a least-squares weight is a weighted mean of those effects
(Ruiz, Valenciano and Zarzuelo 1998). So one edit speaks for every feature, and nothing is fitted.
"""

from collections.abc import Callable

import numpy as np

from whyso.core.game import Game
from whyso.core.types import Floats, Masks, Scores
from whyso.methods.base import Estimate, StopReason
from whyso.methods.lime.plain import distinct_values, estimate_of
from whyso.methods.sampling import Sample
from whyso.surrogates.losses import SQUARED

FIRST_EDITS = 64
MOST_EFFECTS = 20_000_000  # Edits times features times labels.
_CELLS = 1_000_000


def closed_estimate(
    game: Game,
    sample: Sample,
    mass: Floats,
    switched: Callable[[Masks], Scores],
    stopped: StopReason,
) -> Estimate | None:
    """None where a probability is rounded to 0 or 1, since its effects are then lost."""
    game, size = game.on_scale(game.scale), game.size
    masks, weights = sample.masks, sample.weights / sample.weights.sum()
    values, row = distinct_values(game, game(masks))
    effects = np.empty((*masks.shape, values.shape[1]))
    step = max(1, _CELLS // (size * len(game.intact)))
    for start in range(0, len(masks), step):
        some = slice(start, start + step)
        scores = switched(masks[some]).reshape(-1, len(game.intact))
        if game.scale == "log-odds" and not scores.all():
            return None
        others = distinct_values(game, scores)[0].reshape(-1, *effects.shape[1:])
        effects[some] = (values[some, None] - others) * np.where(masks[some], 1, -1)[..., None]

    kept, sizes = masks.sum(axis=1), np.arange(size + 1)
    usual = effects.mean(axis=1)
    # The weights' mean is the slope along the number kept, which weighs the sizes otherwise.
    beyond = np.cumsum((mass * (mass @ sizes / mass.sum() - sizes))[:-1])
    steps = (sizes * np.r_[0, beyond] + (size - sizes) * np.r_[beyond, 0])[kept] / mass[kept]
    level, level_error = _mean(usual, weights * steps)
    apart, error = _mean(effects - usual[:, None], weights * kept * (size - kept))
    found, stderr = (apart + level).T, np.hypot(error, level_error).T
    dust = 1e-9 * np.abs(found).max(axis=1, keepdims=True)
    found, stderr = (np.where(np.abs(each) > dust, each, 0.0) for each in (found, stderr))

    rest = values - masks @ found.T
    levels = weights @ rest
    fit = SQUARED.explained(values[:, row], (values - rest + levels)[:, row], sample.emphasis)
    # The weights come from these very edits, which flatters them by as much as their errors tell.
    fit -= stderr[row] @ stderr[row] / 2 / (values[:, row].var() or np.inf)
    return estimate_of(game, found, stderr, stopped, levels=levels, fit=fit)


def _mean(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """And its standard error."""
    weights = weights / weights.sum()
    mean = np.tensordot(weights, rows, 1)
    terms = ((rows - mean).T * weights).T
    return mean, np.sqrt((terms**2).sum(axis=0))
