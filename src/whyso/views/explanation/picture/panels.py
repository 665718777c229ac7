"""The parts of a picture, other than its text."""

from itertools import accumulate

import numpy as np

from whyso.core.errors import require
from whyso.views import palette
from whyso.views.chart import Bar
from whyso.views.drawing.canvas import Canvas
from whyso.views.explanation.links import Diagram, Links
from whyso.views.explanation.outline import Outline, Row
from whyso.views.explanation.regions import Regions
from whyso.views.explanation.sizes import Sizes
from whyso.views.lines import direction
from whyso.views.palette import Theme

_INDENT = 18
_FIGURES = 200  # The room for a row's bar, value and share.
_TALLEST_IMAGE = 320


class Panels:
    """Each part is given where it starts, and returns where it ends."""

    def __init__(self, canvas: Canvas, theme: Theme) -> None:
        self.canvas, self.ink, self.muted = canvas, theme.ink, theme.muted

    def heading(self, x: float, top: float, text: str) -> float:
        self.canvas.text(x, top + 8, text.upper(), 8, self.muted, bold=True)
        return top + 16

    def regions(self, regions: Regions, x: float, top: float, width: float) -> float:
        require("image", "Showing an image", "PIL")
        from whyso.views.explanation.overlay import original, tinted

        shape = regions.picture.width / regions.picture.height
        each = min((width - 10) / 2, _TALLEST_IMAGE * shape)
        height, middle = each / shape, x + width / 2
        for left, make in ((middle - 5 - each, original), (middle + 5, tinted)):
            self.canvas.image(left, top, each, height, np.asarray(make(regions)))
        for badge in regions.badges:
            place = middle + 5 + badge.x * each, top + badge.y * height
            self.canvas.badge(*place, str(badge.feature), 7.5)
        return top + height

    def bars(self, bars: list[Bar], axis: float, x: float, top: float, room: float) -> float:
        canvas = self.canvas
        names = [canvas.lines(bar.name, 0.375 * room, 9.5) for bar in bars]
        figures = [f"{bar.weight} {bar.error}".strip() for bar in bars]
        name_width = max((canvas.measure(line, 9.5) for name in names for line in name), default=0)
        left, right = x + name_width + 9, x + room
        width = right - left - 10 - max((canvas.measure(each, 9) for each in figures), default=0)
        for bar, name, figure in zip(bars, names, figures, strict=True):
            height = 7 + 12 * len(name)
            middle = top + height / 2
            for row, line in enumerate(name):
                canvas.text(left - 9, top + 13 + 12 * row, line, 9.5, self.ink, align="right")
            zero, end, low, high = (left + width * at for at in (axis, bar.end, bar.low, bar.high))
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
        return top

    def links(self, links: Links, x: float, top: float, width: float) -> float:
        canvas = self.canvas
        top = self.heading(x, top, "Pairs that act together")
        if diagram := links.diagram(width, lambda text: canvas.measure(text, 12, True)):
            top = self._diagram(diagram, x + width / 2, top + 9 * diagram.levels + 4) + 10
        top = self.bars(links.bars, links.zero, x, top, width)
        return canvas.paragraph(x, top + 7, links.caption, width, 8, self.muted)

    def _diagram(self, diagram: Diagram, centre: float, floor: float) -> float:
        canvas, cells = self.canvas, diagram.cells
        widths = [canvas.measure(cell.text, 12, cell.feature is not None) for cell in cells]
        way = -1 if direction("".join(cell.text for cell in cells)) else 1
        ends = zip(accumulate(widths), widths, strict=True)
        middles = [centre + way * (end - (width + sum(widths)) / 2) for end, width in ends]
        for cell, middle, width in zip(cells, middles, widths, strict=True):
            linked = cell.feature is not None
            text = "\u200f" * (way < 0) + cell.text
            canvas.text(
                middle - width / 2,
                floor + 13,
                text,
                12,
                self.ink if linked else self.muted,
                bold=linked,
            )
        for link in diagram.links:
            left, right = (
                middles[link.left] - 2 * way * link.level,
                middles[link.right] + 2 * way * link.level,
            )
            high, pen = (
                floor - 9 - 9 * link.level,
                (palette.side(link.strength), 0.7 + 1.3 * abs(link.strength)),
            )
            style = "-" if link.strength > 0 else "--"
            canvas.line([left, left, right, right], [floor, high, high, floor], *pen, style)
        return floor + 17

    def outline(self, outline: Outline, x: float, top: float, width: float) -> float:
        title = " · ".join(outline.columns)
        self.canvas.text(x + width - 6, top + 8, title, 8, self.muted, align="right")
        top = self.heading(x, top, outline.title)
        for row in outline.rows:
            top = self._row(row, outline.marker, x, top, width)
        return self.canvas.paragraph(x, top + 5, outline.caption, width, 8, self.muted)

    def sizes(self, sizes: Sizes, x: float, top: float, width: float) -> float:
        canvas = self.canvas
        floor = self.heading(x, top, sizes.title) + 46
        each = min(42, width / len(sizes.steps))
        for at, step in enumerate(sizes.steps):
            height, middle = 0.7 + 34 * step.height, x + (at + 0.5) * each
            fill = (palette.SUPPORTS, 1.0) if step.chosen else (palette.GREY, 0.5)
            canvas.box(x + at * each + 1.5, floor - height, each - 3, height, *fill, 1.5)
            ink = self.ink if step.chosen else self.muted
            for y, text in ((floor - height - 3, step.fit), (floor + 10, str(step.size))):
                canvas.text(
                    middle, y, text, min(7.5, each / 3), ink, bold=step.chosen, align="center"
                )
        return canvas.paragraph(x, floor + 15, sizes.caption, width, 8, self.muted)

    def _row(self, row: Row, marker: str, x: float, top: float, width: float) -> float:
        canvas, right = self.canvas, x + width - 6
        left = x + 6 + (40 if row.keyword else _INDENT * len(row.branches))
        text = row.text + f"  ◀ {marker}" * row.decides
        room = right - left - _FIGURES
        end = canvas.paragraph(left, top + 3, text, room, 9.5, self.ink, bold=row.taken) + 3
        canvas.text(x + 6, top + 12.5, row.keyword, 9.5, self.muted)
        for depth, more in enumerate(row.branches, 1):
            at = x + 10 + _INDENT * (depth - 1)
            if more:
                canvas.line([at, at], [top, end], palette.GREY, 0.7)
            if depth == len(row.branches):
                pen = (palette.SUPPORTS, 1.5) if row.taken else (palette.GREY, 0.7)
                canvas.line([at, at, at + 10], [top, top + 9.5, top + 9.5], *pen)
        if row.decides:
            canvas.box(x, top, width, end - top, palette.SUPPORTS, 0.13, 4)
        if row.value:
            canvas.box(right - 190, top + 7.5, 100, 4, palette.GREY, 0.25, 2)
            canvas.box(
                right - 190, top + 7.5, 100 * abs(row.level), 4, palette.side(row.level), 1, 2
            )
            canvas.text(right - 34, top + 12.5, row.value, 9, self.ink, align="right")
            canvas.text(right, top + 12.5, row.share, 9, self.muted, align="right")
        return end
