"""The formats of a whole model, and of the trade-off between accuracy and size."""

from whyso.views.formats import Views

OVERVIEWS = Views(
    "a whole model",
    ("txt", "html", "json"),
    report="whyso.glassbox.report.overview:build_report",
)
TRADEOFFS = Views(
    "a trade-off",
    ("txt", "html", "json", "csv", "png", "svg"),
    report="whyso.glassbox.report.tradeoff:build_report",
    rows="whyso.glassbox.report.tradeoff:table_rows",
)
