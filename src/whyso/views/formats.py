"""The formats that a kind of result has, and how it is saved, printed and shown in a notebook.

The command line imports this module to list formats, so each medium is imported only when used.
"""

import os
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from whyso.core.errors import SettingError, quote, quote_all, require, unknown_choice
from whyso.core.files import write_bytes

if TYPE_CHECKING:
    from pandas import DataFrame


THEMES = ("auto", "light", "dark")

# Why a result may lack a format that a user could expect of it.
_REASONS = {
    "": "the name has no ending to tell the format by",
    "csv": "{} is not one table",
    "json": "{} is not stored to be opened again",
    "npz": "only attention is stored as arrays",
    "pdf": "whyso writes no PDF, but a browser can print the .html as one",
    "png": "{} is not drawn as a picture",
    "svg": "{} is not drawn as a picture",
    "text": "only an explanation is told in one paragraph",
}


@dataclass(frozen=True)
class Views:
    """Every way to show one kind of result. Functions are named as "module:function".

    Attributes:
        noun: What an error message calls the result.
        formats: Its file endings. Of "txt", "html", "json", "csv", "png" and "svg", each is written
            from `report`, from `rows` or from the result's fields.
        report: A function from the result to its `Report`.
        rows: A function from the result to a list of dicts, for CSV and for a data frame.
        csv_rows: The same for CSV alone, where that has more columns.
        writers: For a format that is written in another way, a function from the result and a
            theme to the file's text or bytes.
        notebook: A function from the result to HTML, where that is more than the report.
        text_width: The columns of a text file.
        other_audiences: The views for each reader other than "analyst".
    """

    noun: str
    formats: tuple[str, ...]
    report: str
    rows: str = ""
    csv_rows: str = ""
    writers: Mapping[str, str] = field(default_factory=dict)
    notebook: str = ""
    text_width: int = 100
    other_audiences: Mapping[str, "Views"] = field(default_factory=dict)

    def for_audience(self, audience: object) -> "Views":
        """Return the views that are meant for this reader."""
        audiences = {"analyst": self, **self.other_audiences}
        if not isinstance(audience, str) or audience not in audiences:
            raise unknown_choice("audience", audience, audiences)
        return audiences[audience]

    def render(self, result: Any, format: str, theme: str = "auto") -> bytes:
        """Return the content of a file in this format. Text is in UTF-8."""
        if format not in self.formats:
            raise unknown_choice("format", format, self.formats)
        check_theme_and_format(format, theme)
        content = self._content(result, format, theme)
        return content.encode() if isinstance(content, str) else content

    def save(
        self,
        result: Any,
        path: str | os.PathLike[str],
        *,
        theme: str = "auto",
        audience: str = "analyst",
    ) -> None:
        """Write the format that the file's name asks for."""
        views = self.for_audience(audience)
        if not isinstance(path, str | os.PathLike):
            raise SettingError(f'save() takes a path, such as "why.html", not {quote(path)}.')
        format = format_of(Path(path), views.formats, views.noun)
        write_bytes(Path(path), views.render(result, format, theme))

    def terminal(self, result: Any, width: int, colours: Any) -> str:
        """Return the report for a terminal, in one of rich's colour systems or in None."""
        from whyso.views.terminal.report import draw_report

        return draw_report(resolve_name(self.report)(result), width, colours)

    def for_stdout(self, result: Any) -> str:
        """Return the report as wide and as coloured as standard output allows."""
        from whyso.views.terminal.screen import fit_to_stream

        return fit_to_stream(partial(self.terminal, result), sys.stdout)

    def for_notebook(self, result: Any) -> str:
        """Return an HTML fragment that needs no style sheet, and can be read without scripts."""
        from whyso.views.html import card

        if self.notebook:
            return str(resolve_name(self.notebook)(result))
        return card(resolve_name(self.report)(result))

    def to_frame(self, result: Any) -> "DataFrame":
        """Return the result's rows as a data frame."""
        require("tables", "A data frame", "pandas")
        from pandas import DataFrame

        frame = DataFrame(resolve_name(self.rows)(result))
        # A column of nothing but None would hold objects.
        return frame.astype({"stderr": float}) if "stderr" in frame else frame

    def _content(self, result: Any, format: str, theme: str) -> str | bytes:
        if format in self.writers:
            content: str | bytes = resolve_name(self.writers[format])(result, theme)
            return content
        if format == "json":
            from whyso.core.storage import to_json

            return to_json(result)
        if format == "csv":
            from whyso.formatting import as_csv

            return as_csv(resolve_name(self.csv_rows or self.rows)(result))
        report = resolve_name(self.report)(result)
        if format == "html":
            from whyso.views.html import card, page

            return page(report.name or report.title, card(report), theme)
        if format in ("png", "svg"):
            from whyso.views.picture.report import picture_file

            return picture_file(report, format, theme)
        from whyso.views.terminal.report import draw_report

        return draw_report(report, self.text_width, None, whole=True) + "\n"


def format_of(path: Path, formats: Collection[str], noun: str) -> str:
    """Return the one of these formats that a file's name asks for."""
    ending = path.suffix.lower().removeprefix(".")
    format = "html" if ending == "htm" else ending
    if format not in formats:
        reason = _REASONS.get(format, "{} has no such format").format(noun)
        endings = quote_all(f".{name}" for name in formats)
        raise SettingError(f"Cannot save {quote(str(path))}: {reason}. End the name in: {endings}.")
    return format


def check_theme_and_format(format: str, theme: str) -> None:
    """Refuse an unknown theme, and a format whose library is not installed."""
    if theme not in THEMES:
        raise unknown_choice("theme", theme, THEMES)
    if format in ("png", "svg"):
        require("plot", f"Saving as {format.upper()}", "matplotlib")
