"""What the HTML views are made of: templates that escape every value, and a page around them."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from whyso.views import palette


def page(title: str, body: str, theme: str) -> str:
    """A whole page around what `render` gave."""
    digest = b64encode(sha256(script().encode()).digest()).decode()
    allowed = f"; script-src 'sha256-{digest}'" * ("<script>" in body)
    return render("page.html", title=title, body=Markup(body), theme=theme, allowed=allowed)


def render(template: str, **values: Any) -> str:
    """A template, with every value escaped."""
    return environment().get_template(template).render(**values)


def progress_bar(text: str, done: float) -> str:
    """A bar for a notebook, filled to the share that is done."""
    return render("progress.html", text=text, done=done)


@cache
def script() -> Markup:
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
