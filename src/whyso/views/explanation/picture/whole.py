"""The parts of the picture, put together."""

from whyso.core.explanation import Explanation
from whyso.views import palette
from whyso.views.drawing.canvas import INNER, MARGIN, WIDTH, Canvas
from whyso.views.drawing.export import exported
from whyso.views.explanation.picture.lettering import Lettering
from whyso.views.explanation.picture.panels import Panels
from whyso.views.explanation.summary import Summary, summarise
from whyso.views.explanation.trials import Trials
from whyso.views.palette import Theme

_LEFT_COLUMN = 335
_GUTTER = 30


def picture(why: Explanation, theme: str, format: str) -> bytes:
    summary = summarise(why)
    text = " ".join("".join(run.text for run in each.runs) for each in summary.passages)
    description = f"{summary.answer} Text: {text[:2_000]} Verdict: {summary.verdict}"

    def draw(canvas: Canvas, colours: Theme) -> float:
        return _Drawing(canvas, summary, colours).draw()

    return exported(draw, text + repr(summary), format, theme, summary.question, description)


class _Drawing:
    """Each part is given where it starts, and returns where it ends."""

    def __init__(self, canvas: Canvas, summary: Summary, theme: Theme) -> None:
        self.canvas, self.summary = canvas, summary
        self.ink, self.muted = theme.ink, theme.muted
        self._panels, self._lettering = Panels(canvas, theme), Lettering(canvas, theme)

    def draw(self) -> float:
        top = self._lettering.draw(self.summary, self._header(MARGIN) + 12) + 20
        if links := self.summary.links:
            top = self._panels.links(links, MARGIN, top, INNER) + 16
        if outline := self.summary.outline:
            top = self._panels.outline(outline, MARGIN, top, INNER) + 16
        right = MARGIN + _LEFT_COLUMN + _GUTTER
        left = self._chart(top)
        if sizes := self.summary.sizes:
            left = self._panels.sizes(sizes, MARGIN, left + 14, _LEFT_COLUMN)
        top = max(left, self._trust(right, top, WIDTH - MARGIN - right))
        for trials in self.summary.trials:
            top = self._trials(trials, top + 14)
        top += 10
        self.canvas.line([MARGIN, WIDTH - MARGIN], [top, top], palette.GREY, 0.4)
        footer = self.summary.footer
        return self.canvas.paragraph(MARGIN, top + 7, footer, INNER, 8, self.muted) + 16

    def _header(self, top: float) -> float:
        canvas, summary = self.canvas, self.summary
        top = canvas.paragraph(MARGIN, top, summary.question, INNER, 17, self.ink, bold=True)
        top = canvas.paragraph(MARGIN, top, summary.answer, INNER, 10, self.ink)
        if len(summary.scores) > 1:
            top = canvas.paragraph(MARGIN, top + 1, summary.score_line, INNER, 9, self.muted)
        for warning in summary.warnings:
            text = f"Warning. {warning}"
            end = canvas.paragraph(MARGIN + 10, top + 14, text, INNER - 20, 9, self.ink) + 5
            canvas.box(MARGIN, top + 8, INNER, end - top - 8, palette.LEVELS["doubtful"], 0.16, 6)
            top = end
        return top

    def _chart(self, top: float) -> float:
        canvas, summary = self.canvas, self.summary
        top = self._panels.heading(MARGIN, top, summary.chart_title)
        top = canvas.paragraph(MARGIN, top, summary.statement, _LEFT_COLUMN, 12, self.ink)
        top = self._panels.bars(summary.bars, summary.zero, MARGIN, top, _LEFT_COLUMN)
        return canvas.paragraph(MARGIN, top + 7, summary.meaning, _LEFT_COLUMN, 8, self.muted)

    def _trust(self, x: float, top: float, width: float) -> float:
        canvas, summary = self.canvas, self.summary
        top = self._panels.heading(x, top, "How far to believe it")
        level, colour = summary.level.capitalize(), palette.LEVELS[summary.level]
        y = canvas.paragraph(x + 12, top + 7, level, width - 20, 11, self.ink, bold=True)
        y = canvas.paragraph(x + 12, y, summary.verdict, width - 20, 9, self.ink) + 6
        canvas.box(x, top, width, y - top, colour, 0.13, 3)
        canvas.box(x, top, 3, y - top, colour, 1, 1.5)
        for name, status, detail in summary.checks:
            y += 7
            canvas.box(x, y, 14, 14, palette.STATUS[status], 0.32, 7)
            canvas.text(x + 7, y + 10.2, palette.MARKS[status], 9, self.ink, align="center")
            y = canvas.paragraph(x + 21, y + 1, f"{name}: {status}", width, 9, self.ink, bold=True)
            y = canvas.paragraph(x + 21, y, f"{detail}.", width - 25, 8.5, self.muted)
        return y

    def _trials(self, trials: Trials, top: float) -> float:
        canvas, right = self.canvas, WIDTH - MARGIN
        canvas.text(right, top + 8, trials.unit * bool(trials.rows), 8, self.muted, align="right")
        top = self._panels.heading(MARGIN, top, trials.title)
        for trial in trials.rows:
            canvas.text(right, top + 9, trial.outcome, 9, self.ink, align="right")
            top = canvas.paragraph(MARGIN, top, trial.edit, INNER - 70, 9, self.ink) + 2
        return canvas.paragraph(MARGIN, top, trials.caption, INNER, 9, self.ink, bold=True)
