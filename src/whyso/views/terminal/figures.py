"""The blocks that show figures and models on a terminal."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from whyso.views import blocks, palette
from whyso.views.chart import Bar
from whyso.views.lines import wrap_text
from whyso.views.terminal.screen import Parts, Screen, grid, indented, with_note

_MAX_BAR_CELLS = 40
_MAX_COLUMN_LINES = 20  # Of a listing that a page sets in columns.
_CONTINUED_BRANCHES = str.maketrans("├└─", "│  ")


def draw_scores(block: blocks.LabelScores, screen: Screen) -> Parts:
    """Draw the scores on one line."""
    yield Text(block.as_line(), "dim")


def draw_bars(block: blocks.BarChart, screen: Screen) -> Parts:
    """Draw each name, its figure and its bar."""
    if not block.bars:
        return
    figures = [
        Text.assemble(bar.weight, (f" {bar.error}" if bar.error else "", "dim"))
        for bar in block.bars
    ]
    room = screen.inner - max(figure.cell_len for figure in figures) - 4
    name_width = max(1, min(max(cell_len(bar.name) for bar in block.bars), room * 3 // 5))
    cells = min(_MAX_BAR_CELLS, room - name_width - 1)
    rows = (
        [_bar_name(bar, name_width), figure, _bar(bar, block.zero, cells)]
        for bar, figure in zip(block.bars, figures, strict=True)
    )
    yield indented(grid(["left", "right", "left"], rows))


def _bar_name(bar: Bar, width: int) -> Text:
    name, note = Text(bar.label), with_note("", bar.note)
    if cell_len(bar.name) > width:
        # The note tells like features apart, so the label gives way first.
        name.truncate(max(4, width - note.cell_len), overflow="ellipsis")
    name.append_text(note).truncate(width, overflow="ellipsis")
    return name


def _bar(bar: Bar, zero: float, cells: int) -> Text:
    """Return a bar that is solid as far as it surely reaches, and shaded across its interval."""
    axis, low, high = (round(place * cells) for place in (zero, bar.low, bar.high))
    solid = range(axis, low) if bar.supports else range(high, axis)
    signs = dict.fromkeys(range(low, high), "░") | dict.fromkeys(solid, "█")
    drawn = "".join(signs.get(at, " ") for at in range(cells))
    left, right = drawn[:axis], drawn[axis:].rstrip()
    return Text.assemble((left, bar.colour), ("│", "dim"), (right, bar.colour))


def draw_table(block: blocks.Table, screen: Screen) -> Parts:
    """Draw as many columns of figures at a time as fit, each time beside the text."""
    if not block.rows:
        return
    by_column = zip(*block.cells, strict=True)
    columns = [_column(block, at, cells) for at, cells in enumerate(by_column)]
    texts = columns[: block.text_columns]
    room = screen.inner - min(sum(map(_width, texts)), screen.inner // 2)
    groups: list[list[list[Text]]] = [[]]
    for column in columns[block.text_columns :]:
        if groups[-1] and sum(2 + _width(each) for each in (*groups[-1], column)) > room:
            groups.append([])
        groups[-1].append(column)
    for group in groups:
        ordered = [*group, *texts] if block.figures_first else [*texts, *group]
        wrapping = -1 if block.figures_first else len(texts) - 1
        yield indented(grid(["left"] * len(ordered), zip(*ordered, strict=True), wrapping))


def _column(block: blocks.Table, position: int, cells: Sequence[blocks.Cell]) -> list[Text]:
    """Return a column under its header. Figures end at one place, and their notes follow them."""
    header = block.headers[position] if block.headers else ""
    width = 0
    if position >= block.text_columns:
        width = max(cell_len(cell.text) for cell in cells)
        if not any(cell.note for cell in cells):
            width = max(width, cell_len(header))
    column = [Text(header.rjust(width), "dim")] if block.headers else []
    for row, cell in enumerate(cells):
        style = "bold" if cell.bold or row in block.chosen else ""
        column.append(with_note(cell.text.rjust(width), cell.note, style))
    return column


def _width(column: Sequence[Text]) -> int:
    return max(text.cell_len for text in column)


def draw_sizes(block: blocks.SizeChart, screen: Screen) -> Parts:
    """Draw each size with its fit, and the chosen one in brackets."""
    steps = (
        Text(f"[{size}:{fit}]", "bold") if chosen else Text(f"{size}:{fit}")
        for size, fit, _, chosen in block.steps
    )
    yield indented(Text("  ").join(steps))


def draw_outline(block: blocks.Outline, screen: Screen) -> Parts:
    """Draw each row's value and share, and then its branches and text."""
    value_width = max(len(row.value) for row in block.rows)
    share_width = max(len(row.share) for row in block.rows)
    room = max(screen.inner - value_width - share_width - 4, 8)
    rows = []
    for row in block.rows:
        style = "bold" if row.taken else ""
        prefix = row.prefix[-(room // 2) :]
        continued = prefix.translate(_CONTINUED_BRANCHES) if row.branches else " " * len(prefix)
        lines = wrap_text(block.marked_text(row), room - len(prefix), cell_len)
        text = Text("\n").join(
            Text.assemble((continued if at else prefix, "dim"), (line, style))
            for at, line in enumerate(lines)
        )
        rows.append([Text(row.value, style), Text(row.share, "dim"), text])
    yield indented(grid(["right", "right", "left"], rows))


def draw_listing(block: blocks.Listing, screen: Screen) -> Parts:
    """Draw lines that are never wrapped, so that each stays one step of the model."""
    count = min(block.shown, _MAX_COLUMN_LINES) if block.in_columns else block.shown
    lines = block.lines if screen.whole else block.lines[:count]
    width = max((len(line.figure) for line in lines), default=0)
    segments = [Segment(f"  {block.title}\n")] if block.title else []
    for line in lines:
        before, figure, after = f"{line.text}  ", line.figure, ""
        if block.in_columns and width:
            before, figure, after = "", figure.rjust(width), f"  {line.text}"
        if line.note:
            after += f"  ({line.note})"
        is_coloured = screen.colours and line.strength
        style = Style.parse(palette.side(line.strength)) if is_coloured else None
        indent = "  " * (1 + line.depth)
        segments += [Segment(indent + before), Segment(figure, style), Segment(f"{after}\n")]
    if rest := len(block.lines) - len(lines):
        segments.append(Segment(f"  and {rest:,} more, which a .html or .txt file shows\n"))
    yield Segments(segments)
