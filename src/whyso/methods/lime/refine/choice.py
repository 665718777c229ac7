"""The choice between words and groups of words, and of the edits that each gets."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from whyso.core.context import RunContext
from whyso.core.errors import BudgetError
from whyso.core.game import Game
from whyso.core.types import Floats
from whyso.methods.base import Cost, Estimate
from whyso.methods.checks import FITS_THRESHOLD
from whyso.methods.lime.linear.choice import SampledEstimator, choose_estimator, estimate_linear
from whyso.methods.lime.linear.closed_form import ClosedFormEstimator
from whyso.methods.lime.linear.problem import MAX_SHORT_FEATURES, LinearProblem
from whyso.methods.lime.linear.steered import SteeredEstimator
from whyso.methods.lime.refine.grouping import GroupCounts, clause_numbers, group_words
from whyso.methods.lime.refine.hints import Allowance, find_hints
from whyso.methods.lime.refine.repair import estimate_with_repair, is_steady
from whyso.methods.rounds import default_max_calls

ProblemMaker = Callable[[Game], LinearProblem]

_MAX_SHORT_EDITS = 1_600  # The most to which repair may grow the sample of a short text.
_MAX_WORDS = 2_500  # Past this many, a fit of single words would take too long to try.
_MIN_GROUPED_CALLS = 60
_MAX_GROUPED_CALLS = 2_000  # Beyond those that a trial of single words may take.
_HINT_CALLS, _HINT_SECONDS = 0.8, 0.3  # The most of each that the hints may take, as shares.

# The fewest edits that each number of groups needs. Five key groups fill the top features.
_GROUP_COUNTS = ((70, GroupCounts(5, 7)), (36, GroupCounts(3, 3)), (0, GroupCounts(1, 1)))
_FIRST_EDITS, _MAX_EDITS = 100, 340  # Each is of the whole text, so these are most of the work.
_STEERED_EDITS = range(60, 8_000)
_ENUMERATED_EDITS = 128

_TRIAL_EDITS = (6, 16)  # Most models fail on the first few.
_TRIAL_FIT = 0.8  # Single words are tried where their hints alone predict this much.
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def refined_cost(features: int) -> Cost:
    """Return the calls for a text whose words may be grouped."""
    most = _MAX_GROUPED_CALLS + default_max_calls(min(features, _MAX_WORDS))
    return Cost(_MIN_GROUPED_CALLS, 2 ** min(features, 60), most)


def estimate_refined(game: Game, problem_of: ProblemMaker, run: RunContext) -> Estimate:
    """Return weights of words where those describe the model, and else of groups of words."""
    if game.size <= MAX_SHORT_FEATURES:
        return _estimate_short(problem_of(game), run)
    found = _try_words(game, problem_of, run) if game.is_cheap else None
    if found:
        return found
    clauses, calls = clause_numbers(game.segments), run.budget.method - run.calls
    spare = min(int(_HINT_CALLS * calls), calls - min(calls * 2 // 3, _FIRST_EDITS))
    hints = find_hints(game, clauses, Allowance(run, spare, _HINT_SECONDS * run.seconds_left()))
    is_additive, pace = _predicts_edits(game, hints.support, run)
    if is_additive and not game.is_cheap and run.seconds_left() > game.size * pace:
        found = _try_words(game, problem_of, run)
    if found:
        return found
    calls = run.budget.method - run.calls
    for needed, counts in _GROUP_COUNTS:
        if min(calls, max(run.seconds_left(), 0) / pace) >= needed:
            grouped = game.with_segments(group_words(game.segments, clauses, hints, counts))
            if (problem := problem_of(grouped)).cost.least <= calls:
                return _estimate_groups(problem, run)
    raise BudgetError(
        f"The budget leaves {calls:,} calls, which is too few for the groups of words in so many "
        'fields. Raise it, or use the unit "field".'
    )


def _estimate_short(problem: LinearProblem, run: RunContext) -> Estimate:
    estimator = choose_estimator(problem, run.budget)
    if isinstance(estimator, ClosedFormEstimator):
        return estimate_linear(problem, run)
    return estimate_with_repair(problem, estimator, run, _MAX_SHORT_EDITS)


def _try_words(game: Game, problem_of: ProblemMaker, run: RunContext) -> Estimate | None:
    """Return a weight for each word, unless a check fails and there are calls left for groups."""
    budget = run.budget
    calls = budget.method - run.calls
    calls = min(calls, default_max_calls(game.size)) if budget.until_stable else calls
    if game.size > _MAX_WORDS or calls < (problem := problem_of(game)).cost.least:
        return None
    estimate = estimate_linear(problem, run, calls)
    if budget.method - run.calls < _MIN_GROUPED_CALLS or run.seconds_left() <= 0:
        return estimate
    fits = (estimate.diagnostics.fit or 0) >= FITS_THRESHOLD
    return estimate if not game.moved or (fits and is_steady(estimate, game.target)) else None


def _predicts_edits(game: Game, support: Floats, run: RunContext) -> tuple[bool, float]:
    """Tell whether a sum of hints predicts some edits of the text, and the seconds that one takes.

    The edits are spread evenly instead of at random, so that no seed changes the answer.
    """
    steps = np.arange(1, _TRIAL_EDITS[-1] + 1)[:, None]
    draws = np.arange(1, game.size + 1) ** 2 * np.sqrt(steps + _GOLDEN_RATIO) % 1
    masks = draws < 0.4 + 0.55 * (steps * _GOLDEN_RATIO % 1)
    started = time.monotonic()
    game(masks[:1])
    pace = max(time.monotonic() - started, 1e-9)
    for count in _TRIAL_EDITS:
        if min(run.budget.method - run.calls, run.seconds_left() / pace) < 2 * game.size:
            return False, pace
        values, sums = game.target_values(game(masks[:count])), masks[:count] @ support
        if np.ptp(values) <= game.resolution or not np.ptp(sums):
            return False, pace
        if np.corrcoef(values, sums)[0, 1] ** 2 < _TRIAL_FIT:
            return False, pace
    return True, pace


def _estimate_groups(problem: LinearProblem, run: RunContext) -> Estimate:
    """Fit groups on edits of their own, none of which had a part in choosing them."""
    game, cost, calls = problem.game, problem.cost, run.budget.method - run.calls
    problem = replace(problem, fidelity="squared-error")
    is_frugal = run.budget.until_stable and not game.is_cheap and cost.complete > _ENUMERATED_EDITS
    first = max(_FIRST_EDITS, 3 * cost.least // 2)
    most = min(max(first, _MAX_EDITS), cost.complete - 1, calls) if is_frugal else calls
    can_steer = problem.is_regular and game.size <= MAX_SHORT_FEATURES and not game.is_cheap
    estimator: SampledEstimator | SteeredEstimator
    if can_steer and most in _STEERED_EDITS and most < cost.complete:
        lengths = np.array([len(each.spans) for each in game.segments.features], dtype=float)
        estimator = SteeredEstimator(problem, most, lengths)
    else:
        estimator = SampledEstimator(problem)
    schedule = replace(estimator.schedule, overhead=run.calls - 1)
    if is_frugal:
        schedule = replace(schedule, first_tested=min(first, most), default_cap=first, cap=most)
    estimator.schedule = schedule
    estimate = estimate_with_repair(problem, estimator, run, most)
    if is_frugal and estimate.stopped == "budget" and is_steady(estimate, game.target):
        estimate = replace(estimate, stopped="stable")
    return replace(estimate, diagnostics=replace(estimate.diagnostics, edits_are_costly=True))
