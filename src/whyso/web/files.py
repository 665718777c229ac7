"""The pages' own templates, styles and scripts."""

from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader
from starlette.responses import Response

from whyso.views import html
from whyso.web.guard import Refusal

_TYPES = {"css": "text/css", "js": "text/javascript"}


def render(template: str, **values: Any) -> str:
    """A template of the server's or of the library's, with every value escaped."""
    return _environment().get_template(template).render(**values)


def static(name: str) -> Response:
    """Only what is listed, so no name can lead to another file."""
    if name not in _static():
        raise Refusal(404, "There is no such page.")
    return Response(_static()[name], media_type=_TYPES[name.rpartition(".")[2]])


@cache
def _static() -> dict[str, str]:
    own = [*(files("whyso.web") / "static").iterdir(), files("whyso.views") / "templates/output.js"]
    found = {each.name: each.read_text("utf-8") for each in own if each.name.endswith((*_TYPES,))}
    return found | {"base.css": render("page.css") + found["base.css"]}


@cache
def _environment() -> Environment:
    loader = ChoiceLoader([PackageLoader("whyso.web"), PackageLoader("whyso.views")])
    return html.environment().overlay(loader=loader)
