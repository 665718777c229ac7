"""A comparison as a picture."""

from functools import partial

from whyso.comparison.report.sides import Sides, sides
from whyso.comparison.result import Comparison
from whyso.views import palette
from whyso.views.drawing.canvas import INNER, MARGIN, WIDTH, Canvas
from whyso.views.drawing.export import exported
from whyso.views.explanation.picture.lettering import Lettering
from whyso.views.explanation.picture.panels import Panels
from whyso.views.palette import Theme


def picture(comparison: Comparison, theme: str, format: str) -> bytes:
    view = sides(comparison)
    description = " ".join(f"{side.name}: {side.finding}" for side in view.sides)
    return exported(partial(_draw, view), repr(view), format, theme, "Side by side", description)


def _draw(view: Sides, canvas: Canvas, theme: Theme) -> float:
    ink, muted, right, top = theme.ink, theme.muted, WIDTH - MARGIN, float(MARGIN)
    for side in view.sides:
        summary = side.summary
        width = canvas.measure(summary.level, 9) + 14
        canvas.box(right - width, top, width, 16, palette.LEVELS[summary.level], 0.25, 8)
        canvas.text(right - width / 2, top + 11, summary.level, 9, ink, align="center")
        top = canvas.paragraph(MARGIN, top, side.name, INNER - 100, 13, ink, bold=True)
        top = canvas.paragraph(MARGIN, top, f"{summary.question} {summary.answer}", INNER, 9, muted)
        if side.doubt:
            top = canvas.paragraph(MARGIN, top + 2, side.doubt, INNER, 9, ink)
        for warning in summary.warnings:
            top = canvas.paragraph(MARGIN, top + 2, f"Warning. {warning}", INNER, 9, ink)
        top = Lettering(canvas, theme).draw(summary, top + 5)
        top = canvas.paragraph(MARGIN, top + 5, side.finding, INNER, 9, ink) + 16
    canvas.text(right - 60, top + 8, "in common", 8, muted, align="right")
    canvas.text(right, top + 8, "order", 8, muted, align="right")
    top = Panels(canvas, theme).heading(MARGIN, top, "Agreement")
    for match in view.matches:
        canvas.text(right - 60, top + 9, match.overlap, 9, ink, align="right")
        canvas.text(right, top + 9, match.correlation, 9, ink, align="right")
        top = canvas.paragraph(MARGIN, top, match.names, INNER - 130, 9, ink) + 2
    top = canvas.paragraph(MARGIN, top + 5, view.caption, INNER, 8, muted)
    return canvas.paragraph(MARGIN, top + 7, view.footer, INNER, 8, muted) + 16
