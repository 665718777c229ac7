"""Weights as bars with intervals, placed on a common axis."""

from collections.abc import Sequence
from dataclasses import dataclass

from whyso.formatting import feature_name, number
from whyso.views import palette

TOP_FEATURES = 10


@dataclass(frozen=True)
class Bar:
    """One feature. `end`, `low` and `high` run from 0 to 1 along the chart."""

    label: str
    note: str
    weight: str
    error: str
    supports: bool
    colour: str
    sure: bool  # Whether its interval leaves out zero.
    end: float
    low: float
    high: float

    @property
    def name(self) -> str:
        return f"{self.label} ({self.note})" if self.note else self.label


@dataclass(frozen=True)
class BarSpec:
    """A weight to draw, with the half-width of its interval where it has one."""

    text: str
    weight: float
    reach: float | None = None
    note: str = ""
    signed: bool = True

    def figures(self, largest: float) -> tuple[str, str]:
        error = "" if self.reach is None else f"± {number(self.reach, largest)}"
        return number(self.weight, largest, "+" * self.signed), error


def bars(shown: Sequence[BarSpec]) -> tuple[list[Bar], float]:
    """A bar each, and where zero lies."""
    ends = [0, *(each.weight + side * (each.reach or 0) for each in shown for side in (-1, 1))]
    lowest, span = min(ends), max(ends) - min(ends) or 1
    largest = max((abs(each.weight) for each in shown), default=0)
    drawn = [
        Bar(
            feature_name(each.text),
            each.note,
            *each.figures(largest),
            each.weight > 0,
            palette.side(each.weight, each.signed),
            abs(each.weight) > (each.reach or 0),
            *((each.weight + side * (each.reach or 0) - lowest) / span for side in (0, -1, 1)),
        )
        for each in shown
    ]
    return drawn, -lowest / span
