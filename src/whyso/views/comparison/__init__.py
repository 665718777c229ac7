"""Every way to show a comparison."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from whyso import views
from whyso.core.errors import unknown
from whyso.core.files import write_bytes

if TYPE_CHECKING:
    from whyso.core.comparison import Comparison

FORMATS = ("txt", "html", "json", "csv", "png", "svg")


def render(comparison: "Comparison", format: str, theme: str = "auto") -> bytes:
    """The content of a file in this format."""
    from whyso.core.storage import to_json
    from whyso.views import console, html, table
    from whyso.views.comparison.terminal import parts

    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    views.check_view(format, theme)
    if format == "json":
        return to_json(comparison).encode()
    if format == "html":
        return html.page("Side by side", for_notebook(comparison), theme).encode()
    if format == "csv":
        named = comparison.explanations.items()
        return table.as_csv(
            [{"explanation": name} | row for name, why in named for row in table.csv_rows(why)]
        )
    if format == "txt":
        return (console.printed(parts(comparison, 80, False), 80, None) + "\n").encode()
    from whyso.views.comparison.plot import picture

    return picture(comparison, format, theme)


def save(comparison: "Comparison", path: str | os.PathLike[str], *, theme: str = "auto") -> None:
    """Write the format that the file's name asks for."""
    write_bytes(
        views.as_path(path), render(comparison, views.format_of(Path(path), FORMATS), theme)
    )


def for_stdout(comparison: "Comparison") -> str:
    """The terminal view, as wide and as coloured as standard output allows."""
    from whyso.views import console
    from whyso.views.comparison.terminal import parts

    def draw(width: int, colours: object) -> str:
        return console.printed(parts(comparison, width, bool(colours)), width, colours)

    return console.fitted(draw, sys.stdout)


def for_notebook(comparison: "Comparison") -> str:
    """An HTML fragment that needs no style sheet or script."""
    from whyso.views import html
    from whyso.views.comparison.sides import sides

    view = sides(comparison)
    shown = zip(comparison.explanations.values(), view.sides, strict=True)
    return html.render(
        "comparison.html", view=view, inputs=[html.inputs(why, side.summary) for why, side in shown]
    )
