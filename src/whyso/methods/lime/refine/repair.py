"""Running a linear estimator, and mending a failed check by pairs or by more edits."""

from math import ceil

from whyso.core.context import RunContext
from whyso.methods.base import Estimate
from whyso.methods.checks import FITS_THRESHOLD, STABLE_THRESHOLD
from whyso.methods.lime.linear.choice import LinearEstimator, finish_estimate
from whyso.methods.lime.linear.problem import LinearProblem
from whyso.methods.lime.refine.pairs import with_pairs
from whyso.methods.removal import top_word_share
from whyso.methods.rounds import run_estimator
from whyso.methods.stability import expected_agreement

_GROWTH = 1.5  # The ratio of one round's edits to those of the round before.
_MENDABLE_FIT = 0.38  # More edits fix the pairs better, but seldom lift a lower fit to its bar.


def estimate_with_repair(
    problem: LinearProblem,
    estimator: LinearEstimator,
    run: RunContext,
    most: int,
    most_words: float = 1.0,
) -> Estimate:
    """Return the estimator's result with pairs. While a check fails, it grows to `most` edits.

    It does not grow where the top features hold a larger share of the words than `most_words`.
    """
    game = problem.game
    paired: list[Estimate] = []  # The latest estimate, without and with its pairs.

    def add_pairs(estimate: Estimate) -> Estimate:
        if not (paired and paired[0] is estimate):
            link = problem.link(estimate.scale, estimator.edits)
            paired[:] = estimate, with_pairs(estimate, game, estimator, link)
        return paired[1]

    def next_size(estimate: Estimate) -> int | None:
        estimate = add_pairs(estimate)
        if top_word_share(game.segments, estimate.row(game.target)[0]) > most_words:
            return None
        is_mendable = (
            not passes_stable(estimate, game.target)
            or _MENDABLE_FIT <= (estimate.diagnostics.fit or 0) < FITS_THRESHOLD
        )
        grown = min(ceil(_GROWTH * estimator.edits), most, problem.cost.complete - 1)
        return grown if is_mendable and game.moved and grown > 1.1 * estimator.edits else None

    estimate = run_estimator(estimator, game, run, extend=next_size)
    return finish_estimate(add_pairs(estimate), problem, estimator)


def seed_agreement(estimate: Estimate, target: int) -> float:
    """Return the share of an estimate's top features that another seed would keep."""
    (weights, stderr), share = estimate.row(target), estimate.diagnostics.agreement
    if share is not None:
        return share
    return 1.0 if stderr is None else expected_agreement(weights, stderr)


def passes_stable(estimate: Estimate, target: int) -> bool:
    """Tell whether an estimate would pass the check "stable"."""
    return seed_agreement(estimate, target) >= STABLE_THRESHOLD
