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
    allowed = allowing(script()) * ("<script>" in body)
    return render("page.html", title=title, body=Markup(body), theme=theme, allowed=allowed)


def allowing(code: str) -> str:
    """The end of a content security policy that lets this script run, and no other."""
    return f"; script-src 'sha256-{b64encode(sha256(code.encode()).digest()).decode()}'"


def render(template: str, **values: Any) -> str:
    """A template, with every value escaped."""
    return environment().get_template(template).render(**values)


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
