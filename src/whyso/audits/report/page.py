"""An audit in a notebook, and as a page."""

from whyso.audits.report.report import report
from whyso.audits.result import Audit
from whyso.views import html


def card(audit: Audit) -> str:
    return html.render("audit.html", view=report(audit))


def page_file(audit: Audit, theme: str) -> str:
    return html.page("Audit", card(audit), theme)
