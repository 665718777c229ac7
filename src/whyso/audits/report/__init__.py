"""The formats of an audit."""

from whyso.views.formats import Views

AUDITS = Views("an audit", ("txt", "html", "json"), "whyso.audits.report.report:build_report")
