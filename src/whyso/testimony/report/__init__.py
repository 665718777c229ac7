"""The formats of a test of explanations in words."""

from whyso.views.formats import Views

TESTIMONIES = Views(
    "a test of explanations in words",
    ("txt", "html", "json"),
    report="whyso.testimony.report.report:build_report",
)
