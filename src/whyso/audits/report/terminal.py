"""An audit's leading findings, for a terminal or a pipe."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from whyso.audits.report.report import Example, Report, report
from whyso.audits.result import Audit
from whyso.formatting import one_line
from whyso.views import console, palette
from whyso.views.console import indented

_DRIVERS = 8
_LABELS = 10
_FAILURES = 3
_MISTAKES = 12
_PUSHERS = 3
_STRONG = 0.5  # Of the largest weight for the decision.


def text_file(audit: Audit, theme: str) -> str:
    return draw(audit, 100, None) + "\n"


def draw(audit: Audit, width: int, colours: Any) -> str:
    """The view, in one of rich's colour systems or in none."""
    return console.printed(_parts(report(audit)), width, colours)


def _parts(view: Report) -> Iterator[RenderableType]:
    yield Text("What does the model rely on?", "bold")
    yield indented(Text(view.verdict))
    for warning in view.warnings:
        yield Text()
        yield console.warning(warning)
    leading, grid = (
        [card for card in view.cards if card.leads],
        console.grid("right", "left", "left"),
    )
    for card in leading:
        colour = palette.FINDINGS[card.status]
        grid.add_row(Text(f"{card.number}", "dim"), Text(card.tag, colour), Text(card.statement))
    if leading:
        yield Text("\nFindings", "bold")
        yield indented(grid)
    if more := len(view.cards) - len(leading):
        yield indented(Text(f"And {more} more, in the report.", "dim"))
    if view.mistakes:
        yield Text("\nMistakes", "bold")
    for example in view.mistakes[:_MISTAKES]:
        yield from _mistake(example)
    if view.drivers:
        yield Text("\nWhat drives each label", "bold")
    for label, bars in [*view.drivers.items()][:_LABELS]:
        terms = " · ".join(bar.term for bar in bars[:_DRIVERS])
        yield indented(Text.assemble((f"{label}: ", "bold"), terms))
    if view.failures:
        yield Text("\nRows that failed", "bold")
    for rows, reason in view.failures[:_FAILURES]:
        yield indented(Text(f"{one_line(rows, 40)}. {reason}"))
    yield Text(f"\n{view.scope} · {view.footer}", "dim")


def _mistake(example: Example) -> Iterator[RenderableType]:
    bar = _STRONG * max((run.strength for run in example.runs), default=0)
    strong = sorted((r for r in example.runs if r.strength >= bar > 0), key=lambda r: -r.strength)
    words = ", ".join(dict.fromkeys(f"“{one_line(run.text, 24)}”" for run in strong[:_PUSHERS]))
    yield indented(Text(one_line("".join(run.text for run in example.runs), 400)))
    why = Text(f"{example.title}: {example.caption}; ", "dim")
    why.append(f"pushed by {words}" if words else "no word is clearly to blame", "not dim")
    yield indented(indented(why))
