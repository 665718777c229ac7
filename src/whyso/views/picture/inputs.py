"""The blocks that show an input in a picture: highlighted text, an image, and links."""

from itertools import accumulate, islice

import numpy as np

from whyso.views import blocks, palette
from whyso.views.links import lay_out
from whyso.views.overlay import plain_and_tinted
from whyso.views.passage import Passage, TextRun, is_right_to_left, visual_order, wrap
from whyso.views.picture.canvas import Area, Canvas

_MAX_LINES = 60
_UNREAD_SHOWN = 200
_MAX_IMAGE_HEIGHT = 320
_RIGHT_TO_LEFT_MARK = "\u200f"  # A lone bracket or full stop then takes its neighbours' side.


def draw_highlights(block: blocks.Highlights, canvas: Canvas, area: Area) -> float:
    """Draw the first lines of each text."""
    top = area.top - 2
    for passage in block.texts:
        if passage.title:
            top = canvas.paragraph(area.below(top + 3), passage.title, 8, muted=True) - 3
        top = _passage(passage, canvas, area.below(top), 10 if block.is_long else 14)
    for passage in block.values:
        top = _passage(Passage(None, passage.as_line()), canvas, area.below(top), 10)
    return top


def draw_generated_text(block: blocks.GeneratedText, canvas: Canvas, area: Area) -> float:
    """Draw the output as one more text."""
    return draw_highlights(blocks.Highlights([block.passage]), canvas, area)


def draw_legend(block: blocks.Legend, canvas: Canvas, area: Area) -> float:
    """Draw a sample of each mark with its meaning."""
    keys = [(run, "") for run in block.edits]
    if block.positive:
        sample = " + " if block.signed else "    "
        keys.append((TextRun(sample, 0, 0.7, signed=block.signed), block.positive))
    if block.negative:
        keys.append((TextRun(" − ", 0, -0.7, signed=block.signed), block.negative))
    if block.has_unread:
        keys.append((TextRun("struck out", unread=True), "unread by the model"))
    if not keys:
        return area.top
    x, baseline = area.left, area.top + 18
    for run, meaning in keys:
        width = canvas.measure(f"{run.text} {meaning}", 8.5) + 18
        if x + width > area.right:
            x, baseline = area.left, baseline + 16
        canvas.text(_run(run, canvas, x, baseline, 8.5) + 5, baseline, meaning, 8.5)
        x += width
    return baseline + 2


def draw_overlay(block: blocks.ImageOverlay, canvas: Canvas, area: Area) -> float:
    """Draw the image twice, with the regions' numbers on dark pills over the tinted copy."""
    aspect = block.picture.width / block.picture.height
    width = min((area.width - 10) / 2, _MAX_IMAGE_HEIGHT * aspect)
    height, middle = width / aspect, area.left + area.width / 2
    for left, image in zip((middle - 5 - width, middle + 5), plain_and_tinted(block), strict=True):
        canvas.image(Area(left, area.top, width), height, np.asarray(image))
    for badge in block.badges:
        x, y, text = middle + 5 + badge.x * width, area.top + badge.y * height, str(badge.feature)
        pill = max(canvas.measure(text, 7.5, True) + 7.5, 15)
        canvas.box(Area(x - pill / 2, y - 6, pill), 12, "#000000", 0.72, 6, layer=2)
        canvas.text(x, y + 2.7, text, 7.5, bold=True, align="center", colour="#fefefe")
    return area.top + height


def draw_links(block: blocks.WordLinks, canvas: Canvas, area: Area) -> float:
    """Draw a centred line of text under its links, if it fits."""
    layout = lay_out(block, area.width, lambda text: canvas.measure(text, 12, True))
    if layout is None:
        return area.top
    floor, centre = area.top + 9 * layout.levels + 4, area.left + area.width / 2
    widths = [canvas.measure(cell.text, 12, cell.feature is not None) for cell in layout.cells]
    backward = is_right_to_left("".join(cell.text for cell in layout.cells))
    way = -1 if backward else 1
    ends = zip(accumulate(widths), widths, strict=True)
    middles = [centre + way * (end - (width + sum(widths)) / 2) for end, width in ends]
    for cell, middle, width in zip(layout.cells, middles, widths, strict=True):
        is_linked = cell.feature is not None
        text = _RIGHT_TO_LEFT_MARK + cell.text if backward else cell.text
        canvas.text(middle - width / 2, floor + 13, text, 12, muted=not is_linked, bold=is_linked)
    for link in layout.links:
        left = middles[link.left] - 2 * way * link.level
        right = middles[link.right] + 2 * way * link.level
        high = floor - 9 - 9 * link.level
        thickness, style = 0.7 + 1.3 * abs(link.strength), "-" if link.strength > 0 else "--"
        colour = palette.side(link.strength)
        canvas.line(
            [left, left, right, right], [floor, high, high, floor], colour, thickness, style
        )
    return floor + 23


def _passage(passage: Passage, canvas: Canvas, area: Area, size: float) -> float:
    backward = bool(is_right_to_left("".join(run.text for run in passage.runs)))
    runs = passage.with_unread_cut(_UNREAD_SHOWN)
    lines = wrap(runs, area.width, lambda text: canvas.measure(text, size))
    bottom = area.top
    for line in islice(lines, _MAX_LINES):
        bottom += 1.85 * size
        used = sum(canvas.measure(run.text, size) for run in line)
        x = area.right - used if backward else area.left
        for run, is_reversed in visual_order(line, backward):
            x = _run(run, canvas, x, bottom - 0.4 * size, size, is_reversed)
    if next(lines, None) is not None:
        note = "The text goes on. Save as .html to see all of it."
        bottom = canvas.paragraph(area.below(bottom + 6), note, 9, muted=True)
    return bottom


def _run(
    run: TextRun, canvas: Canvas, x: float, baseline: float, size: float, backward: bool = False
) -> float:
    """Draw one run with its marks, and return where it ends on the right."""
    width = canvas.measure(run.text, size)
    ground = Area(x - 0.5, baseline - size, width + 1)
    if opacity := palette.opacity(run.strength):
        colour, under = palette.side(run.strength, run.signed), baseline + 0.36 * size
        canvas.box(ground, 1.36 * size, colour, opacity, 2)
        ink = (colour, palette.underline_opacity(run.strength))
        style = "-" if run.strength > 0 else ":"
        canvas.line([ground.left, ground.right], [under, under], ink, 0.09 * size, style)
    if run.edit:
        canvas.box(ground, 1.36 * size, palette.EDITS[run.edit], 0.26, 2)
        level = baseline + size * (-0.3 if run.edit == "deleted" else 0.15)
        canvas.line([x, x + width], [level, level], canvas.theme.ink, 0.06 * size)
    if run.unread:
        canvas.line([x, x + width], [baseline - 0.3 * size] * 2, canvas.theme.muted, 0.5)
    if run.text.strip():
        text = _RIGHT_TO_LEFT_MARK + run.text if backward else run.text
        canvas.text(x, baseline, text, size, muted=run.unread)
    return x + width
