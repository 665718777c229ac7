"""A report as a picture file, with the table that draws each block. `inputs` has the input's."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import is_dataclass
from typing import Any

from msgspec.structs import astuple

from whyso.core.errors import quote_all
from whyso.formatting import rounded_down
from whyso.views import blocks, palette
from whyso.views.chart import Plot
from whyso.views.picture import inputs
from whyso.views.picture.canvas import WIDTH, Area, Canvas

_OWN_CHARACTERS = "".join(palette.MARKS.values()) + "◀·…␣−"
_MARGIN = 26
_GUTTER = 30
_TEXT_SIZES = {"muted": 8, "large": 12}
_BRANCH_INDENT = 18
_OUTLINE_FIGURES = 200  # The room for a row's bar, value and share.
_AXIS_LABELS = 34  # The room to the left of a plot.


def picture_file(report: blocks.Report, format: str, theme: str) -> bytes:
    """Return a report as a picture. The theme "auto" is the reader's in SVG, and light in PNG."""
    colours = palette.DARK if theme == "dark" else palette.LIGHT
    canvas = Canvas("".join(_texts_in(report)) + _OWN_CHARACTERS, colours)
    verdicts = " ".join(
        block.text for block in report.blocks if isinstance(block, blocks.VerdictBox)
    )
    metadata: dict[str, str | None] = {
        "Title": report.title,
        "Description": report.description or verdicts,
    }
    if format == "svg":
        metadata |= dict.fromkeys(("Date", "Creator", "Type", "Format"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        picture = canvas.export(format, _draw_report(report, canvas), metadata)
    if canvas.missing:
        warnings.warn(
            f"No installed font can draw {quote_all(sorted(canvas.missing), 5)}, so the picture "
            "shows boxes there. Install an outline font that can (Noto), or save as .html.",
            stacklevel=2,
        )
    return _with_dark_rules(picture) if (format, theme) == ("svg", "auto") else picture


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, blocks.Block):
        yield from _texts_in(astuple(value))
    elif is_dataclass(value):
        yield from _texts_in([*vars(value).values()])
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _texts_in(part)


def _with_dark_rules(svg: bytes) -> bytes:
    """Return a light SVG with a style sheet that turns it dark for a reader who prefers that."""
    rules = "".join(
        f'[style*="{paint}: {getattr(palette.LIGHT, role)}"]'
        f"{{{paint}:{getattr(palette.DARK, role)}!important}}"
        for role in ("card", "ink", "muted")
        for paint in ("fill", "stroke")
    )
    style = f"<style>@media (prefers-color-scheme:dark){{{rules}}}</style>"
    head, end, tail = svg.rpartition(b"</svg>")
    return head + style.encode() + end + tail


def _draw_report(report: blocks.Report, canvas: Canvas) -> float:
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


def _scores(block: blocks.LabelScores, canvas: Canvas, area: Area) -> float:
    return canvas.paragraph(area, block.as_line(), 9, muted=True)


def _bars(block: blocks.BarChart, canvas: Canvas, area: Area) -> float:
    names = [canvas.wrap(bar.name, 0.375 * area.width, 9.5) for bar in block.bars]
    figures = [f"{bar.weight} {bar.error}".strip() for bar in block.bars]
    name_width = max((canvas.measure(line, 9.5) for name in names for line in name), default=0)
    figure_width = max((canvas.measure(figure, 9) for figure in figures), default=0)
    left, top = area.left + name_width + 9, area.top
    width = area.right - left - 10 - figure_width
    zero = left + width * block.zero
    for bar, name, figure in zip(block.bars, names, figures, strict=True):
        height = 7 + 12 * len(name)
        middle = top + height / 2
        for row, line in enumerate(name):
            canvas.text(left - 9, top + 13 + 12 * row, line, 9.5, align="right")
        end, low, high = (left + width * place for place in (bar.end, bar.low, bar.high))
        filled = Area(min(zero, end), middle - 5, abs(end - zero))
        canvas.box(filled, 10, bar.colour, 1 if bar.significant else 0.4, 1.5)
        canvas.line([zero, zero], [top, top + height], palette.GREY, 0.6)
        if bar.has_interval:
            canvas.line([low, high], [middle, middle], canvas.theme.ink, 0.7)
            for cap in (low, high):
                canvas.line([cap, cap], [middle - 2.5, middle + 2.5], canvas.theme.ink, 0.7)
        canvas.text(area.right, middle + 3.2, figure, 9, align="right")
        top += height
    return top


def _table(block: blocks.Table, canvas: Canvas, area: Area) -> float:
    """Draw the figures in columns at the right, and wrap the text in what is left."""
    rows = [[f"{c.text} ({c.note})" if c.note else c.text for c in row] for row in block.cells]
    if block.headers:
        rows.insert(0, [*block.headers])
    rows = [["  ".join(row[: block.text_columns]), *row[block.text_columns :]] for row in rows]
    columns = [*zip(*rows, strict=True)][1:]
    widths = [max(canvas.measure(text, 9) for text in column) + 20 for column in columns]
    top = area.top
    for position, (name, *figures) in enumerate(rows, -1 if block.headers else 0):
        is_header, is_chosen = position < 0, position in block.chosen
        x = area.right - sum(widths)
        first = Area(area.left, top, x - area.left)
        bottom = canvas.paragraph(first, name, 9, muted=is_header, bold=is_chosen)
        for figure, width in zip(figures, widths, strict=True):
            x += width
            canvas.text(x, top + 9, figure, 9, muted=is_header, align="right")
        top = max(bottom, top + 13) + 2
    return top


def _sizes(block: blocks.SizeChart, canvas: Canvas, area: Area) -> float:
    floor, width = area.top + 46, min(42, area.width / len(block.fits))
    for at, (count, fit) in enumerate(block.fits.items()):
        is_chosen = count == block.chosen
        left, height = area.left + at * width, 0.7 + 34 * fit
        colour, opacity = (palette.SUPPORTS, 1.0) if is_chosen else (palette.GREY, 0.5)
        canvas.box(Area(left + 1.5, floor - height, width - 3), height, colour, opacity, 1.5)
        x, size = left + width / 2, min(7.5, width / 3)
        for y, text in ((floor - height - 3, rounded_down(fit)), (floor + 10, str(count))):
            canvas.text(x, y, text, size, muted=not is_chosen, bold=is_chosen, align="center")
    return floor + 10


def _outline(block: blocks.Outline, canvas: Canvas, area: Area) -> float:
    top, right = area.top, area.right - 6
    for row in block.rows:
        left = area.left + 6 + (40 if row.keyword else _BRANCH_INDENT * len(row.branches))
        text = Area(left, top + 3, right - left - _OUTLINE_FIGURES)
        bottom = canvas.paragraph(text, block.marked_text(row), 9.5, bold=row.taken) + 3
        canvas.text(area.left + 6, top + 12.5, row.keyword, 9.5, muted=True)
        for depth, more in enumerate(row.branches, 1):
            x = area.left + 10 + _BRANCH_INDENT * (depth - 1)
            if more:
                canvas.line([x, x], [top, bottom], palette.GREY, 0.7)
            if depth == len(row.branches):
                pen = (palette.SUPPORTS, 1.5) if row.taken else (palette.GREY, 0.7)
                canvas.line([x, x, x + 10], [top, top + 9.5, top + 9.5], *pen)
        if row.decides:
            canvas.box(area.below(top), bottom - top, palette.SUPPORTS, 0.13, 4)
        if row.value:
            track = Area(right - 190, top + 7.5, 100)
            canvas.box(track, 4, palette.GREY, 0.25, 2)
            canvas.box(track._replace(width=100 * abs(row.level)), 4, palette.side(row.level), 1, 2)
            canvas.text(right - 34, top + 12.5, row.value, 9, align="right")
            canvas.text(right, top + 12.5, row.share, 9, muted=True, align="right")
        top = bottom
    return top


def _plots(block: blocks.Plots, canvas: Canvas, area: Area) -> float:
    """Draw the plots side by side, each over its legend."""
    bottom = area.top
    for at, plot in enumerate(block.plots):
        width = area.width / len(block.plots)
        own = Area(area.left + at * width, area.top, width - 16)
        bottom = max(bottom, _plot(plot, canvas, own))
    return bottom


def _plot(plot: Plot, canvas: Canvas, area: Area) -> float:
    top = canvas.paragraph(area, plot.title, 9) + 8
    left, height = area.left + _AXIS_LABELS, 90 + area.width / 4
    floor = top + height

    def across(place: float) -> float:
        return left + place * (area.right - left)

    def up(place: float) -> float:
        return floor - place * height

    def line(points: Iterable[tuple[float, float]], *pen: Any) -> None:
        xs, ys = zip(*points, strict=True)
        canvas.line([*map(across, xs)], [*map(up, ys)], *pen)

    for value, text in plot.y_ticks:
        y = plot.y_place(value)
        line([(0, y), (1, y)], (palette.GREY, 0.3), 0.6)
        canvas.text(left - 5, up(y) + 3, text, 8, muted=True, align="right")
    for value, text in plot.x_ticks:
        canvas.text(across(plot.x_place(value)), floor + 12, text, 8, muted=True, align="center")
    canvas.text(across(0.5), floor + 24, plot.x_label, 8, muted=True, align="center")
    key_x, key_y = area.left, floor + 40
    for series in plot.series:
        pen = series.colour, 1.5, (0, series.dashes) if series.dashes else "-"
        line(plot.points(series), *pen)
        for x, low, high in plot.whiskers(series):
            line([(x, low), (x, high)], (series.colour, 0.5), 1)
        for x, y in plot.markers(series):
            canvas.box(Area(across(x) - 2, up(y) - 2, 4), 4, series.colour, 1, 2)
        key_width = canvas.measure(series.name, 8) + 32
        if key_x + key_width > area.right:
            key_x, key_y = area.left, key_y + 13
        canvas.line([key_x, key_x + 18], [key_y - 3, key_y - 3], *pen)
        canvas.text(key_x + 22, key_y, series.name, 8)
        key_x += key_width
    return key_y + 4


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
    blocks.Footnotes: None,
    blocks.ImageOverlay: (inputs.draw_overlay, 6),
    blocks.GeneratedText: (inputs.draw_generated_text, 6),
    blocks.WordLinks: (inputs.draw_links, 4),
    blocks.LabelScores: (_scores, 1),
    blocks.BarChart: (_bars, 4),
    blocks.Table: (_table, 4),
    blocks.Plots: (_plots, 10),
    blocks.SizeChart: (_sizes, 4),
    blocks.Outline: (_outline, 4),
    blocks.Listing: None,
    blocks.Panel: (_panel, 12),
    blocks.Columns: (_columns, 18),
    blocks.Fold: None,
    blocks.CustomBlock: None,
}
