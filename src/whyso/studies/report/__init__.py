"""What a study draws: its results, and each item as a participant sees it."""

from whyso.views.sheet.formats import Sheets

RESULTS = Sheets("whyso.studies.report.results", ("txt", "html", "csv"), "a study's result")
