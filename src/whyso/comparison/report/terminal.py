"""A comparison for a terminal or a pipe."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from whyso.comparison.report.sides import sides
from whyso.comparison.result import Comparison
from whyso.views import console, palette
from whyso.views.console import indented
from whyso.views.explanation.terminal import highlighted


def text_file(comparison: Comparison, theme: str) -> str:
    return draw(comparison, 80, None) + "\n"


def draw(comparison: Comparison, width: int, colours: Any) -> str:
    """The view, in one of rich's colour systems or in none."""
    return console.printed(_parts(comparison, width, bool(colours)), width, colours)


def _parts(comparison: Comparison, width: int, coloured: bool) -> Iterator[RenderableType]:
    view = sides(comparison)
    for side in view.sides:
        summary = side.summary
        yield Text.assemble(
            (side.name, "bold"), " · ", (summary.level, palette.LEVELS[summary.level])
        )
        yield indented(Text(f"{summary.question} {summary.answer}", "dim"))
        if side.doubt:
            yield indented(Text(side.doubt))
        for warning in summary.warnings:
            yield indented(Text(f"Warning: {warning}"))
        yield from highlighted(summary, width, coloured)
        yield indented(Text(side.finding))
        yield Text()
    yield Text("Agreement", "bold")
    grid = console.grid("right", "right", "left")
    grid.add_row(Text("in common", "dim"), Text("order", "dim"))
    for match in view.matches:
        grid.add_row(Text(match.overlap), Text(match.correlation), Text(match.names))
    yield indented(grid)
    yield indented(Text(view.caption, "dim"))
    yield Text(f"\n{view.footer}", "dim")
