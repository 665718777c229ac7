"""Dividing a budget between a method and the checks on it."""

from dataclasses import replace

from whyso.core.context import Budget
from whyso.core.errors import BudgetError
from whyso.core.model import LABEL_REPEATS
from whyso.methods import removal
from whyso.methods.base import AnyMethod, Cost, SearchMethod

_REPEATS = 4


def divide_budget(
    method: AnyMethod, features: int, limit: int | None, reasons: int = 0, *, only_labels: bool
) -> Budget:
    """Set the checks' calls aside, and give the method the rest, or at least its minimum.

    Args:
        method: The method, which tells its cost.
        features: The number of features.
        limit: The user's `budget`.
        reasons: The calls that test poor reasons or swap candidates, and that choose stand-ins.
        only_labels: Whether the model gives labels and no scores. It then takes more repeats to
            show that it is not random.

    Raises:
        BudgetError: If `limit` is under the method's minimum.
    """
    cost = method.cost(features)
    if limit is not None and limit < cost.least + reasons:
        tests = f" and {reasons:,} further test(s)" * bool(reasons)
        raise BudgetError(
            f"A budget of {limit:,} calls is too small to say anything about {features:,} "
            f"feature(s){tests}. Give at least {cost.least + reasons:,}, or use a larger unit."
        )
    left = None if limit is None else limit - reasons
    searches = isinstance(method, SearchMethod)
    budget = _for_search(cost, left) if searches else _for_weights(cost, features, left)
    if only_labels and left is None:
        extra = LABEL_REPEATS - budget.repeats
        budget = replace(budget, total=budget.total + extra, repeats=LABEL_REPEATS)
    elif only_labels:
        unplanned = budget.total - min(budget.method, cost.complete) - removal.MAX_REMOVAL_CALLS
        budget = replace(budget, repeats=max(budget.repeats, min(unplanned, LABEL_REPEATS)))
    return replace(budget, total=budget.total + reasons, until_stable=limit is None)


def spare_calls(method: AnyMethod, features: int, limit: int | None, reasons: int) -> int | None:
    """Return the calls of a user's budget that may go to choosing stand-ins, or None for any."""
    if limit is None:
        return None
    cost, left = method.cost(features), limit - reasons
    needed = cost.complete + 1 if cost.complete <= left else cost.least
    return max(0, min(left // 4, left - needed))


def _for_search(cost: Cost, limit: int | None) -> Budget:
    total = cost.default + _REPEATS if limit is None else limit
    spare = total - (cost.complete if cost.complete <= total else cost.least)
    repeats = min(_REPEATS, spare, max(1, total // 10))
    return Budget(total, method=total - repeats, repeats=repeats)


def _for_weights(cost: Cost, features: int, limit: int | None) -> Budget:
    subsets = 2**features
    total = cost.default + _REPEATS + removal.MAX_REMOVAL_CALLS if limit is None else limit
    if limit is None and cost.by_masks:
        total = min(total, max(subsets, cost.complete + 1))
    if cost.by_masks and subsets - 1 <= cost.complete <= total:
        # The method runs every subset, so the removal check costs nothing more.
        return Budget(total, method=cost.complete, repeats=min(1, total - cost.complete))
    checks = min(_REPEATS + removal.MAX_REMOVAL_CALLS, total - cost.least)
    if cost.complete > total:
        checks = min(checks, max(total // 4, 7))
    repeats = min(checks, max(1, min(_REPEATS, checks // 5)))
    return Budget(total, method=total - checks, repeats=repeats)
