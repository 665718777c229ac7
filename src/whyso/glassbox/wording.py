"""The sentences that a trade-off stores as its verdict."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from whyso.formatting import counted, percentage
from whyso.glassbox.kinds import describe_size
from whyso.glassbox.result import TradeoffEntry

# Whether the user's model is needed. A lead that may be memory counts only on rows new to it.
Outcome: TypeAlias = Literal["not needed", "may have memorised", "more accurate", "unclear"]


def describe_best(
    best: TradeoffEntry, tied: Sequence[TradeoffEntry], majority: float, *, imitating: bool
) -> str:
    """Name the best glass box, and the first of those that are tied with it."""
    name, score, constant = _name(best), percentage(best.score), percentage(majority)
    verdict = (
        f"The closest is {name}, which agrees with your model on {score} of the rows, where a "
        f"constant would on {constant}. It says nothing of the others."
        if imitating
        else f"The most accurate is {name}, at {score}, where always giving the commonest label "
        f"scores {constant}."
    )
    if not tied:
        return verdict
    others = _name(tied[0])
    if len(tied) > 1:
        others = f"{counted(len(tied), 'other')}, of which the smallest is {others}"
    return f"{verdict} That is a tie: these rows cannot tell it from {others}."


def describe_comparison(
    outcome: Outcome, entry: TradeoffEntry, accuracy: float, tolerance: float
) -> str:
    """Answer whether the user needs their own model, which has this accuracy."""
    name, score, yours = _name(entry), percentage(entry.score), percentage(accuracy)
    both = f"Your model scores {yours}, and the best glass box, {name}, {score}."
    low, high = entry.loss_interval
    lead = f"{100 * low:.1f} to {100 * high:.1f} points".replace("-", "−")
    return {
        "not needed": f"Not for accuracy: {name} scores {score} against your model's {yours}, and "
        f"is at most {100 * tolerance:.2g} points behind.",
        "may have memorised": "These rows cannot tell, since your model may have been trained on "
        f"them. {both} Give rows that it has not seen, with test= or --test.",
        "more accurate": f"The black box is more accurate. {both} Its lead is {lead}.",
        "unclear": f"These rows cannot tell. {both} Its lead may be {lead}: test on more rows.",
    }[outcome]


def _name(entry: TradeoffEntry) -> str:
    return describe_size(entry.kind, entry.size or 0)
