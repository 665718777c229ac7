"""A report as HTML: a card with inline styles for a notebook, and an offline page around it."""

from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.cells import cell_len

from whyso.views import blocks, palette
from whyso.views.links import lay_out
from whyso.views.overlay import image_sources

# For each kind of block: its file in templates/blocks/, and the pixels of space above it.
TEMPLATES: dict[type[blocks.Block], tuple[str, int]] = {
    blocks.Heading: ("heading", 20),
    blocks.Subheading: ("subheading", 22),
    blocks.Paragraph: ("paragraph", 5),
    blocks.VerdictBox: ("verdict", 10),
    blocks.WarningBox: ("warning", 14),
    blocks.Checklist: ("checklist", 9),
    blocks.FindingList: ("findings", 16),
    blocks.Jump: ("jump", 6),
    blocks.Highlights: ("highlights", 6),
    blocks.Legend: ("legend", 10),
    blocks.Quotation: ("quotation", 10),
    blocks.ImageOverlay: ("overlay", 8),
    blocks.GeneratedText: ("output", 12),
    blocks.WordLinks: ("links", 8),
    blocks.LabelScores: ("scores", 8),
    blocks.BarChart: ("bars", 8),
    blocks.Table: ("table", 8),
    blocks.Plots: ("plots", 18),
    blocks.SizeChart: ("sizes", 8),
    blocks.Outline: ("outline", 8),
    blocks.Listing: ("listing", 12),
    blocks.Panel: ("panel", 16),
    blocks.Columns: ("columns", 22),
    blocks.Fold: ("fold", 8),
    blocks.CustomBlock: ("custom", 14),
}
_LINKED_CHARACTERS = 84  # In the line under links.


def card(report: blocks.Report) -> str:
    """Return a report with inline styles only, which even an untrusted notebook keeps."""
    return render("card.html", report=report)


def page(title: str, body: str, theme: str) -> str:
    """Return a page that fetches nothing, around trusted HTML. "auto" is the reader's theme."""
    policy = script_policy(_output_script()) if "<script>" in body else ""
    return render("page.html", title=title, body=Markup(body), theme=theme, script_policy=policy)


def script_policy(code: str) -> str:
    """Return the end of a content security policy that lets this script run, and no other."""
    return Markup(f"; script-src 'sha256-{b64encode(sha256(code.encode()).digest()).decode()}'")


def render(template: str, **values: Any) -> str:
    """Fill in a template of templates/, or one by its path within whyso. Values are escaped."""
    return environment().get_template(template).render(**values)


@cache
def environment() -> Environment:
    """Return the Jinja environment, with the functions and filters that the templates use."""
    own = Environment(
        loader=ChoiceLoader([PackageLoader("whyso.views"), PackageLoader("whyso", ".")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    own.globals.update(
        palette=palette,
        draw=_draw,
        image_sources=image_sources,
        lay_out=lambda block: lay_out(block, _LINKED_CHARACTERS, cell_len),
        output_script=_output_script,
    )
    own.filters.update(tint=_tint, share=lambda share: f"{100 * share:.2f}%")
    return own


def _draw(content: Iterable[blocks.Block], *, flush: bool = True) -> Markup:
    """Return blocks one under another. With `flush`, there is no space above the first."""
    drawn: list[str] = []
    for block in blocks.blocks_for("page", content):
        template, space = TEMPLATES[type(block)]
        margin = 0 if flush and not drawn else space
        inner = render(f"blocks/{template}.html", block=block).strip()
        drawn.append(f'<div style="margin-top:{margin}px">{inner}</div>')
    return Markup("\n".join(drawn))


@cache
def _output_script() -> Markup:
    """Return the only script that the page of a report may run."""
    return Markup((files("whyso.views") / "templates" / "output.js").read_text("utf-8"))


def _tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.2f})"
