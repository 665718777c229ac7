"""A line plot as data, with the places of its ticks, points and intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

# The value and the label of each tick. The first and the last are the plot's edges.
Ticks: TypeAlias = Sequence[tuple[float, str]]


@dataclass(frozen=True)
class Series:
    """One line. With no `xs`, it is one level across the whole plot."""

    name: str
    colour: str
    xs: Sequence[float] | None
    ys: Sequence[float]
    dashes: tuple[int, ...] = ()
    intervals: Sequence[tuple[float, float]] = ()
    has_markers: bool = True


@dataclass(frozen=True)
class Plot:
    """Lines on two axes. Its methods give places from 0 to 1, rightward and upward."""

    title: str
    x_label: str
    series: Sequence[Series]
    x_ticks: Ticks
    y_ticks: Ticks
    logarithmic: bool = False

    def x_place(self, x: float) -> float:
        """Return the place of a value on the horizontal axis."""
        warp = math.log if self.logarithmic else float
        left, right = warp(self.x_ticks[0][0]), warp(self.x_ticks[-1][0])
        return (warp(x) - left) / (right - left)

    def y_place(self, y: float) -> float:
        """Return the place of a value on the vertical axis."""
        low, high = self.y_ticks[0][0], self.y_ticks[-1][0]
        return (y - low) / (high - low or 1)

    def points(self, series: Series) -> list[tuple[float, float]]:
        """Return the places that a line goes through."""
        if series.xs is None:
            level = self.y_place(series.ys[0])
            return [(0, level), (1, level)]
        pairs = zip(series.xs, series.ys, strict=True)
        return [(self.x_place(x), self.y_place(y)) for x, y in pairs]

    def markers(self, series: Series) -> list[tuple[float, float]]:
        """Return the points of a line that get a dot."""
        return self.points(series) if series.xs and series.has_markers else []

    def whiskers(self, series: Series) -> list[tuple[float, float, float]]:
        """Return the horizontal place and the two ends of each interval."""
        pairs = zip(self.points(series), series.intervals, strict=False)
        return [(x, self.y_place(low), self.y_place(high)) for (x, _), (low, high) in pairs]


def integer_ticks(series: Sequence[Series]) -> Ticks:
    """Return about a dozen whole numbers at most, which span the x values."""
    xs = [x for each in series for x in each.xs or ()]
    first, last = int(min(xs)), int(max(*xs, min(xs) + 1))
    step = math.ceil((last - first) / 12)
    return [(x, str(x)) for x in range(first, last + step, step)]


def log_ticks(series: Sequence[Series]) -> Ticks:
    """Return the powers of ten that span the x values."""
    xs = [x for each in series for x in each.xs or ()]
    first, last = math.floor(math.log10(min(xs))), math.ceil(math.log10(max(xs)))
    return [(10.0**n, f"{10**n:,}") for n in range(first, max(last, first + 1) + 1)]


def value_ticks(series: Sequence[Series], *, percent: bool = True) -> Ticks:
    """Return about five round numbers that span the y values and their intervals."""
    ys = [y for each in series for y in each.ys]
    ys += [end for each in series for interval in each.intervals for end in interval]
    low, high = min(ys), max(*ys, min(ys) + 0.02)
    unit = 10 ** math.floor(math.log10((high - low) / 5))
    gap = next(unit * n for n in (1, 2, 5, 10, 20) if 5 * unit * n >= high - low)
    steps = range(math.floor(low / gap + 1e-9), math.ceil(high / gap - 1e-9) + 1)
    scale, sign = (100, "%") if percent else (1, "")
    return [(n * gap, f"{n * gap * scale:g}{sign}".replace("-", "−")) for n in steps]
