"""Every way to show attention. Each view is imported when it is first used."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from whyso.core.errors import SettingError, brief, unknown
from whyso.core.files import write_bytes
from whyso.views import THEMES, format_of

if TYPE_CHECKING:
    from whyso.core.attention import Attention

FORMATS = ("txt", "html", "json", "npz")


def render(attention: "Attention", format: str, theme: str = "auto") -> bytes:
    """The content of a file in this format."""
    from whyso.core.attention_storage import as_archive
    from whyso.core.storage import to_json
    from whyso.views.attention import terminal, viewer

    if theme not in THEMES:
        raise unknown("theme", theme, THEMES)
    if format == "npz":
        return as_archive(attention)
    if format == "json":
        return to_json(attention).encode()
    if format == "html":
        return viewer.page(attention, theme).encode()
    return (terminal.draw(attention, 80, None) + "\n").encode()


def save(attention: "Attention", path: str | os.PathLike[str], *, theme: str = "auto") -> None:
    """Write the format that the file's name asks for."""
    if not isinstance(path, str | os.PathLike):
        raise SettingError(f'save() takes a path, such as "attention.html", not {brief(path)}.')
    write_bytes(Path(path), render(attention, format_of(Path(path), FORMATS), theme))


def for_stdout(attention: "Attention") -> str:
    """One row as a heatmap, as wide and as coloured as standard output allows."""
    from whyso.views.attention.terminal import draw
    from whyso.views.console import fitted

    return fitted(lambda width, colours: draw(attention, width, colours), sys.stdout)


def for_notebook(attention: "Attention") -> str:
    """The viewer in a frame, after one row for a notebook that runs no scripts."""
    from whyso.views.attention.viewer import framed

    return framed(attention)
