"""The formats of a probing."""

from whyso.views.formats import Views

PROBINGS = Views(
    "a probing",
    ("txt", "html", "json", "csv", "png", "svg"),
    report="whyso.probes.report.report:build_report",
    rows="whyso.probes.report.report:table_rows",
)
