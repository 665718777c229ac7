"""What a study draws: its results, and each item as a participant sees it."""

from whyso.views.formats import Views

RESULTS = Views(
    "a study's result",
    ("txt", "html", "csv"),
    report="whyso.studies.report.results:build_report",
    rows="whyso.studies.report.results:table_rows",
)
