"""The former name of `draw_report`."""

from whyso.views.terminal.report import draw_report as draw

__all__ = ["draw"]
