"""The view for a notebook, and the same as one self-contained page."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from whyso.core.explanation import Explanation
from whyso.views import palette
from whyso.views.summary import summarise, weight_texts


def card(why: Explanation) -> str:
    """Inline styles only, which an untrusted notebook keeps, over the host's own colours."""
    return _render("card.html", why)


def page_file(why: Explanation, theme: str) -> bytes:
    """One file with no script, that fetches nothing. "auto" follows the reader's theme."""
    return _render("page.html", why, theme=theme).encode()


def progress_bar(text: str, done: float) -> str:
    """A bar for a notebook, filled to the share that is done."""
    return _environment().get_template("progress.html").render(text=text, done=done)


def _render(template: str, why: Explanation, **more: Any) -> str:
    tips = [" ".join(texts).strip() for texts in weight_texts(why)]
    return _environment().get_template(template).render(view=summarise(why), tips=tips, **more)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("whyso.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["palette"] = palette
    environment.filters["tint"] = _tint
    environment.filters["share"] = lambda share: f"{100 * share:.2f}%"
    return environment


def _tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.2f})"
