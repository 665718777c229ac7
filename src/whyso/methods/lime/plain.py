"""A weight for every feature and label, fitted to a sample as it stands."""

import numpy as np

from whyso.core.game import Game
from whyso.core.types import Floats, Scores
from whyso.methods.base import Estimate, StopReason
from whyso.methods.sampling import Sample
from whyso.surrogates.logistic import Link, fit_linked
from whyso.surrogates.losses import SQUARED


def plain_estimate(game: Game, sample: Sample, link: Link, stopped: StopReason) -> Estimate:
    values, row = distinct_values(game, game(sample.masks))
    fit = fit_linked(link, sample.masks, values, sample.weights, sample.chance)
    share = SQUARED.explained(link(values[:, row]), link(fit.held_out[:, row]), sample.emphasis)
    return estimate_of(
        game, fit.coefficients, fit.stderr, stopped, levels=fit.intercepts, fit=share
    )


def distinct_values(game: Game, scores: Scores) -> tuple[Floats, int]:
    """A column for each label that needs a fit of its own, and the target's place among them."""
    values = game.values(scores)
    if _is_mirrored(game):
        return values[:, [game.target]], 0
    return values[:, game.targets], game.targets.index(game.target)


def estimate_of(
    game: Game,
    weights: Floats,
    stderr: Floats,
    stopped: StopReason,
    *,
    levels: Floats,
    fit: float,
) -> Estimate:
    """From a row for each column of `distinct_values`."""
    if _is_mirrored(game):
        signs = np.where(np.arange(2) == game.target, 1.0, -1.0)
        weights, stderr, levels = signs[:, None] * weights, stderr[[0, 0]], signs * levels
    return Estimate(game.scale, game.targets, weights, stderr, stopped, intercepts=levels, fit=fit)


def _is_mirrored(game: Game) -> bool:
    """Of two labels that exclude each other, one's log-odds are minus the other's."""
    two = len(game.labels) == 2 and game.task == "single-label"
    return two and game.versus is None and game.scale == "log-odds"
