"""The choice between words and groups of words, and of the edits that each gets."""

import time
from dataclasses import replace

import numpy as np

from whyso.core.context import RunContext
from whyso.core.document import Document
from whyso.core.errors import BudgetError
from whyso.core.game import Game
from whyso.core.records import ResultWarning
from whyso.core.types import Floats, Masks
from whyso.methods.base import Cost, Estimate
from whyso.methods.checks import FITS_THRESHOLD
from whyso.methods.lime.linear.choice import choose_estimator, estimate_linear
from whyso.methods.lime.linear.closed_form import ClosedFormEstimator
from whyso.methods.lime.linear.problem import MAX_SHORT_FEATURES, LinearProblem
from whyso.methods.lime.refine.edit_hints import hints_from_edits
from whyso.methods.lime.refine.gradient_hints import hints_from_gradients
from whyso.methods.lime.refine.grouping import GroupCounts, group_words
from whyso.methods.lime.refine.groups import FIRST_EDITS, MAX_EDITS, ProblemMaker, estimate_groups
from whyso.methods.lime.refine.hints import HintBudget
from whyso.methods.lime.refine.repair import estimate_with_repair, passes_stable
from whyso.methods.rounds import default_max_calls

_MAX_SHORT_EDITS = 1_600  # The most to which repair may grow the sample of a short text.
# A fit of single words costs the cube of their number, and no time limit cuts it short.
_MAX_QUICK_WORDS, _MAX_WORDS = 1_000, 2_500
_MAX_FIELDS = 12  # No group crosses a field, so with more there would be too many groups.
_MIN_GROUPED_CALLS = 90
_MAX_HINT_CALLS = 3_500
_HINT_CALLS, _HINT_SECONDS = 0.8, 0.3  # The most of each that the hints may take, as shares.

# The fewest edits that each number of groups needs. The key groups are to fill the top five.
_GROUP_COUNTS = (
    (76, GroupCounts(4, 9)),
    (40, GroupCounts(2, 4)),
    (24, GroupCounts(1, 1)),
    (0, GroupCounts(0, 1)),
)
_ENOUGH_EDITS = 40  # With fewer, the groups are so few that they pass the checks too easily.
_CHECK_EDITS, _CHECK_SECONDS = 12, 0.45

_TRIAL_EDITS = (6, 16)  # Most models fail on the first few.
_TRIAL_FIT = 0.8  # Single words are tried where their hints alone predict this much.
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def can_group(document: Document, budget: int | None) -> bool:
    """Tell whether the words of an input can be grouped within a user's budget."""
    return len(document.names) <= _MAX_FIELDS and (budget is None or budget >= _MIN_GROUPED_CALLS)


def refined_cost(features: int) -> Cost:
    """Return the calls for a text whose words may be grouped."""
    most = _MAX_HINT_CALLS + 2 * MAX_EDITS + default_max_calls(min(features, _MAX_WORDS))
    return Cost(_MIN_GROUPED_CALLS, 2 ** min(features, 60), most)


def estimate_refined(game: Game, problem_of: ProblemMaker, run: RunContext) -> Estimate:
    """Return weights of words where those describe the model, and else of groups of words."""
    if game.size <= MAX_SHORT_FEATURES:
        return _estimate_short(problem_of(game), run)
    tries_first = game.is_cheap and game.size <= _MAX_QUICK_WORDS
    if tries_first and (found := _try_words(game, problem_of, run)):
        return found
    calls = run.budget.method - run.calls
    spare = min(int(_HINT_CALLS * calls), calls - min(calls * 2 // 3, FIRST_EDITS))
    budget = HintBudget(run, min(spare, _MAX_HINT_CALLS), _HINT_SECONDS * run.seconds_left())
    hints = hints_from_gradients(game, budget) or hints_from_edits(game, budget)
    is_late, trial = budget.is_late, _trial_masks(game.size)
    pace = _seconds_per_edit(game, trial[:1])
    _set_time_aside(run, _CHECK_EDITS * pace)

    def affordable() -> float:
        return min(run.budget.method - run.calls, max(run.seconds_left(), 0) / pace)

    # With no hint at all, only random edits of single words can show what the model needs.
    is_blind = not hints.support.any()
    most = _MAX_WORDS if run.deadline is None else _MAX_QUICK_WORDS
    has_room = not tries_first and game.size <= min(most, affordable() / 2)
    suits_words = has_room and (is_blind or _predicts_edits(game, hints.support, trial))
    if suits_words and (found := _try_words(game, problem_of, run, must_pass=not is_blind)):
        return found
    for needed, counts in _GROUP_COUNTS:
        if affordable() < needed:
            is_late |= run.budget.method - run.calls >= needed
            continue
        problem = problem_of(game.with_segments(group_words(game.segments, hints, counts)))
        if problem.cost.least <= run.budget.method - run.calls:
            estimate = estimate_groups(game, problem, hints, problem_of, run)
            return _with_limits(estimate, is_late=is_late, is_rough=needed < _ENOUGH_EDITS)
    raise BudgetError(
        f"The budget of {run.budget.total:,} calls is too small for the groups of words in so "
        'many fields. Raise it, or use the unit "field".'
    )


def _with_limits(estimate: Estimate, *, is_late: bool, is_rough: bool) -> Estimate:
    """Record that time limited the hints or the groups, and warn where there are very few."""
    if is_late:
        estimate = replace(estimate, stopped="seconds")
    if not is_rough:
        return estimate
    remedy = "Allow more seconds" if is_late else "Raise the budget"
    message = f"There was room for only a few edits, and so for only a few groups. {remedy}."
    return replace(estimate, warnings=(ResultWarning("few-edits", message),))


def _set_time_aside(run: RunContext, seconds: float) -> None:
    """Leave the checks so many seconds, but no more than a share of all that are left."""
    if run.deadline is not None:
        end = run.deadline + run.check_seconds
        run.check_seconds = min(seconds, _CHECK_SECONDS * max(end - time.monotonic(), 0))
        run.deadline = end - run.check_seconds


def _estimate_short(problem: LinearProblem, run: RunContext) -> Estimate:
    estimator = choose_estimator(problem, run.budget)
    if isinstance(estimator, ClosedFormEstimator):
        return estimate_linear(problem, run)
    return estimate_with_repair(problem, estimator, run, _MAX_SHORT_EDITS)


def _try_words(
    game: Game, problem_of: ProblemMaker, run: RunContext, *, must_pass: bool = True
) -> Estimate | None:
    """Return a weight for each word, unless a check fails and there are calls left for groups."""
    budget = run.budget
    calls = budget.method - run.calls
    calls = min(calls, default_max_calls(game.size)) if budget.until_stable else calls
    if calls < (problem := problem_of(game)).cost.least:
        return None
    estimate = estimate_linear(problem, run, calls)
    is_last = budget.method - run.calls < _MIN_GROUPED_CALLS or run.seconds_left() <= 0
    if is_last or not must_pass:
        return estimate
    fits = (estimate.diagnostics.fit or 0) >= FITS_THRESHOLD
    return estimate if not game.moved or (fits and passes_stable(estimate, game.target)) else None


def _trial_masks(words: int) -> Masks:
    """Return edits that are spread evenly instead of at random, so that no seed changes them."""
    steps = np.arange(1, _TRIAL_EDITS[-1] + 1)[:, None]
    draws = np.arange(1, words + 1) ** 2 * np.sqrt(steps + _GOLDEN_RATIO) % 1
    return np.asarray(draws < 0.4 + 0.55 * (steps * _GOLDEN_RATIO % 1))


def _seconds_per_edit(game: Game, masks: Masks) -> float:
    started = time.monotonic()
    game(masks)
    return max((time.monotonic() - started) / len(masks), 1e-9)


def _predicts_edits(game: Game, support: Floats, masks: Masks) -> bool:
    """Tell whether the sum of the hints of the words that an edit keeps predicts its value."""
    for count in _TRIAL_EDITS:
        values, sums = game.target_values(game(masks[:count])), masks[:count] @ support
        if np.ptp(values) <= game.resolution or not np.ptp(sums):
            return False
        if np.corrcoef(values, sums)[0, 1] ** 2 < _TRIAL_FIT:
            return False
    return True
