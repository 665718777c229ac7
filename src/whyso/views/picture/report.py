"""The table that draws each block in a picture, and the blocks of words and of layout."""

from collections.abc import Callable, Iterable
from typing import Any

from whyso.views import blocks, palette
from whyso.views.picture import figures, inputs
from whyso.views.picture.canvas import WIDTH, Area, Canvas

_MARGIN = 26
_GUTTER = 30
_TEXT_SIZES = {"muted": 8, "large": 12}


def draw_report(report: blocks.Report, canvas: Canvas) -> float:
    """Draw a report, and return its height."""
    area = Area(_MARGIN, _MARGIN, WIDTH - 2 * _MARGIN)
    top = canvas.paragraph(area, report.title, 17, bold=True)
    top = canvas.paragraph(area.below(top), report.subtitle, 10)
    content = [report.aside, *report.blocks] if report.aside else report.blocks
    top = _draw(content, canvas, area.below(top), flush=False) + 10
    canvas.line([area.left, area.right], [top, top], palette.GREY, 0.4)
    return canvas.paragraph(area.below(top + 7), report.footer, 8, muted=True) + 16


def _draw(content: Iterable[blocks.Block], canvas: Canvas, area: Area, flush: bool = True) -> float:
    """Draw blocks one under another. With `flush`, there is no space above the first."""
    top = area.top
    for block in blocks.blocks_for("picture", content):
        if entry := DRAWERS[type(block)]:
            drawer, space = entry
            top = drawer(block, canvas, area.below(top if flush else top + space))
            flush = False
    return top


def _heading(block: blocks.Heading, canvas: Canvas, area: Area) -> float:
    if tag := block.tag:
        width = canvas.measure(tag.text, 9) + 14
        pill = Area(area.right - width, area.top, width)
        canvas.box(pill, 16, palette.STATUS[tag.status], 0.25, 8)
        canvas.text(pill.left + width / 2, area.top + 11, tag.text, 9, align="center")
        area = area._replace(width=area.width - width - 10)
    return canvas.paragraph(area, block.text, 12, bold=True)


def _subheading(block: blocks.Subheading, canvas: Canvas, area: Area) -> float:
    canvas.text(area.left, area.top + 8, block.text.upper(), 8, muted=True, bold=True)
    canvas.text(area.right, area.top + 8, block.note, 8, muted=True, align="right")
    return area.top + 12


def _paragraph(block: blocks.Paragraph, canvas: Canvas, area: Area) -> float:
    text, size = f"{block.label} {block.text}".strip(), _TEXT_SIZES.get(block.style, 9)
    muted, bold = block.style == "muted", block.style == "bold"
    return canvas.paragraph(area, text, size, muted=muted, bold=bold)


def _verdict(block: blocks.VerdictBox, canvas: Canvas, area: Area) -> float:
    inside, colour = area.inset(11, 7), palette.STATUS[block.status]
    top = canvas.paragraph(inside, block.level.capitalize(), 11, bold=True)
    bottom = canvas.paragraph(inside.below(top), block.text, 9) + 6
    canvas.box(area, bottom - area.top, colour, 0.13, 3)
    canvas.box(area._replace(width=3), bottom - area.top, colour, 1, 1.5)
    return bottom


def _warning(block: blocks.WarningBox, canvas: Canvas, area: Area) -> float:
    bottom = canvas.paragraph(area.inset(10, 6), f"{block.label}. {block.text}", 9) + 5
    canvas.box(area, bottom - area.top, palette.STATUS["doubtful"], 0.16, 6)
    return bottom


def _checklist(block: blocks.Checklist, canvas: Canvas, area: Area) -> float:
    top = area.top
    for name, status, detail in block.items:
        top += 7
        canvas.box(Area(area.left, top, 14), 14, palette.STATUS[status], 0.32, 7)
        canvas.text(area.left + 7, top + 10.2, palette.MARKS[status], 9, align="center")
        beside = Area(area.left + 21, top + 1, area.width - 21)
        top = canvas.paragraph(beside, name, 9, bold=True)
        top = canvas.paragraph(beside.below(top), detail, 8.5, muted=True)
    return top


def _panel(block: blocks.Panel, canvas: Canvas, area: Area) -> float:
    bottom = _draw(block.blocks, canvas, area.inset(14, 10)) + 10
    canvas.box(area, bottom - area.top, palette.GREY, 0.09, 8, layer=0.5)
    return bottom


def _columns(block: blocks.Columns, canvas: Canvas, area: Area) -> float:
    shares = block.widths or [1] * len(block.columns)
    room = area.width - _GUTTER * (len(shares) - 1)
    left, bottom = area.left, area.top
    for column, share in zip(block.columns, shares, strict=True):
        width = room * share / sum(shares)
        bottom = max(bottom, _draw(column, canvas, Area(left, area.top, width)))
        left += width + _GUTTER
    return bottom


# For each kind of block: the function that draws it, and the points of space above it.
DRAWERS: dict[type[blocks.Block], tuple[Callable[[Any, Canvas, Area], float], int] | None] = {
    blocks.Heading: (_heading, 14),
    blocks.Subheading: (_subheading, 16),
    blocks.Paragraph: (_paragraph, 5),
    blocks.VerdictBox: (_verdict, 4),
    blocks.WarningBox: (_warning, 8),
    blocks.Checklist: (_checklist, 0),
    blocks.FindingList: None,
    blocks.Jump: None,
    blocks.Highlights: (inputs.draw_highlights, 2),
    blocks.Legend: (inputs.draw_legend, 0),
    blocks.Quotation: None,
    blocks.ImageOverlay: (inputs.draw_overlay, 6),
    blocks.GeneratedText: (inputs.draw_generated_text, 6),
    blocks.WordLinks: (inputs.draw_links, 4),
    blocks.LabelScores: (figures.draw_scores, 1),
    blocks.BarChart: (figures.draw_bars, 4),
    blocks.Table: (figures.draw_table, 4),
    blocks.Plots: (figures.draw_plots, 10),
    blocks.SizeChart: (figures.draw_sizes, 4),
    blocks.Outline: (figures.draw_outline, 4),
    blocks.Listing: None,
    blocks.Panel: (_panel, 12),
    blocks.Columns: (_columns, 18),
    blocks.Fold: None,
    blocks.CustomBlock: None,
}
