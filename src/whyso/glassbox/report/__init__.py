"""Whole models as sheets."""

from whyso.views.sheet.formats import FIGURE_FORMATS, PLAIN_FORMATS, Sheets

OVERVIEWS = Sheets("whyso.glassbox.report.overview", PLAIN_FORMATS, "a whole model")
TRADEOFFS = Sheets("whyso.glassbox.report.tradeoff", FIGURE_FORMATS, "a trade-off")
