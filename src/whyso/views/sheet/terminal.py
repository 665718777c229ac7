"""A sheet for a terminal or a text file. Its tables stand in for its plots."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from whyso.views import console, palette
from whyso.views.console import indented
from whyso.views.sheet.blocks import Block, Drawing, Listing, Marks, Prose, Sheet, Table

_SHOWN = 20


def text_file(sheet: Sheet, theme: str) -> str:
    return draw(sheet, 100, None, whole=True) + "\n"


def draw(sheet: Sheet, width: int, colours: Any, *, whole: bool = False) -> str:
    parts = [console.printed([Text(sheet.title, "bold")], width, colours)]
    for block in sheet.blocks:
        if isinstance(block, Listing):
            parts += _listing(block, colours, whole)
        elif drawn := [*_parts(block)]:
            parts.append(console.printed(drawn, width, colours))
    return "\n".join([*parts, console.printed([Text(f"\n{sheet.footer}", "dim")], width, colours)])


def _parts(block: Block) -> Iterator[RenderableType]:
    if isinstance(block, Prose):
        if block.tone == "warning":
            yield from (Text(), console.warning(block.text))
        elif block.tone == "heading":
            yield Text(f"\n{block.text}", "bold")
        else:
            yield indented(Text(block.text, "dim" if block.tone == "muted" else ""))
    elif isinstance(block, Marks):
        grid = console.grid("left", "left")
        for name, status, detail in block.rows:
            grid.add_row(Text.assemble(console.mark(status), f" {name}"), Text(detail))
        yield indented(grid)
    elif isinstance(block, Table):
        grid = console.grid("left", *["right"] * (len(block.headers) - 1))
        for column in grid.columns:
            column.no_wrap = False
        grid.add_row(*(Text(header, "dim") for header in block.headers))
        for at, row in enumerate(block.rows):
            grid.add_row(*(Text(cell, "bold" * (at == block.chosen)) for cell in row))
        yield indented(grid)
    elif isinstance(block, Drawing):
        yield from (indented(Text(line)) for line in block.lines)


def _listing(listing: Listing, colours: Any, whole: bool) -> list[str]:
    """Never wrapped, so that each line stays one step of the model."""
    most = (
        None
        if whole or listing.shown is None
        else min(listing.shown, _SHOWN)
        if listing.in_columns
        else listing.shown
    )
    lines, drawn = listing.lines[:most], [f"  {listing.title}"] * bool(listing.title)
    width = max((len(line.figure) for line in lines), default=0)
    for line in lines:
        figure, indent = line.figure.rjust(width), "  " * (1 + line.depth)
        if colours and line.strength:
            figure = console.printed([Text(figure, palette.side(line.strength))], 10_000, colours)
        parts = (
            (figure, line.text)
            if listing.in_columns
            else (line.text, line.figure and figure.strip())
        )
        drawn.append(indent + "  ".join(filter(None, (*parts, line.note and f"({line.note})"))))
    if rest := len(listing.lines) - len(lines):
        drawn.append(f"  and {rest:,} more, which a .html or .txt file shows")
    return drawn
