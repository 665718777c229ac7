"""Every way to show explanations in words. None shows one without its tests."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from whyso import views
from whyso.core.files import write_bytes

if TYPE_CHECKING:
    from whyso.core.evaluation import Score
    from whyso.core.testimony import Testimony

FORMATS = ("txt", "html", "json")


def verdict_of(scores: Mapping[str, "Score"]) -> str:
    """What the tests come to. They can expose an explanation, but not prove it."""
    told = []
    if cited := scores.get("cited-matter"):
        told.append(
            f"The cited words matter more than others in {_of(cited)} explanations that single "
            "some out."
        )
    if mentioned := scores.get("mentioned"):
        told.append(f"An added word that flips the answer is mentioned in {_of(mentioned)} cases.")
    if (las := scores.get("las")) and las.low is not None and las.high is not None:
        effect = "help" if las.low > 0 else "mislead" if las.high < 0 else "are not shown to help"
        told.append(f"Beyond leaking the label, they {effect} a simulator.")
    return " ".join(
        [*told, "Take them as claims, not as how the model decided."]
        if told
        else ["No test could be made, so these are untested claims."]
    )


def _of(score: "Score") -> str:
    return f"{round(score.value * score.rows):,} of {score.rows:,}"


def render(testimony: "Testimony", format: str, theme: str = "auto") -> bytes:
    """The content of a file in this format."""
    from whyso.core.storage import to_json
    from whyso.views import html
    from whyso.views.testimony.report import draw

    views.check_view(format, theme)
    if format == "html":
        return html.page("Explanations in words", for_notebook(testimony), theme).encode()
    return (to_json(testimony) if format == "json" else draw(testimony, 100, None) + "\n").encode()


def save(testimony: "Testimony", path: str | os.PathLike[str], *, theme: str = "auto") -> None:
    """Write the format that the file's name asks for."""
    write_bytes(views.as_path(path), render(testimony, views.format_of(Path(path), FORMATS), theme))


def for_stdout(testimony: "Testimony") -> str:
    """The terminal view, as wide and as coloured as standard output allows."""
    from whyso.views import console
    from whyso.views.testimony.report import draw

    return console.fitted(lambda width, colours: draw(testimony, width, colours), sys.stdout)


def for_notebook(testimony: "Testimony") -> str:
    """An HTML fragment that needs no style sheet or script."""
    from whyso.views import html
    from whyso.views.testimony.report import report

    return html.render("testimony.html", view=report(testimony))
