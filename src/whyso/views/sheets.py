"""Every format of a result that is shown as a sheet."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyso import views
from whyso.core.errors import require, unknown
from whyso.core.files import write_bytes

if TYPE_CHECKING:
    from pandas import DataFrame

    from whyso.views.sheet import Sheet

_PLAIN = ("txt", "html", "json")
_FIGURES = (*_PLAIN, "csv", "png", "svg")


@dataclass(frozen=True)
class Sheets:
    """`module` has `sheet(result)`, and for CSV `rows(result)`. It is imported on first use."""

    module: str
    formats: tuple[str, ...]

    def render(self, result: Any, format: str, theme: str = "auto") -> bytes:
        """The content of a file in this format."""
        from whyso.core.storage import to_json
        from whyso.views import html, table
        from whyso.views.sheet_terminal import draw

        if format not in self.formats:
            raise unknown("format", format, self.formats)
        views.check_view(format, theme)
        if format == "json":
            return to_json(result).encode()
        if format == "csv":
            return table.as_csv(self._own("rows")(result))
        sheet = self._sheet(result)
        if format == "html":
            return html.page(sheet.title, html.render("sheet.html", view=sheet), theme).encode()
        if format == "txt":
            return (draw(sheet, 100, None, whole=True) + "\n").encode()
        from whyso.views.sheet_picture import picture

        return picture(sheet, format, theme)

    def save(self, result: Any, path: str | os.PathLike[str], *, theme: str = "auto") -> None:
        """Write the format that the file's name asks for."""
        place = views.as_path(path)
        write_bytes(place, self.render(result, views.format_of(Path(path), self.formats), theme))

    def for_stdout(self, result: Any) -> str:
        """The terminal view, as wide and as coloured as standard output allows."""
        from whyso.views import console
        from whyso.views.sheet_terminal import draw

        sheet = self._sheet(result)
        return console.fitted(lambda width, colours: draw(sheet, width, colours), sys.stdout)

    def for_notebook(self, result: Any) -> str:
        """An HTML fragment that needs no style sheet or script."""
        from whyso.views import html

        return html.render("sheet.html", view=self._sheet(result))

    def to_frame(self, result: Any) -> "DataFrame":
        require("tables", "A data frame", "pandas")
        from pandas import DataFrame

        return DataFrame(self._own("rows")(result))

    def _sheet(self, result: Any) -> "Sheet":
        sheet: Sheet = self._own("sheet")(result)
        return sheet

    def _own(self, name: str) -> Callable[[Any], Any]:
        function: Callable[[Any], Any] = getattr(import_module(self.module), name)
        return function


OVERVIEWS = Sheets("whyso.views.readable.overview", _PLAIN)
TRADEOFFS = Sheets("whyso.views.readable.tradeoff", _FIGURES)
PROBINGS = Sheets("whyso.views.probing", _FIGURES)
