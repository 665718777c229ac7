"""The highlighted input in a picture, with its legend."""

from itertools import islice

from whyso.views import palette
from whyso.views.drawing.canvas import INNER, MARGIN, WIDTH, Canvas
from whyso.views.explanation.picture.panels import Panels
from whyso.views.explanation.summary import Summary
from whyso.views.lines import direction, visual_order, wrap
from whyso.views.palette import Theme
from whyso.views.passage import Passage, TextRun

_MOST_LINES = 60
_UNREAD_SHOWN = 200


class Lettering:
    """It is given where it starts, and returns where it ends."""

    def __init__(self, canvas: Canvas, theme: Theme) -> None:
        self.canvas, self.ink, self.muted = canvas, theme.ink, theme.muted
        self._panels = Panels(canvas, theme)

    def draw(self, summary: Summary, top: float) -> float:
        canvas = self.canvas
        size = 10 if sum(each.length for each in summary.passages) > 500 else 14
        x, y = MARGIN + 14.0, top + 8
        if summary.regions:
            y = self._panels.regions(summary.regions, x, y + 6, INNER - 28)
        for passage in summary.texts:
            if passage.title:
                y = canvas.paragraph(x, y + 3, passage.title, INNER - 28, 8, self.muted) - 3
            y = self._passage(passage, x, y, size)
        signed = summary.signed
        keys = [(TextRun(" + " if signed else "    ", 0, 0.7, signed=signed), summary.supports)]
        keys = [(run, "") for run in summary.edits] + keys * bool(summary.supports)
        if summary.opposes:
            keys.append((TextRun(" − ", 0, -0.7, signed=signed), summary.opposes))
        if summary.has_unread:
            keys.append((TextRun("struck out", unread=True), "unread by the model"))
        y += 18 * bool(keys)
        for run, meaning in keys:
            width = canvas.measure(f"{run.text} {meaning}", 8.5) + 18
            if x + width > WIDTH - MARGIN:
                x, y = MARGIN + 14, y + 16
            canvas.text(self._run(run, x, y, 8.5) + 5, y, meaning, 8.5, self.ink)
            x += width
        canvas.box(MARGIN, top, INNER, y + 12 - top, palette.GREY, 0.09, 8)
        return y + 12

    def _passage(self, passage: Passage, left: float, y: float, size: float) -> float:
        canvas, width = self.canvas, INNER - 28
        backward = bool(direction("".join(run.text for run in passage.runs)))
        lines = wrap(passage.brief(_UNREAD_SHOWN), width, lambda text: canvas.measure(text, size))
        for line in islice(lines, _MOST_LINES):
            y += 1.85 * size
            used = sum(canvas.measure(run.text, size) for run in line)
            x = left + width - used if backward else left
            for run, reversed_ in visual_order(line, backward):
                x = self._run(run, x, y - 0.4 * size, size, reversed_)
        if next(lines, None) is not None:
            note = "The text goes on. Save as .html to see all of it."
            y = canvas.paragraph(left, y + 6, note, width, 9, self.muted)
        return y

    def _run(self, run: TextRun, x: float, y: float, size: float, backward: bool = False) -> float:
        canvas = self.canvas
        width = canvas.measure(run.text, size)
        if opacity := palette.opacity(run.strength):
            colour, under = palette.side(run.strength, run.signed), y + 0.36 * size
            canvas.box(x - 0.5, y - size, width + 1, 1.36 * size, colour, opacity, 2)
            ink = (colour, palette.underline_opacity(run.strength))
            style = "-" if run.strength > 0 else ":"
            canvas.line([x - 0.5, x + width + 0.5], [under, under], ink, 0.09 * size, style)
        if run.edit:
            canvas.box(x - 0.5, y - size, width + 1, 1.36 * size, palette.EDITS[run.edit], 0.26, 2)
            level = y + size * (-0.3 if run.edit == "deleted" else 0.15)
            canvas.line([x, x + width], [level, level], self.ink, 0.06 * size)
        if run.unread:
            canvas.line([x, x + width], [y - 0.3 * size] * 2, self.muted, 0.5)
        if run.text.strip():
            # The mark makes a bracket or a full stop on its own take the side of its neighbours.
            text = ("\u200f" if backward else "") + run.text
            canvas.text(x, y, text, size, self.muted if run.unread else self.ink)
        return x + width
