"""Every way to show an evaluation."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyso import views
from whyso.core.errors import require, unknown
from whyso.core.files import write_bytes

if TYPE_CHECKING:
    from pandas import DataFrame

    from whyso.core.evaluation import Evaluation

FORMATS = ("txt", "html", "json", "csv")


def render(evaluation: "Evaluation", format: str, theme: str = "auto") -> bytes:
    """The content of a file in this format."""
    from whyso.core.storage import to_json
    from whyso.views import html, table
    from whyso.views.evaluation.terminal import draw

    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    views.check_view(format, theme)
    if format == "json":
        return to_json(evaluation).encode()
    if format == "html":
        return html.page("Evaluation", for_notebook(evaluation), theme).encode()
    return (
        table.as_csv(_rows(evaluation))
        if format == "csv"
        else (draw(evaluation, 100, None) + "\n").encode()
    )


def save(evaluation: "Evaluation", path: str | os.PathLike[str], *, theme: str = "auto") -> None:
    """Write the format that the file's name asks for."""
    write_bytes(
        views.as_path(path), render(evaluation, views.format_of(Path(path), FORMATS), theme)
    )


def for_stdout(evaluation: "Evaluation") -> str:
    """The terminal view, as wide and as coloured as standard output allows."""
    from whyso.views import console
    from whyso.views.evaluation.terminal import draw

    return console.fitted(lambda width, colours: draw(evaluation, width, colours), sys.stdout)


def for_notebook(evaluation: "Evaluation") -> str:
    """An HTML fragment that needs no style sheet or script."""
    from whyso.views import html
    from whyso.views.evaluation.report import report

    return html.render("evaluation.html", view=report(evaluation))


def to_frame(evaluation: "Evaluation") -> "DataFrame":
    """One row per method and measure."""
    require("tables", "A data frame", "pandas")
    from pandas import DataFrame

    return DataFrame(_rows(evaluation))


def _rows(evaluation: "Evaluation") -> list[dict[str, Any]]:
    from msgspec.structs import asdict

    return [
        {
            "method": name,
            "measure": measure,
            **asdict(score),
            "calls": result.calls,
            "seconds": result.seconds,
        }
        for name, result in evaluation.results.items()
        for measure, score in result.scores.items()
    ]
