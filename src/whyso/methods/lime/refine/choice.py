"""The choice between words and groups of words, and of the edits that each gets."""

import time

import numpy as np

from whyso.core.context import RunContext
from whyso.core.errors import BudgetError
from whyso.core.game import Game
from whyso.core.types import Floats
from whyso.methods.base import Cost, Estimate
from whyso.methods.checks import FITS_THRESHOLD
from whyso.methods.lime.linear.choice import choose_estimator, estimate_linear
from whyso.methods.lime.linear.closed_form import ClosedFormEstimator
from whyso.methods.lime.linear.problem import MAX_SHORT_FEATURES, LinearProblem
from whyso.methods.lime.refine.edit_hints import hints_from_edits
from whyso.methods.lime.refine.gradient_hints import hints_from_gradients
from whyso.methods.lime.refine.grouping import GroupCounts, clause_numbers, group_words
from whyso.methods.lime.refine.groups import FIRST_EDITS, MAX_EDITS, ProblemMaker, estimate_groups
from whyso.methods.lime.refine.hints import HintBudget
from whyso.methods.lime.refine.repair import estimate_with_repair, passes_stable
from whyso.methods.rounds import default_max_calls

_MAX_SHORT_EDITS = 1_600  # The most to which repair may grow the sample of a short text.
_MAX_WORDS = 2_500  # Past this many, a fit of single words would take too long to try.
_MIN_GROUPED_CALLS = 60
_MAX_HINT_CALLS = 2_600
_HINT_CALLS, _HINT_SECONDS = 0.8, 0.3  # The most of each that the hints may take, as shares.

# The fewest edits that each number of groups needs. The key groups are to fill the top five.
_GROUP_COUNTS = ((76, GroupCounts(4, 9)), (40, GroupCounts(2, 4)), (0, GroupCounts(1, 1)))

_TRIAL_EDITS = (6, 16)  # Most models fail on the first few.
_TRIAL_FIT = 0.8  # Single words are tried where their hints alone predict this much.
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def refined_cost(features: int) -> Cost:
    """Return the calls for a text whose words may be grouped."""
    most = _MAX_HINT_CALLS + 2 * MAX_EDITS + default_max_calls(min(features, _MAX_WORDS))
    return Cost(_MIN_GROUPED_CALLS, 2 ** min(features, 60), most)


def estimate_refined(game: Game, problem_of: ProblemMaker, run: RunContext) -> Estimate:
    """Return weights of words where those describe the model, and else of groups of words."""
    if game.size <= MAX_SHORT_FEATURES:
        return _estimate_short(problem_of(game), run)
    found = _try_words(game, problem_of, run) if game.is_cheap else None
    if found:
        return found
    clauses, calls = clause_numbers(game.segments), run.budget.method - run.calls
    spare = min(int(_HINT_CALLS * calls), calls - min(calls * 2 // 3, FIRST_EDITS))
    budget = HintBudget(run, min(spare, _MAX_HINT_CALLS), _HINT_SECONDS * run.seconds_left())
    hints = hints_from_gradients(game, budget) or hints_from_edits(game, clauses, budget)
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
                return estimate_groups(game, problem, hints, problem_of, run)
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
    return estimate if not game.moved or (fits and passes_stable(estimate, game.target)) else None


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
