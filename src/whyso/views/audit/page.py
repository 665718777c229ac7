"""An audit in a notebook, and as a page."""

from whyso.core.audit import Audit
from whyso.views import html
from whyso.views.audit.report import report


def card(audit: Audit) -> str:
    return html.render("audit.html", view=report(audit))


def page_file(audit: Audit, theme: str) -> str:
    return html.page("Audit", card(audit), theme)
