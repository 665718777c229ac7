"""A weight for every feature and label, fitted to a sample as it stands."""

import numpy as np

from whyso.core.objective import Objective
from whyso.core.types import Floats, Scores
from whyso.glassbox.logistic import Link, fit_linked
from whyso.glassbox.losses import SQUARED
from whyso.methods.base import Estimate, Stop
from whyso.methods.sampling import Sample


def plain_estimate(objective: Objective, sample: Sample, link: Link, stopped: Stop) -> Estimate:
    values, row = distinct_values(objective, objective.game(sample.masks))
    fit = fit_linked(link, sample.masks, values, sample.weights, sample.chance)
    share = SQUARED.explained(link(values[:, row]), link(fit.held_out[:, row]), sample.emphasis)
    return estimate_of(
        objective, fit.coefficients, fit.stderr, stopped, levels=fit.intercepts, fit=share
    )


def distinct_values(objective: Objective, scores: Scores) -> tuple[Floats, int]:
    """A column for each label that needs a fit of its own, and the target's place among them."""
    values = objective.values(scores)
    if _is_mirrored(objective):
        return values[:, [objective.target]], 0
    return values[:, objective.targets], objective.targets.index(objective.target)


def estimate_of(
    objective: Objective,
    weights: Floats,
    stderr: Floats,
    stopped: Stop,
    *,
    levels: Floats,
    fit: float,
) -> Estimate:
    """From a row for each column of `distinct_values`."""
    if _is_mirrored(objective):
        signs = np.where(np.arange(2) == objective.target, 1.0, -1.0)
        weights, stderr, levels = signs[:, None] * weights, stderr[[0, 0]], signs * levels
    return Estimate(
        objective.scale, objective.targets, weights, stderr, stopped, intercepts=levels, fit=fit
    )


def _is_mirrored(objective: Objective) -> bool:
    """Of two labels that exclude each other, one's log-odds are minus the other's."""
    answers = objective.game.runner.answers
    two = len(answers.labels) == 2 and answers.task == "single-label"
    return two and objective.versus is None and objective.scale == "log-odds"
