"""Weights as bars with intervals, placed on a common axis."""

from collections.abc import Sequence
from dataclasses import dataclass

from whyso.formatting import feature_name, number
from whyso.views import palette

TOP_FEATURES = 10


@dataclass(frozen=True)
class Bar:
    """One bar that is ready to draw.

    Attributes:
        note: What tells it from another bar with the same label.
        weight: Its figure, as text.
        error: The muted text after that, which says how sure it is.
        significant: Whether its interval leaves out zero.
        end, low, high: The places of its end and of its interval, from 0 to 1 along the chart.
    """

    label: str
    note: str
    weight: str
    error: str
    supports: bool
    colour: str
    significant: bool
    end: float
    low: float
    high: float
    tooltip: str = ""

    @property
    def name(self) -> str:
        """The label with the note."""
        return f"{self.label} ({self.note})" if self.note else self.label

    @property
    def has_interval(self) -> bool:
        """Whether there is an interval to draw."""
        return bool(self.error) or self.high > self.low


@dataclass(frozen=True)
class BarSpec:
    """A weight to draw, with the half-width of its interval where it has one."""

    text: str
    weight: float
    half_width: float | None = None
    note: str = ""
    signed: bool = True

    def figures(self, largest: float) -> tuple[str, str]:
        """Return the weight and its error as text, with the digits that suit `largest`."""
        error = "" if self.half_width is None else f"± {number(self.half_width, largest)}"
        return number(self.weight, largest, "+" if self.signed else ""), error


def place_bars(specs: Sequence[BarSpec]) -> tuple[list[Bar], float]:
    """Return a bar for each weight, and the place of zero."""
    ends = [0, *(spec.weight + side * (spec.half_width or 0) for spec in specs for side in (-1, 1))]
    lowest, span = min(ends), max(ends) - min(ends) or 1
    largest = max((abs(spec.weight) for spec in specs), default=0)
    placed = []
    for spec in specs:
        half_width = spec.half_width or 0
        bar = Bar(
            feature_name(spec.text),
            spec.note,
            *spec.figures(largest),
            supports=spec.weight > 0,
            colour=palette.side(spec.weight, spec.signed),
            significant=abs(spec.weight) > half_width,
            end=(spec.weight - lowest) / span,
            low=(spec.weight - half_width - lowest) / span,
            high=(spec.weight + half_width - lowest) / span,
        )
        placed.append(bar)
    return placed, -lowest / span
