"""Every way to show an audit."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from whyso import views
from whyso.core.files import write_bytes

if TYPE_CHECKING:
    from whyso.core.audit import Audit

FORMATS = ("txt", "html", "json")


def render(audit: "Audit", format: str, theme: str = "auto") -> bytes:
    """The content of a file in this format."""
    from whyso.core.storage import to_json
    from whyso.views import html
    from whyso.views.audit.terminal import draw

    views.check_view(format, theme)
    if format == "html":
        return html.page("Audit", for_notebook(audit), theme).encode()
    return (to_json(audit) if format == "json" else draw(audit, 100, None) + "\n").encode()


def save(audit: "Audit", path: str | os.PathLike[str], *, theme: str = "auto") -> None:
    """Write the format that the file's name asks for."""
    write_bytes(views.as_path(path), render(audit, views.format_of(Path(path), FORMATS), theme))


def for_stdout(audit: "Audit") -> str:
    """The terminal view, as wide and as coloured as standard output allows."""
    from whyso.views import console
    from whyso.views.audit.terminal import draw

    return console.fitted(lambda width, colours: draw(audit, width, colours), sys.stdout)


def for_notebook(audit: "Audit") -> str:
    """An HTML fragment that needs no style sheet or script."""
    from whyso.views import html
    from whyso.views.audit.report import report

    return html.render("audit.html", view=report(audit))
