"""Every way to show an explanation. Each view is imported when it is first used."""

import os
import sys
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from whyso.core.errors import Error, SettingError, brief, listing, require, unknown
from whyso.core.files import write_bytes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from whyso.core.explanation import Explanation

# A file ending, and the function of (explanation, theme) that gives such a file's bytes.
FORMATS = {
    "txt": "terminal:text_file",
    "text": "prose.account:text_file",
    "html": "html:page_file",
    "json": "table:json_file",
    "csv": "table:csv_file",
    "png": "plot:png_file",
    "svg": "plot:svg_file",
}
AUDIENCES = {
    "analyst": FORMATS,
    "subject": {"html": "notice:page_file", "txt": "notice:text_file", "text": "notice:text_file"},
}
THEMES = ("auto", "light", "dark")


def format_of(path: Path, formats: Collection[str] = FORMATS) -> str:
    """The format that a file's name asks for."""
    ending = path.suffix.lower().removeprefix(".")
    if ending not in (*formats, "htm"):
        endings = listing(f".{name}" for name in formats)
        raise SettingError(f"Cannot tell the format of {brief(str(path))}. End it in: {endings}.")
    return "html" if ending == "htm" else ending


def check_view(format: str, theme: str, audience: str = "analyst") -> None:
    """Refuse a view that cannot be made here."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if not isinstance(audience, str) or audience not in AUDIENCES:
        raise unknown("audience", audience, AUDIENCES)
    if format not in AUDIENCES[audience]:
        raise SettingError(f"A notice is .html or .txt, not {format}. For a PDF, print the .html.")
    if theme not in THEMES:
        raise unknown("theme", theme, THEMES)
    if FORMATS[format].startswith("plot"):
        require("plot", f"Saving as {format.upper()}", "matplotlib")


def render(
    why: "Explanation", format: str, theme: str = "auto", audience: str = "analyst"
) -> bytes:
    """The content of a file in this format."""
    check_view(format, theme, audience)
    module, function = AUDIENCES[audience][format].split(":")
    return bytes(getattr(import_module(f"whyso.views.{module}"), function)(why, theme))


def save(
    why: "Explanation",
    path: str | os.PathLike[str],
    *,
    theme: str = "auto",
    audience: str = "analyst",
) -> None:
    """Write the format that the file's name asks for."""
    write_bytes(as_path(path), render(why, format_of(Path(path)), theme, audience))


def as_path(path: object) -> Path:
    """What `save` was given, if it is a path."""
    if not isinstance(path, str | os.PathLike):
        raise SettingError(f'save() takes a path, such as "why.html", not {brief(path)}.')
    return Path(path)


def describe(why: "Explanation") -> str:
    """A paragraph in everyday words."""
    from whyso.views.prose.account import account

    return str(account(why))


def for_stdout(why: "Explanation") -> str:
    """The terminal view, as wide and as coloured as standard output allows."""
    from whyso.views.terminal import for_stream

    return for_stream(why, sys.stdout)


def for_notebook(why: "Explanation") -> str:
    """An HTML fragment that needs no style sheet or script."""
    from whyso.views.html import card

    return card(why)


def plot_tradeoff(why: "Explanation", ax: "Axes | None") -> "Axes":
    """Fidelity against size."""
    from whyso.views.sizes import sizes

    if (steps := sizes(why)) is None:
        raise Error(
            "This explanation's size was not limited, so there is no trade to plot. Explain with "
            'whyso.Lime(complexity=5), or with the surrogate "tree" or "rules".'
        )
    require("plot", "A plot", "matplotlib")
    from whyso.views.tradeoff import draw_tradeoff

    return draw_tradeoff(why, steps, ax)


def to_frame(why: "Explanation") -> "DataFrame":
    """One row per feature."""
    require("tables", "A data frame", "pandas")
    from pandas import DataFrame

    from whyso.views.table import feature_rows

    frame = DataFrame(feature_rows(why))
    return frame.astype({"stderr": float}) if "stderr" in frame else frame
