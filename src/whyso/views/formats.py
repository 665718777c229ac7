"""How any kind of result is saved, printed and shown in a notebook."""

import os
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeAlias

from whyso.core.errors import SettingError, quote, quote_all, require, unknown_choice
from whyso.core.files import write_bytes

if TYPE_CHECKING:
    from pandas import DataFrame

# From a result and a theme to the content of a file. Text is written as UTF-8.
Writer: TypeAlias = Callable[[Any, str], str | bytes]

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
    """Every way to show one kind of result."""

    noun: str
    formats: Mapping[str, Writer]  # By file ending.
    terminal: Callable[[Any, int, Any], str]  # Of a result, a width and a colour system or None.
    notebook: Callable[[Any], str]
    rows: Callable[[Any], list[dict[str, Any]]] | None = None

    def render(self, result: Any, format: str, theme: str = "auto") -> bytes:
        """The content of a file in this format."""
        if format not in self.formats:
            raise unknown_choice("format", format, self.formats)
        check_view(format, theme)
        content = self.formats[format](result, theme)
        return content.encode() if isinstance(content, str) else content

    def save(self, result: Any, path: str | os.PathLike[str], *, theme: str = "auto") -> None:
        """Write the format that the file's name asks for."""
        if not isinstance(path, str | os.PathLike):
            raise SettingError(f'save() takes a path, such as "why.html", not {quote(path)}.')
        format = format_of(Path(path), self.formats, self.noun)
        write_bytes(Path(path), self.render(result, format, theme))

    def for_stdout(self, result: Any) -> str:
        """The terminal view, as wide and as coloured as standard output allows."""
        from whyso.views.console import fitted

        return fitted(partial(self.terminal, result), sys.stdout)

    def for_notebook(self, result: Any) -> str:
        """An HTML fragment that needs no style sheet, and can be read without scripts."""
        return self.notebook(result)

    def to_frame(self, result: Any) -> "DataFrame":
        assert self.rows
        require("tables", "A data frame", "pandas")
        from pandas import DataFrame

        return DataFrame(self.rows(result))


def view(name: str, **options: Any) -> Callable[..., Any]:
    """The function "module:function" of whyso, imported only when it is called."""
    return lambda *arguments: resolve_name(f"whyso.{name}")(*arguments, **options)


def format_of(path: Path, formats: Collection[str], noun: str) -> str:
    """The one of these formats that a file's name asks for."""
    ending = path.suffix.lower().removeprefix(".")
    format = "html" if ending == "htm" else ending
    if format not in formats:
        reason = _REASONS.get(format, "{} has no such format").format(noun)
        endings = quote_all(f".{name}" for name in formats)
        raise SettingError(f"Cannot save {quote(str(path))}: {reason}. End the name in: {endings}.")
    return format


def check_view(format: str, theme: str) -> None:
    """Refuse a theme that there is not, and a format whose library is not installed."""
    if theme not in THEMES:
        raise unknown_choice("theme", theme, THEMES)
    if format in ("png", "svg"):
        require("plot", f"Saving as {format.upper()}", "matplotlib")
