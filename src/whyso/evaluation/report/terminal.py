"""An evaluation for a terminal or a pipe."""

from collections.abc import Iterator
from typing import Any

from rich.cells import cell_len
from rich.console import RenderableType
from rich.text import Text

from whyso.evaluation.report.report import Report, Table, report
from whyso.evaluation.result import Evaluation
from whyso.formatting import joined
from whyso.views import console
from whyso.views.console import indented

_NAMED_ROWS = 10


def text_file(evaluation: Evaluation, theme: str) -> str:
    return draw(evaluation, 100, None) + "\n"


def draw(evaluation: Evaluation, width: int, colours: Any) -> str:
    """The view, in one of rich's colour systems or in none."""
    return console.printed(_parts(report(evaluation), width), width, colours)


def _parts(view: Report, width: int) -> Iterator[RenderableType]:
    yield Text(view.question, "bold")
    yield indented(Text(view.verdict))
    if view.findings:
        yield Text()
    for name, status, detail in view.findings:
        yield indented(
            console.hanging(console.mark(status), Text.assemble(f"{name}. ", (detail, "dim")))
        )
    for warning in view.warnings:
        yield Text()
        yield console.warning(warning)
    for table in view.tables:
        if table.preface:
            yield Text(f"\n{table.preface}")
        yield Text(f"\n{table.title}", "bold")
        yield from map(indented, _grids(table, width - 2))
        if table.text:
            yield indented(Text(table.text, "dim"))
    if view.unmeasured:
        yield Text("\nNot measured", "bold")
        yield from (indented(Text(each)) for each in view.unmeasured)
    if view.unscored:
        yield Text("\nRows that could not be scored", "bold")
    for reason, rows in view.unscored:
        yield indented(Text.assemble(reason, (f" ({joined(rows, _NAMED_ROWS)})", "dim")))
    yield Text(f"\n{view.footer}", "dim")


def _grids(table: Table, width: int) -> Iterator[RenderableType]:
    """As many columns at a time as fit."""
    names = [Text(""), *(Text(line.name, "bold" * line.chosen) for line in table.lines)]
    room = width - min(max(name.cell_len for name in names), width // 2)
    groups: list[list[list[Text]]] = [[]]
    for at, header in enumerate(table.headers):
        cells = [line.cells[at] for line in table.lines]
        figures = max(cell_len(cell.value) for cell in cells)
        column = [Text(header, "dim")]
        column += [
            Text.assemble(c.value.rjust(figures), (f" ({c.interval})" * bool(c.interval), "dim"))
            for c in cells
        ]
        if groups[-1] and sum(2 + max(map(len, each)) for each in (*groups[-1], column)) > room:
            groups.append([])
        groups[-1].append(column)
    for columns in groups:
        grid = console.grid("left", *["left"] * len(columns))
        grid.columns[0].no_wrap = False
        for row in [*zip(names, *columns, strict=True)][not any(table.headers) :]:
            grid.add_row(*row)
        yield grid
