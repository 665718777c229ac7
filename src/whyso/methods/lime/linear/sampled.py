"""The estimator "sampled": a regression on masks that are drawn by their weight in the fit."""

from dataclasses import replace

from whyso.core.game import Game
from whyso.methods.base import Estimate, StopReason
from whyso.methods.estimator import SamplerEstimator, Schedule
from whyso.methods.lime.linear.excerpts import MIN_EDITS, screened_estimate
from whyso.methods.lime.linear.problem import LinearProblem, label_values, linear_estimate
from whyso.methods.sampling import MaskSample
from whyso.surrogates.logistic import LinkFunction, fit_with_link
from whyso.surrogates.losses import SQUARED


class SampledEstimator(SamplerEstimator):
    """Plain sampling. It suits every problem, and is exact once all masks are scored."""

    name = "sampled"

    def __init__(self, problem: LinearProblem) -> None:
        game, cost = problem.game, problem.cost
        schedule = replace(Schedule.until_stable(cost, game.size), allows_low_precision=True)
        required = MIN_EDITS if problem.is_long else cost.least
        super().__init__(game, problem.sampler, schedule, required)
        self._problem = problem

    def estimate(self, stopped: StopReason) -> Estimate:
        """Fit the sample. If time ran out before it could fix all weights, shrink them."""
        game, problem = self.game.on_scale(self.game.scale), self._problem
        if self.is_cut_short and problem.is_long and self.edits < problem.cost.least:
            return screened_estimate(game, self.sample, None, stopped)
        link = problem.link(game.scale, self.edits)
        return regress(game, self.sample, link, "complete" if self.is_complete else stopped)


def regress(game: Game, sample: MaskSample, link: LinkFunction, stopped: StopReason) -> Estimate:
    """Return every label's weighted regression on a sample."""
    values, target = label_values(game, game(sample.masks))
    fit = fit_with_link(link, sample.masks, values, sample.weights, sample.inclusion)
    predicted = link(fit.held_out[:, target])
    explained = SQUARED.explained(link(values[:, target]), predicted, sample.check_weights)
    return linear_estimate(game, fit.intercepts, fit.coefficients, fit.stderr, explained, stopped)
