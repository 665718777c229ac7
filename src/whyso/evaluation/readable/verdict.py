"""What accuracy against size comes to."""

from collections.abc import Sequence

from whyso.core.glassbox import Entry
from whyso.views.readable.names import described

CLOSE = 0.02
_OF_THE_GAIN = 0.2


def verdict_of(entries: Sequence[Entry], imitated: bool, majority: float) -> str:
    """A glass box counts as good enough only where the whole interval of its loss is small."""

    def figure(entry: Entry) -> float:
        score = entry.trial.agreement if imitated else entry.trial.accuracy
        return score.value if score else 0.0

    def named(entry: Entry) -> str:
        return described(entry.kind, entry.size or 0)

    boxes = sorted((e for e in entries if e.kind != "yours"), key=lambda e: e.parts or 0)
    best = max(boxes, key=figure)
    if imitated:
        return (
            f"The closest is {named(best)}, which agrees with your model on {figure(best):.1%} of "
            f"the rows, where a constant would on {majority:.1%}. It says nothing of the others."
        )
    if (behind := best.behind) is None or behind.low is None or behind.high is None:
        small = next(entry for entry in boxes if figure(entry) >= figure(best) - CLOSE)
        rest = f" The smallest within {100 * CLOSE:.0f} points of it is {named(small)}."
        return f"The most accurate is {named(best)}, at {figure(best):.1%}.{rest * (small != best)}"
    yours = figure(entries[-1])
    # Where one label is rare, a constant would be within any fixed number of points.
    close = min(CLOSE, _OF_THE_GAIN * (yours - majority))
    for entry in boxes:
        if entry.behind and entry.behind.high is not None and entry.behind.high <= close:
            return (
                f"Not for accuracy: {named(entry)} scores {figure(entry):.1%} against your "
                f"model's {yours:.1%}, and is at most {100 * max(close, 0):.2g} points behind."
            )
    both = (
        f"Your model scores {yours:.1%}, and the best glass box, {named(best)}, {figure(best):.1%}."
    )
    span = f"{100 * behind.low:.1f} to {100 * behind.high:.1f} points".replace("-", "−")
    if behind.low > 0:
        return f"The black box is more accurate. {both} Its lead is {span}."
    return f"These rows cannot tell. {both} Its lead may be {span}: test on more rows."
