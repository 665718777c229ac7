"""An explanation in a notebook, and as a page."""

from base64 import b64encode

from markupsafe import Markup
from rich.cells import cell_len

from whyso.core.errors import require
from whyso.core.explanation import Explanation
from whyso.views.explanation.regions import Regions
from whyso.views.explanation.summary import Summary, summarise
from whyso.views.explanation.weights import entries
from whyso.views.html import page, render, script

_LINE = 84  # The characters in a line under links.


def card(why: Explanation) -> str:
    """Inline styles only, which an untrusted notebook keeps, over the host's own colours."""
    return _card(why, summarise(why))


def page_file(why: Explanation, theme: str) -> str:
    """One file that fetches nothing. "auto" follows the reader's theme."""
    summary = summarise(why)
    return page(summary.question, _card(why, summary), theme)


def inputs(why: Explanation, summary: Summary) -> str:
    """The highlighted input with its legend."""
    every = entries(why)
    largest = max((abs(each.weight) for each in every), default=0)
    tips = [" ".join(each.figures(largest)).strip() for each in every] or [""] * len(why.features)
    images = image_sources(summary.regions) if summary.regions else None
    return Markup(
        render("explanation/inputs.html", view=summary, tips=tips, images=images, script=script())
    )


def _card(why: Explanation, summary: Summary) -> str:
    diagram = summary.links.diagram(_LINE, cell_len) if summary.links else None
    return render(
        "explanation/card.html", view=summary, inputs=inputs(why, summary), diagram=diagram
    )


def image_sources(regions: Regions) -> list[str]:
    """The image, plain and tinted, to embed in a page."""
    require("image", "Showing an image", "PIL")
    from whyso.views.explanation.overlay import as_jpeg, original, tinted

    pictures = (as_jpeg(make(regions)) for make in (original, tinted))
    return [f"data:image/jpeg;base64,{b64encode(file).decode()}" for file in pictures]
