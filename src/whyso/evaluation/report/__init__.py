"""The formats of an evaluation."""

from whyso.views.formats import Views

EVALUATIONS = Views(
    "an evaluation",
    ("txt", "html", "json", "csv"),
    report="whyso.evaluation.report.report:build_report",
    rows="whyso.evaluation.report.report:table_rows",
)
