"""The loop that runs an `Estimator`. It owns the budget, the time, the precision and the drafts."""

import time
from dataclasses import replace
from math import ceil

import numpy as np

from whyso.core.context import RunContext
from whyso.core.errors import InputError
from whyso.core.game import Game
from whyso.methods.base import Estimate
from whyso.methods.estimator import Estimator
from whyso.methods.scoring import BatchScorer
from whyso.methods.stability import is_stable

_MAX_FEATURES = 5_000  # A fit holds a few square matrices of this size.
# The calls of a run that never becomes stable: more give smaller errors, and take longer.
_DEFAULT_CALLS = 2_000
_DEFAULT_CALLS_PER_FEATURE = 5
_UNTESTED_GROWTH = 2  # Rounds that cannot end the run need only be small enough to keep time.
_MIN_GROWTH = 0.05  # A round that would add a smaller share of masks is not worth its overhead.
# How far low precision may move the weights, as a share of their sampling error.
_MAX_PRECISION_ERROR = 0.5


def check_features(count: int, method: str) -> None:
    """Raise an `InputError` for more features than can be fitted."""
    if count > _MAX_FEATURES:
        raise InputError(
            f'The input has {count:,} features, and the method "{method}" fits at most '
            f'{_MAX_FEATURES:,}. Use a larger unit, such as "sentence" or "bag", or the method '
            '"occlusion".'
        )


def default_max_calls(features: int) -> int:
    """Return the most masks that a sampling method draws, where the user sets no budget."""
    return max(_DEFAULT_CALLS, _DEFAULT_CALLS_PER_FEATURE * features)


def run_estimator(estimator: Estimator, game: Game, run: RunContext) -> Estimate:
    """Grow an estimator's sample until the budget is spent, the time is up or it is stable.

    If low precision was used and may have moved the weights, every mask is scored again in full.
    """
    schedule = estimator.schedule
    # An enumeration has no sampling error in which a rounding error could hide.
    try_low_precision = schedule.allows_low_precision and run.budget.method < schedule.complete
    scorer = BatchScorer(game, run, try_low_precision=try_low_precision)
    estimate = _run_rounds(estimator, scorer, run, game.target)
    if scorer.game is game:
        return estimate
    stderr = estimate.row(game.target)[1]
    # A feature varies by about ½, so the weights move by at most about twice a value's error.
    shift = 2 * scorer.precision_error
    if stderr is not None and shift <= _MAX_PRECISION_ERROR * np.linalg.norm(stderr):
        provenance = replace(estimate.provenance, precision=scorer.game.precision)
        return replace(estimate, provenance=provenance)
    game.confirm(game.masks)
    return estimator.estimate(estimate.stopped)


def _run_rounds(
    estimator: Estimator, scorer: BatchScorer, run: RunContext, target: int
) -> Estimate:
    schedule, is_timed = estimator.schedule, run.deadline is not None
    most = min(run.budget.method - schedule.overhead, schedule.cap, schedule.complete)
    until_stable = run.budget.until_stable and schedule.first_tested <= most < schedule.complete
    growth = schedule.growth if until_stable else max(schedule.growth, _UNTESTED_GROWTH)
    if until_stable and not is_timed:
        most = min(most, schedule.default_cap)
    total = schedule.first_tested if until_stable else most
    if is_timed or schedule.is_incremental:
        total = schedule.least

    added = total
    while True:
        started = time.monotonic()
        run.progress.expect(schedule.overhead + total)
        for proposal in estimator.propose(total):
            estimator.update(proposal, scorer.score(proposal))
        if scorer.is_out_of_time:
            return estimator.estimate("seconds")
        # A test after the last round saves no call. It is made only if there was none before.
        if total >= most and not (until_stable and total == schedule.first_tested):
            return estimator.estimate("budget")
        if until_stable and total >= schedule.first_tested:
            estimate = estimator.estimate("stable")
            if is_stable(*estimate.row(target), schedule.max_relative_error):
                return estimate
            estimate = replace(estimate, stopped="budget")
            if total >= most:
                return estimate
            if run.on_draft:
                run.on_draft(estimate)
        masks_per_second = added / max(time.monotonic() - started, 1e-9)
        more = min(total * (growth - 1), masks_per_second * run.seconds_left())
        if more < _MIN_GROWTH * total:
            return estimator.estimate("seconds")
        added = min(ceil(more), most - total)
        total += added
