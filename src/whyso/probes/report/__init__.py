"""The report of a probing."""

from whyso.views.sheet.formats import FIGURE_FORMATS, Sheets

PROBINGS = Sheets("whyso.probes.report.sheet", FIGURE_FORMATS, "a probing")
