"""Explanations in words in a notebook, and as a page."""

from whyso.testimony.report.report import report
from whyso.testimony.result import Testimony
from whyso.views import html


def card(testimony: Testimony) -> str:
    return html.render("testimony.html", view=report(testimony))


def page_file(testimony: Testimony, theme: str) -> str:
    return html.page("Explanations in words", card(testimony), theme)
