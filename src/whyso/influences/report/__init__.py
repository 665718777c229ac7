"""The formats of the training rows behind a prediction."""

from whyso.views.formats import Views

INFLUENCES = Views(
    "the training rows behind a prediction",
    ("txt", "html", "json", "csv"),
    report="whyso.influences.report.report:build_report",
    rows="whyso.influences.report.report:table_rows",
)
