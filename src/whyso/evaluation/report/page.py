"""An evaluation in a notebook, and as a page."""

from whyso.evaluation.report.report import report
from whyso.evaluation.result import Evaluation
from whyso.views import html


def card(evaluation: Evaluation) -> str:
    return html.render("evaluation.html", view=report(evaluation))


def page_file(evaluation: Evaluation, theme: str) -> str:
    return html.page("Evaluation", card(evaluation), theme)
