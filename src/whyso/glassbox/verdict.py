"""What accuracy against size comes to."""

from collections.abc import Sequence

from whyso.core.types import Masks
from whyso.evaluation.intervals import paired
from whyso.formatting import counted, percentage
from whyso.glassbox.report.names import described
from whyso.glassbox.result import Entry

CLOSE = 0.02
_OF_THE_GAIN = 0.2


def among_boxes(found: Sequence[tuple[Entry, Masks]], imitated: bool, majority: float) -> str:
    """Name the best glass box and those that tie with it. Each comes with the rows it got right."""
    boxes = sorted(found, key=lambda pair: pair[0].parts or 0)
    best, hits = max(boxes, key=lambda pair: pair[1].sum())
    figure, constant = percentage(hits.mean()), percentage(majority)
    told = (
        f"The closest is {_named(best)}, which agrees with your model on {figure} of the rows, "
        f"where a constant would on {constant}. It says nothing of the others."
        if imitated
        else f"The most accurate is {_named(best)}, at {figure}, where always giving the "
        f"commonest label scores {constant}."
    )
    tied = [
        entry for entry, own in boxes if entry is not best and (paired(hits, own).low or 0) <= 0
    ]
    if not tied:
        return told
    which = f"{counted(len(tied), 'other')}, of which the smallest is " * (len(tied) > 1)
    return f"{told} That is a tie: these rows cannot tell it from {which}{_named(tied[0])}."


def against_yours(entries: Sequence[Entry], majority: float, *, unseen: bool) -> str:
    """A glass box counts as good enough only where the whole interval of its loss is small.

    The user's model comes last. Unless the rows are `unseen` by it, its lead may be memory of
    them, so a glass box can be found good enough, but never worse.
    """
    boxes, yours = sorted(entries[:-1], key=lambda e: e.parts or 0), _accuracy(entries[-1])
    # Where one label is rare, a constant would be within any fixed number of points.
    close = max(0, min(CLOSE, _OF_THE_GAIN * (yours - majority)))
    for entry in boxes:
        if entry.behind and entry.behind.high is not None and entry.behind.high <= close:
            return (
                f"Not for accuracy: {_named(entry)} scores {percentage(_accuracy(entry))} against "
                f"your model's {percentage(yours)}, and is at most {100 * close:.2g} points behind."
            )
    best = max(boxes, key=_accuracy)
    both = (
        f"Your model scores {percentage(yours)}, and the best glass box, {_named(best)}, "
        f"{percentage(_accuracy(best))}."
    )
    if not unseen:
        return (
            f"These rows cannot tell, since your model may have been trained on them. {both} Give "
            "rows that it has not seen, with test= or --test."
        )
    assert best.behind and best.behind.low is not None and best.behind.high is not None
    low, high = 100 * best.behind.low, 100 * best.behind.high
    span = f"{low:.1f} to {high:.1f} points".replace("-", "−")
    if low > 0:
        return f"The black box is more accurate. {both} Its lead is {span}."
    return f"These rows cannot tell. {both} Its lead may be {span}: test on more rows."


def _accuracy(entry: Entry) -> float:
    return entry.trial.accuracy.value if entry.trial.accuracy else 0.0


def _named(entry: Entry) -> str:
    return described(entry.kind, entry.size or 0)
