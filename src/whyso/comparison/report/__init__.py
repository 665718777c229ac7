"""The formats of a comparison."""

from whyso.views.formats import Views

COMPARISONS = Views(
    "a comparison",
    ("txt", "html", "json", "csv", "png", "svg"),
    report="whyso.comparison.report.report:build_report",
    rows="whyso.comparison.report.report:table_rows",
    writers={"csv": "whyso.comparison.report.report:csv_file"},
    text_width=80,
)
