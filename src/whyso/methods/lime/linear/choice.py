"""The estimator "sampled", which suits every run, and the choice of a faster one where it can."""

from dataclasses import replace
from typing import TypeAlias

from whyso.core.context import Budget, RunContext
from whyso.core.segments import Segments
from whyso.methods.base import Estimate, StopReason
from whyso.methods.lime.linear.closed_form import FIRST_EDITS, ClosedFormEstimator, NoClosedForm
from whyso.methods.lime.linear.excerpts import MIN_EDITS, ExcerptEstimator, screened_estimate
from whyso.methods.lime.linear.problem import MAX_SHORT_FEATURES, LinearProblem, regress
from whyso.methods.lime.linear.steered import SteeredEstimator
from whyso.methods.pairs import with_blamed_pair
from whyso.methods.rounds import SamplerEstimator, Schedule, run_estimator
from whyso.surrogates.linear import BLENDED

# With fewer calls a proxy learns too little, and with more, plain sampling is precise enough.
_STEERED_CALLS = range(100, 8_000)
# From either of these numbers of calls, sampling does better without the hints of excerpts.
_SAMPLED_FROM_PER_FEATURE = 8
_SAMPLED_FROM = 2_000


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


# Each has a `name` for `run.estimator`, its scored `sample`, and the `edits` that pick the loss.
LinearEstimator: TypeAlias = (
    SampledEstimator | ClosedFormEstimator | SteeredEstimator | ExcerptEstimator
)


def estimate_linear(problem: LinearProblem, run: RunContext, calls: int | None = None) -> Estimate:
    """Run the estimator that suits the problem, within `calls` or else the method's budget."""
    game = problem.game
    problem.link(game.scale, 0)  # Refuses a loss that this model cannot have, before the work.
    budget = run.budget if calls is None else replace(run.budget, method=calls)

    def result_of(estimator: LinearEstimator) -> Estimate:
        overhead = estimator.schedule.overhead + run.budget.method - budget.method
        estimator.schedule = replace(estimator.schedule, overhead=overhead)
        return finish_estimate(run_estimator(estimator, game, run), problem, estimator)

    try:
        return result_of(choose_estimator(problem, budget))
    except NoClosedForm:
        return result_of(SampledEstimator(problem))  # Its sample begins with the masks so far.


def finish_estimate(
    estimate: Estimate, problem: LinearProblem, estimator: LinearEstimator
) -> Estimate:
    """Record the estimator and the loss, and any pair that explains a poor fit."""
    is_blended = problem.link(estimate.scale, estimator.edits) is BLENDED
    settings = {"fidelity": "blended-loss" if is_blended else "squared-error"}
    provenance = replace(estimate.provenance, settings=settings, estimator=estimator.name)
    return with_blamed_pair(
        replace(estimate, provenance=provenance), problem.game, estimator.sample
    )


def choose_estimator(problem: LinearProblem, budget: Budget) -> LinearEstimator:
    """Return the estimator with the least error for the work. All aim at the same weights."""
    game, calls = problem.game, budget.method
    if not problem.is_regular or calls >= problem.cost.complete:
        return SampledEstimator(problem)
    if game.is_cheap:
        if problem.is_long or (problem.fidelity == "squared-error" and calls >= FIRST_EDITS):
            return ClosedFormEstimator(problem)
    elif game.size <= MAX_SHORT_FEATURES:
        if calls in _STEERED_CALLS:
            return SteeredEstimator(problem, calls)
    elif problem.is_long and has_short_excerpts(game.segments):
        enough = max(problem.cost.least, min(_SAMPLED_FROM_PER_FEATURE * game.size, _SAMPLED_FROM))
        if budget.until_stable or calls < enough:
            return ExcerptEstimator(problem, calls)
    return SampledEstimator(problem)


def has_short_excerpts(segments: Segments) -> bool:
    """Tell whether features are deleted, from a single text that is mostly features."""
    removal = segments.removal
    if segments.picture or removal.filler or removal.token or len(segments.document.texts) != 1:
        return False
    covered, fixed = (
        sum(end - start for each in features for start, end in each.spans)
        for features in (segments.features, segments.fixed)
    )
    return fixed < covered / 4
