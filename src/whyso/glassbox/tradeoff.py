"""Accuracy against size: training glass boxes of several sizes, and comparing their scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from whyso.core.progress import Progress
from whyso.core.types import Masks
from whyso.evaluation.intervals import paired_difference
from whyso.glassbox.holdout import HoldoutSplit
from whyso.glassbox.result import TradeoffEntry

# A glass box is good enough within this much accuracy, and this share of the user's model's gain.
_MAX_LOSS = 0.02
_MAX_SHARE_OF_GAIN = 0.2


@dataclass(frozen=True)
class BestGlassBox:
    """The glass box with the best `score`, and those that are tied with it, smallest first."""

    entry: TradeoffEntry
    score: float
    tied: list[TradeoffEntry]


@dataclass(frozen=True)
class BlackBoxComparison:
    """Whether the user's model is more accurate than the glass boxes.

    Attributes:
        outcome: "may have memorised" is where its lead would count only on rows new to it.
        entry: The smallest glass box that is good enough, or else the most accurate one.
        yours: The user's model.
        tolerance: The loss of accuracy within which a glass box is good enough.
    """

    outcome: Literal["not needed", "may have memorised", "more accurate", "unclear"]
    entry: TradeoffEntry
    yours: TradeoffEntry
    tolerance: float


def train_sizes(
    split: HoldoutSplit, sizes: Mapping[str, Sequence[int]], progress: Progress
) -> Iterator[tuple[TradeoffEntry, Masks]]:
    """Yield an entry for each kind and size, with the test rows on which it gives the target."""
    progress.expect(sum(map(len, sizes.values())))
    previous = None
    for kind in sizes:
        for size in sizes[kind]:
            box = split.training.fit(kind, size)
            if box.body != previous:  # The data may not fill a larger size.
                scores, hits = split.score(box)
                yield TradeoffEntry(kind, box.size, box.card.parts, scores), hits  # type: ignore[arg-type]
            previous = box.body
            progress.advance(progress.done + 1)


def find_best(trained: Sequence[tuple[TradeoffEntry, Masks]]) -> BestGlassBox:
    """Find the best glass box. One is tied with it if the interval of their difference holds 0."""
    by_size = sorted(trained, key=lambda pair: pair[0].parts or 0)
    best, best_hits = max(by_size, key=lambda pair: pair[1].sum())
    tied = [
        e
        for e, hits in by_size
        if e is not best and (paired_difference(best_hits, hits).low or 0) <= 0
    ]
    return BestGlassBox(best, float(best_hits.mean()), tied)


def compare_to_model(
    boxes: Sequence[TradeoffEntry], yours: TradeoffEntry, majority: float, *, unseen: bool
) -> BlackBoxComparison:
    """Compare glass boxes to the user's model, by the interval of each one's loss.

    Unless the test rows are `unseen` by that model, its lead may be memory of them, so a glass box
    can be found good enough, but never worse.
    """
    by_size = sorted(boxes, key=lambda entry: entry.parts or 0)
    # Where one label is rare, a constant would be within any fixed number of points.
    tolerance = max(0, min(_MAX_LOSS, _MAX_SHARE_OF_GAIN * (accuracy_of(yours) - majority)))
    for entry in by_size:
        if loss_interval(entry)[1] <= tolerance:
            return BlackBoxComparison("not needed", entry, yours, tolerance)
    best = max(by_size, key=accuracy_of)
    if not unseen:
        return BlackBoxComparison("may have memorised", best, yours, tolerance)
    is_ahead = loss_interval(best)[0] > 0
    return BlackBoxComparison("more accurate" if is_ahead else "unclear", best, yours, tolerance)


def accuracy_of(entry: TradeoffEntry) -> float:
    """Return an entry's held-out accuracy."""
    return entry.trial.accuracy.value if entry.trial.accuracy else 0.0


def loss_interval(entry: TradeoffEntry) -> tuple[float, float]:
    """Return the 95% interval of how far a glass box is behind the user's model."""
    assert entry.behind and entry.behind.low is not None and entry.behind.high is not None
    return entry.behind.low, entry.behind.high
