"""Sharing a budget out between a method and the checks on it."""

from dataclasses import dataclass

from whyso.core.errors import BudgetError
from whyso.methods import removal
from whyso.methods.base import Cost

_REPEATS = 4  # Two answers of a coin agree half of the time.


@dataclass(frozen=True)
class Plan:
    """The calls in all, those for asking about the untouched input again, and the method's."""

    total: int
    repeats: int
    method: int


def plan(cost: Cost, features: int, budget: int | None) -> Plan:
    """Set the checks' share aside first. The method keeps at least what it cannot do without."""
    subsets = 2**features
    total = cost.default + _REPEATS + removal.MOST_CALLS if budget is None else budget
    if budget is None and cost.by_masks:
        total = min(total, max(subsets, cost.complete + 1))
    if total < cost.least:
        raise BudgetError(
            f"A budget of {total:,} calls is too small to say anything about {features:,} "
            f"feature(s). Give at least {cost.least:,}, or use a larger unit."
        )
    if cost.by_masks and subsets - 1 <= cost.complete <= total:
        # The method runs every subset, so the removal check costs nothing more.
        return Plan(total, min(1, total - cost.complete), cost.complete)
    checks = min(_REPEATS + removal.MOST_CALLS, total - cost.least)
    if cost.complete > total:
        checks = min(checks, max(total // 4, 7))
    repeats = min(checks, max(1, min(_REPEATS, checks // 5)))
    return Plan(total, repeats, total - checks)
