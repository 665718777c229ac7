"""Sharing a budget out between a method and the checks on it."""

from dataclasses import dataclass, replace

from whyso.core.errors import BudgetError
from whyso.methods import removal
from whyso.methods.base import Cost, Method, Searches

_REPEATS = 4
_LABEL_REPEATS = 12  # Two labels that are drawn at random often agree. Two scores seldom do.


@dataclass(frozen=True)
class Plan:
    """The calls in all, those for asking about the untouched input again, and the method's."""

    total: int
    repeats: int
    method: int


def plan(
    method: Method,
    features: int,
    budget: int | None,
    reasons: int = 0,
    *,
    only_labels: bool = False,
) -> Plan:
    """Set the checks' share aside first. The method keeps at least what it cannot do without.

    `reasons` is the number of calls that test poor reasons. `only_labels` says that the model
    gives no scores, so that it takes more repeats to show that it is not random.
    """
    cost = method.cost(features)
    if budget is not None and budget < cost.least + reasons:
        tests = f" and {reasons:,} test(s) of poor reasons" * bool(reasons)
        raise BudgetError(
            f"A budget of {budget:,} calls is too small to say anything about {features:,} "
            f"feature(s){tests}. Give at least {cost.least + reasons:,}, or use a larger unit."
        )
    left = None if budget is None else budget - reasons
    rest = (
        _for_search(cost, left)
        if isinstance(method, Searches)
        else _for_weights(cost, features, left)
    )
    if only_labels and left is None:
        rest = Plan(rest.total + _LABEL_REPEATS - rest.repeats, _LABEL_REPEATS, rest.method)
    elif only_labels:
        unplanned = rest.total - min(rest.method, cost.complete) - removal.MOST_CALLS
        rest = replace(rest, repeats=max(rest.repeats, min(unplanned, _LABEL_REPEATS)))
    return replace(rest, total=rest.total + reasons)


def _for_search(cost: Cost, budget: int | None) -> Plan:
    total = cost.default + _REPEATS if budget is None else budget
    spare = total - (cost.complete if cost.complete <= total else cost.least)
    repeats = min(_REPEATS, spare, max(1, total // 10))
    return Plan(total, repeats, total - repeats)


def _for_weights(cost: Cost, features: int, budget: int | None) -> Plan:
    subsets = 2**features
    total = cost.default + _REPEATS + removal.MOST_CALLS if budget is None else budget
    if budget is None and cost.by_masks:
        total = min(total, max(subsets, cost.complete + 1))
    if cost.by_masks and subsets - 1 <= cost.complete <= total:
        # The method runs every subset, so the removal check costs nothing more.
        return Plan(total, min(1, total - cost.complete), cost.complete)
    checks = min(_REPEATS + removal.MOST_CALLS, total - cost.least)
    if cost.complete > total:
        checks = min(checks, max(total // 4, 7))
    repeats = min(checks, max(1, min(_REPEATS, checks // 5)))
    return Plan(total, repeats, total - checks)
