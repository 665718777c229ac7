"""The view as a picture, for papers and slides."""

import warnings
from itertools import islice

from whyso.core.errors import listing
from whyso.core.explanation import Explanation
from whyso.views import palette
from whyso.views.canvas import Canvas, direction, visual_order
from whyso.views.palette import Theme
from whyso.views.panels import Panels
from whyso.views.passage import Passage, Run, wrap
from whyso.views.summary import Summary, summarise

_WIDTH = 680
_MARGIN = 26
_INNER = _WIDTH - 2 * _MARGIN
_LEFT_COLUMN = 335
_GUTTER = 30
_MOST_LINES = 60
_UNREAD_SHOWN = 200


def png_file(why: Explanation, theme: str) -> bytes:
    """Light, unless the theme is "dark"."""
    return _picture(why, "png", theme)


def svg_file(why: Explanation, theme: str) -> bytes:
    """Letters are drawn as outlines, so no font is needed. "auto" follows the reader's theme."""
    picture = _picture(why, "svg", theme)
    if theme != "auto":
        return picture
    rules = "".join(
        f'[style*="{paint}: {getattr(palette.LIGHT, role)}"]'
        f"{{{paint}:{getattr(palette.DARK, role)}!important}}"
        for role in ("card", "ink", "muted")
        for paint in ("fill", "stroke")
    )
    head, _, tail = picture.rpartition(b"</svg>")
    return (
        head + f"<style>@media (prefers-color-scheme:dark){{{rules}}}</style></svg>".encode() + tail
    )


def _picture(why: Explanation, format: str, theme: str) -> bytes:
    summary = summarise(why)
    text = " ".join("".join(run.text for run in each.runs) for each in summary.passages)
    canvas = Canvas(_WIDTH, text + repr(summary) + "".join(palette.MARKS.values()) + "◀·")
    colours = palette.DARK if theme == "dark" else palette.LIGHT
    description = f"{summary.answer} Text: {text[:2_000]} Verdict: {summary.verdict}"
    metadata = {"Title": summary.question, "Description": description}
    if format == "svg":
        metadata |= dict.fromkeys(("Date", "Creator", "Type", "Format"))  # type: ignore[arg-type]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        height = _Drawing(canvas, summary, colours).draw()
        picture = canvas.export(format, height, colours.card, metadata)
    if canvas.missing:
        warnings.warn(
            f"No installed font can draw {listing(sorted(canvas.missing), 5)}, so the picture "
            "shows boxes there. Install an outline font that can (Noto), or save as .html.",
            stacklevel=2,
        )
    return picture


class _Drawing:
    """Each part is given where it starts, and returns where it ends."""

    def __init__(self, canvas: Canvas, summary: Summary, theme: Theme) -> None:
        self.canvas, self.summary = canvas, summary
        self.ink, self.muted = theme.ink, theme.muted
        self._panels = Panels(canvas, theme)

    def draw(self) -> float:
        top = self._text(self._header(_MARGIN) + 12) + 20
        if outline := self.summary.outline:
            top = self._panels.outline(outline, _MARGIN, top, _INNER) + 16
        right = _MARGIN + _LEFT_COLUMN + _GUTTER
        left = self._chart(top)
        if sizes := self.summary.sizes:
            left = self._panels.sizes(sizes, _MARGIN, left + 14, _LEFT_COLUMN)
        top = max(left, self._trust(right, top, _WIDTH - _MARGIN - right))
        top = self._trials(top + 14) + 6
        self.canvas.line([_MARGIN, _WIDTH - _MARGIN], [top, top], palette.GREY, 0.4)
        footer = self.summary.footer
        return self.canvas.paragraph(_MARGIN, top + 7, footer, _INNER, 8, self.muted) + 16

    def _header(self, top: float) -> float:
        canvas, summary = self.canvas, self.summary
        top = canvas.paragraph(_MARGIN, top, summary.question, _INNER, 17, self.ink, bold=True)
        top = canvas.paragraph(_MARGIN, top, summary.answer, _INNER, 10, self.ink)
        if len(summary.scores) > 1:
            top = canvas.paragraph(_MARGIN, top + 1, summary.score_line, _INNER, 9, self.muted)
        for warning in summary.warnings:
            text = f"Warning. {warning}"
            end = canvas.paragraph(_MARGIN + 10, top + 14, text, _INNER - 20, 9, self.ink) + 5
            canvas.box(_MARGIN, top + 8, _INNER, end - top - 8, palette.LEVELS["doubtful"], 0.16, 6)
            top = end
        return top

    def _text(self, top: float) -> float:
        canvas, summary = self.canvas, self.summary
        size = 10 if sum(each.length for each in summary.passages) > 500 else 14
        x, y = _MARGIN + 14.0, top + 8
        if summary.regions:
            y = self._panels.regions(summary.regions, x, y + 6, _INNER - 28)
        for passage in summary.passages:
            if passage.title:
                y = canvas.paragraph(x, y + 3, passage.title, _INNER - 28, 8, self.muted) - 3
            y = self._passage(passage, x, y, size)
        signed = summary.signed
        keys = [(Run(" + " if signed else "    ", 0, 0.7, signed=signed), summary.supports)]
        if summary.opposes:
            keys.append((Run(" − ", 0, -0.7, signed=signed), summary.opposes))
        if summary.has_unread:
            keys.append((Run("struck out", unread=True), "unread by the model"))
        y += 18
        for run, meaning in keys:
            width = canvas.measure(f"{run.text} {meaning}", 8.5) + 18
            if x + width > _WIDTH - _MARGIN:
                x, y = _MARGIN + 14, y + 16
            canvas.text(self._run(run, x, y, 8.5) + 5, y, meaning, 8.5, self.ink)
            x += width
        canvas.box(_MARGIN, top, _INNER, y + 12 - top, palette.GREY, 0.09, 8)
        return y + 12

    def _passage(self, passage: Passage, left: float, y: float, size: float) -> float:
        canvas, width = self.canvas, _INNER - 28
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

    def _run(self, run: Run, x: float, y: float, size: float, backward: bool = False) -> float:
        canvas = self.canvas
        width = canvas.measure(run.text, size)
        if opacity := palette.opacity(run.strength):
            colour, under = palette.side(run.strength, run.signed), y + 0.36 * size
            canvas.box(x - 0.5, y - size, width + 1, 1.36 * size, colour, opacity, 2)
            ink = (colour, palette.underline_opacity(run.strength))
            style = "-" if run.strength > 0 else ":"
            canvas.line([x - 0.5, x + width + 0.5], [under, under], ink, 0.09 * size, style)
        if run.unread:
            canvas.line([x, x + width], [y - 0.3 * size] * 2, self.muted, 0.5)
        if run.text.strip():
            # The mark makes a bracket or a full stop on its own take the side of its neighbours.
            text = ("\u200f" if backward else "") + run.text
            canvas.text(x, y, text, size, self.muted if run.unread else self.ink)
        return x + width

    def _chart(self, top: float) -> float:
        canvas, summary, bars = self.canvas, self.summary, self.summary.bars
        top = self._panels.heading(_MARGIN, top, summary.chart_title)
        names = [canvas.lines(bar.name, 125, 9.5) for bar in bars]
        figures = [f"{bar.weight} {bar.error}".strip() for bar in bars]
        name_width = max((canvas.measure(line, 9.5) for name in names for line in name), default=0)
        left, right = _MARGIN + name_width + 9, _MARGIN + _LEFT_COLUMN
        width = right - left - 10 - max((canvas.measure(each, 9) for each in figures), default=0)
        for bar, name, figure in zip(bars, names, figures, strict=True):
            height = 7 + 12 * len(name)
            middle = top + height / 2
            for row, line in enumerate(name):
                canvas.text(left - 9, top + 13 + 12 * row, line, 9.5, self.ink, align="right")
            zero, end, low, high = (
                left + width * at for at in (summary.zero, bar.end, bar.low, bar.high)
            )
            colour = bar.colour
            canvas.box(
                min(zero, end), middle - 5, abs(end - zero), 10, colour, 1 if bar.sure else 0.4, 1.5
            )
            canvas.line([zero, zero], [top, top + height], palette.GREY, 0.6)
            if bar.error:
                canvas.line([low, high], [middle, middle], self.ink, 0.7)
                for cap in (low, high):
                    canvas.line([cap, cap], [middle - 2.5, middle + 2.5], self.ink, 0.7)
            canvas.text(right, middle + 3.2, figure, 9, self.ink, align="right")
            top += height
        return canvas.paragraph(_MARGIN, top + 7, summary.meaning, _LEFT_COLUMN, 8, self.muted)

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

    def _trials(self, top: float) -> float:
        canvas, summary, right = self.canvas, self.summary, _WIDTH - _MARGIN
        if not summary.trials:
            return top
        canvas.text(right, top + 8, summary.trials_title, 8, self.muted, align="right")
        top = self._panels.heading(_MARGIN, top, "Edits that were run")
        for trial in summary.trials:
            canvas.text(right, top + 9, trial.outcome, 9, self.ink, align="right")
            top = canvas.paragraph(_MARGIN, top, trial.edit, _INNER - 70, 9, self.ink) + 2
        return top
