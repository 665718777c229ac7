"""The formats of a comparison."""

from whyso.views.formats import Views

COMPARISONS = Views(
    "a comparison",
    ("txt", "html", "json", "csv", "png", "svg"),
    report="whyso.comparison.report.report:build_report",
    rows="whyso.comparison.report.report:table_rows",
    csv_rows="whyso.comparison.report.report:all_csv_rows",
    text_width=80,
)
