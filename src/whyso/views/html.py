"""The view for a notebook, and the same as one self-contained page."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.cells import cell_len

from whyso.core.errors import require
from whyso.core.explanation import Explanation
from whyso.views import palette
from whyso.views.chart import entries
from whyso.views.regions import Regions
from whyso.views.summary import Summary, summarise

_LINE = 84  # The characters in a line under links.


def card(why: Explanation) -> str:
    """Inline styles only, which an untrusted notebook keeps, over the host's own colours."""
    return _card(why, summarise(why))


def page_file(why: Explanation, theme: str) -> bytes:
    """One file that fetches nothing. "auto" follows the reader's theme."""
    summary = summarise(why)
    return page(summary.question, _card(why, summary), theme).encode()


def page(title: str, body: str, theme: str) -> str:
    """A whole page around what `render` gave."""
    digest = b64encode(sha256(_script().encode()).digest()).decode()
    allowed = f"; script-src 'sha256-{digest}'" * ("<script>" in body)
    return render("page.html", title=title, body=Markup(body), theme=theme, allowed=allowed)


def render(template: str, **values: Any) -> str:
    """A template, with every value escaped."""
    return environment().get_template(template).render(**values)


def progress_bar(text: str, done: float) -> str:
    """A bar for a notebook, filled to the share that is done."""
    return render("progress.html", text=text, done=done)


def inputs(why: Explanation, summary: Summary) -> str:
    """The highlighted input with its legend."""
    every = entries(why)
    largest = max((abs(each.weight) for each in every), default=0)
    tips = [" ".join(each.figures(largest)).strip() for each in every] or [""] * len(why.features)
    images = image_sources(summary.regions) if summary.regions else None
    return Markup(render("inputs.html", view=summary, tips=tips, images=images, script=_script()))


def _card(why: Explanation, summary: Summary) -> str:
    diagram = summary.links.diagram(_LINE, cell_len) if summary.links else None
    return render("card.html", view=summary, inputs=inputs(why, summary), diagram=diagram)


def image_sources(regions: Regions) -> list[str]:
    """The image, plain and tinted, to embed in a page."""
    require("image", "Showing an image", "PIL")
    from whyso.views.overlay import as_jpeg, original, tinted

    pictures = (as_jpeg(make(regions)) for make in (original, tinted))
    return [f"data:image/jpeg;base64,{b64encode(file).decode()}" for file in pictures]


@cache
def _script() -> Markup:
    """The only one that a page may run."""
    return Markup((files("whyso.views") / "templates" / "output.js").read_text("utf-8"))


@cache
def environment() -> Environment:
    own = Environment(
        loader=PackageLoader("whyso.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    own.globals["palette"] = palette
    own.filters["tint"] = _tint
    own.filters["share"] = lambda share: f"{100 * share:.2f}%"
    return own


def _tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.2f})"
