"""A sheet, and the blocks that it is made of."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from whyso.core.records import ResultWarning, SkippedRows
from whyso.formatting import counted, messages, one_line

_ROWS_NAMED = 5


@dataclass(frozen=True)
class Prose:
    text: str
    tone: str = "muted"  # Or "verdict", "plain", "warning", "heading".


@dataclass(frozen=True)
class Marks:
    """Rows of a name, a status, and what is said of it."""

    rows: list[tuple[str, str, str]]


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[str]]
    chosen: int | None = None


@dataclass(frozen=True)
class Line:
    """One line of a model. `strength` is from -1 to 1."""

    text: str
    figure: str = ""
    strength: float = 0.0
    depth: int = 0
    note: str = ""


@dataclass(frozen=True)
class Listing:
    """Lines past `shown` are folded away, or on a terminal only counted."""

    lines: list[Line]
    shown: int | None = None
    in_columns: bool = False
    title: str = ""


@dataclass(frozen=True)
class Series:
    """With no `xs`, one level across the whole plot."""

    name: str
    colour: str
    xs: Sequence[float] | None
    ys: Sequence[float]
    dashes: tuple[int, ...] = ()
    intervals: Sequence[tuple[float, float]] = ()


@dataclass(frozen=True)
class Plot:
    title: str
    across: str
    series: list[Series]
    percent: bool = True
    logarithmic: bool = False

    @property
    def ticks(self) -> tuple[list[tuple[float, str]], list[tuple[float, str]]]:
        """Across and up. The first and the last of each are the plot's edges."""
        xs = [x for each in self.series for x in each.xs or ()]
        if self.logarithmic:
            first, last = math.floor(math.log10(min(xs))), math.ceil(math.log10(max(xs)))
            across = [(10.0**n, f"{10**n:,}") for n in range(first, max(last, first + 1) + 1)]
        else:
            first, last = int(min(xs)), int(max(max(xs), min(xs) + 1))
            step = math.ceil((last - first) / 12)
            across = [(x, str(x)) for x in range(first, last + step, step)]
        ys = [y for s in self.series for y in (*s.ys, *(end for i in s.intervals for end in i))]
        low, high = min(ys), max(*ys, min(ys) + 0.02)
        unit = 10 ** math.floor(math.log10((high - low) / 5))
        gap = next(unit * n for n in (1, 2, 5, 10, 20) if 5 * unit * n >= high - low)
        steps = range(math.floor(low / gap + 1e-9), math.ceil(high / gap - 1e-9) + 1)
        scale, sign = (100, "%") if self.percent else (1, "")
        return across, [(n * gap, f"{n * gap * scale:g}{sign}".replace("-", "−")) for n in steps]

    def placed(self, x: float | None, y: float | None) -> tuple[float, float]:
        """From 0 to 1, rightward and upward."""
        across, up = self.ticks
        warp = math.log if self.logarithmic else float
        left, right, low, high = warp(across[0][0]), warp(across[-1][0]), up[0][0], up[-1][0]
        return (
            0 if x is None else (warp(x) - left) / (right - left),
            0 if y is None else (y - low) / (high - low),
        )

    def points(self, series: Series) -> list[tuple[float, float]]:
        if series.xs is None:
            level = self.placed(None, series.ys[0])[1]
            return [(0, level), (1, level)]
        return [self.placed(x, y) for x, y in zip(series.xs, series.ys, strict=True)]

    def whiskers(self, series: Series) -> list[tuple[float, float, float]]:
        """The place across, and the two ends, of each interval."""
        xs: Sequence[float | None] = series.xs or (None,)
        pairs = zip(xs, series.intervals, strict=False)
        return [(*self.placed(x, low), self.placed(x, high)[1]) for x, (low, high) in pairs]


@dataclass(frozen=True)
class Plots:
    plots: list[Plot]


@dataclass(frozen=True)
class Drawing:
    """A template of its own in a page, and a few lines on a terminal."""

    template: str
    view: object
    lines: Sequence[str] = ()


Block: TypeAlias = Prose | Marks | Table | Listing | Plots | Drawing


@dataclass(frozen=True)
class Sheet:
    """All text here is inert, though not yet escaped for any one format."""

    title: str
    blocks: list[Block]
    footer: str


def notes(warnings: Iterable[ResultWarning], unscored: Iterable[SkippedRows]) -> Iterator[Prose]:
    """The warnings, and the rows that were left out."""
    yield from (Prose(message, "warning") for message in messages(warnings))
    for each in unscored:
        named = ", ".join(each.rows[:_ROWS_NAMED]) + ", …" * (len(each.rows) > _ROWS_NAMED)
        told = f"Left out of {each.what}: {counted(len(each.rows), 'row')}, where {each.reason}"
        yield Prose(one_line(f"{told} ({named}).", 600))
