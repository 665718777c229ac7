"""Growing a sample until the budget is spent, the time is up, or the answer has settled."""

import time
from collections.abc import Callable
from dataclasses import replace
from math import ceil

from whyso.core.context import RunContext
from whyso.core.errors import InputError
from whyso.methods.base import Cost, Estimate, StopReason
from whyso.methods.scoring import Scorer

_MOST_FEATURES = 5_000  # A fit holds a few square matrices of this size.
_FIRST_ROUND = 250
_CAP = 2_000
_CAP_PER_FEATURE = 5


def check_features(count: int, method: str) -> None:
    """Refuse more features than can be fitted."""
    if count > _MOST_FEATURES:
        raise InputError(
            f'The input has {count:,} features, and the method "{method}" fits at most '
            f'{_MOST_FEATURES:,}. Use a larger unit, such as "sentence" or "bag", or the method '
            '"occlusion".'
        )


def default_max_calls(features: int) -> int:
    """The most masks that a sampling method draws, where the user sets no budget."""
    return max(_CAP, _CAP_PER_FEATURE * features)


def in_rounds(
    run: RunContext,
    cost: Cost,
    scorer: Scorer,
    features: int,
    draw: Callable[[int], Callable[[StopReason], Estimate]],
    *,
    settled: Callable[[Estimate], bool] | None = None,
    calls: int | None = None,
) -> Estimate:
    """`draw` scores so many masks in all, and returns the way to fit them."""
    most = min(calls or run.budget.method, cost.complete)
    settled = settled if run.budget.until_stable and most < cost.complete else None
    if run.deadline is not None:
        total = cost.least
    else:
        total = min(most, max(_FIRST_ROUND, 3 * features, cost.least)) if settled else most

    started = time.monotonic()
    while True:
        run.progress.expect(total)
        fit = draw(total)
        if scorer.cut:
            return fit("seconds")
        if total >= most:
            return fit("budget")
        if settled and total >= _FIRST_ROUND:
            if settled(estimate := fit("stable")):
                return estimate
            if run.on_draft:
                run.on_draft(replace(estimate, stopped="budget"))
        pace = total / max(time.monotonic() - started, 1e-9)
        more = min(total / 2 if settled else total, pace * run.seconds_left())
        if more < total / 20:
            return fit("seconds")
        total = min(most, total + ceil(more))
