"""Explanations in words, for a terminal or a pipe."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from whyso.testimony.report.report import Report, report
from whyso.testimony.result import Testimony
from whyso.views import console
from whyso.views.console import indented

_IN_A_TERMINAL = 3


def text_file(testimony: Testimony, theme: str) -> str:
    return draw(testimony, 100, None) + "\n"


def draw(testimony: Testimony, width: int, colours: Any) -> str:
    """The view, in one of rich's colour systems or in none."""
    return console.printed(_parts(report(testimony)), width, colours)


def _parts(view: Report) -> Iterator[RenderableType]:
    yield Text(view.question, "bold")
    yield indented(Text(f"{view.verdict}\n"))
    grid = console.grid("right", "left")
    for value, name, sureness in view.measures:
        grid.add_row(Text(value), Text.assemble(name, (f" ({sureness})", "dim")))
    yield indented(grid)
    yield from (indented(Text(note, "dim")) for note in view.notes)
    for claim in view.claims[:_IN_A_TERMINAL]:
        yield Text(f"\n{claim.title}", "bold")
        yield from (indented(Text(claim.input)), indented(Text(claim.said, "italic")))
        for name, status, detail in claim.checks:
            yield indented(
                console.hanging(console.mark(status), Text.assemble(f"{name}: ", (detail, "dim")))
            )
    if rest := view.shown(_IN_A_TERMINAL):
        yield Text(f"\n{rest}", "dim")
    yield Text(f"\n{view.footer}", "dim")
