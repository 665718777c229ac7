"""The formats of an answer's citations, and of those of a log."""

from whyso.views.formats import Views

CITATIONS = Views(
    "an answer's citations",
    ("txt", "html", "json", "csv"),
    report="whyso.citations.report.report:build_report",
    rows="whyso.citations.report.rows:citation_rows",
)
CITATION_LOGS = Views(
    "a log's citations",
    ("txt", "html", "json", "csv"),
    report="whyso.citations.report.log:build_report",
    rows="whyso.citations.report.rows:claim_rows",
)
