"""A comparison in a notebook, and as a page."""

from whyso.comparison.report.sides import sides
from whyso.comparison.result import Comparison
from whyso.views import html
from whyso.views.explanation.page import inputs


def card(comparison: Comparison) -> str:
    view = sides(comparison)
    shown = zip(comparison.explanations.values(), view.sides, strict=True)
    highlighted = [inputs(why, side.summary) for why, side in shown]
    return html.render("comparison.html", view=view, inputs=highlighted)


def page_file(comparison: Comparison, theme: str) -> str:
    return html.page("Side by side", card(comparison), theme)
