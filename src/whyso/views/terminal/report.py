"""The table that draws each block on a terminal, and the blocks of words and of layout."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from whyso.views import blocks, palette
from whyso.views.terminal import figures, inputs
from whyso.views.terminal.screen import Parts, Screen, grid, indented, with_note

_STYLES = {"muted": "dim", "bold": "bold", "italic": "italic"}


def draw_report(report: blocks.Report, width: int, colours: Any, *, whole: bool = False) -> str:
    """Return a report as text. The arguments are those of `Screen`."""
    screen = Screen(width, colours, whole)
    title = Text.assemble((report.title, "bold"))
    if report.subtitle:
        # An answer goes on the line of its question.
        title.append((" " if report.title.endswith("?") else "\n") + report.subtitle)
    content = [report.aside, *report.blocks] if report.aside else report.blocks
    return screen.render([title, *_draw(content, screen), Text(f"\n{report.footer}", "dim")])


def _draw(content: Iterable[blocks.Block], screen: Screen) -> Parts:
    for block in blocks.blocks_for("terminal", content):
        if drawer := DRAWERS[type(block)]:
            yield from drawer(block, screen)


def _heading(block: blocks.Heading, screen: Screen) -> Parts:
    line = Text.assemble((f"\n{block.text}", "bold"))
    if block.tag:
        line.append(" · ").append(block.tag.text, palette.STATUS[block.tag.status])
    yield line


def _subheading(block: blocks.Subheading, screen: Screen) -> Parts:
    yield with_note(f"\n{block.text}", block.note, "bold")


def _paragraph(block: blocks.Paragraph, screen: Screen) -> Parts:
    label = f"{block.label} " if block.label else ""
    yield indented(Text.assemble((label, "bold"), (block.text, _STYLES.get(block.style, ""))))


def _verdict(block: blocks.VerdictBox, screen: Screen) -> Parts:
    if block.level:
        style = f"bold {palette.STATUS[block.status]}"
        yield Text.assemble(("\nVerdict: ", "bold"), (block.level, style))
    yield indented(Text(block.text))


def _warning(block: blocks.WarningBox, screen: Screen) -> Parts:
    label = Text(f"{block.label}:", f"bold {palette.STATUS['doubtful']}")
    yield Text()
    yield grid(["left", "left"], [[label, Text(block.text)]])


def _checklist(block: blocks.Checklist, screen: Screen) -> Parts:
    has_short_names = all(cell_len(item.name) <= screen.width // 4 for item in block.items)
    rows = []
    for name, status, detail in block.items:
        mark = (palette.MARKS[status], f"bold {palette.STATUS[status]}")
        if has_short_names:
            rows.append([Text.assemble(mark, f" {name}"), Text(detail, "dim")])
        else:
            rows.append([Text.assemble(mark), Text.assemble(f"{name}\n", (detail, "dim"))])
    yield indented(grid(["left", "left"], rows))


def _findings(block: blocks.FindingList, screen: Screen) -> Parts:
    rows = (
        [Text(str(number), "dim"), Text(tag.text, palette.STATUS[tag.status]), Text(text)]
        for number, tag, text, _ in block.items
    )
    yield indented(grid(["right", "left", "left"], rows))


def _contents(block: blocks.Panel | blocks.Fold, screen: Screen) -> Parts:
    return _draw(block.blocks, screen)


def _columns(block: blocks.Columns, screen: Screen) -> Parts:
    return _draw(chain(*block.columns), screen)


DRAWERS: dict[type[blocks.Block], Callable[[Any, Screen], Parts] | None] = {
    blocks.Heading: _heading,
    blocks.Subheading: _subheading,
    blocks.Paragraph: _paragraph,
    blocks.VerdictBox: _verdict,
    blocks.WarningBox: _warning,
    blocks.Checklist: _checklist,
    blocks.FindingList: _findings,
    blocks.Jump: None,
    blocks.Highlights: inputs.draw_highlights,
    blocks.Legend: inputs.draw_legend,
    blocks.Quotation: inputs.draw_quotation,
    blocks.ImageOverlay: inputs.draw_overlay,
    blocks.GeneratedText: inputs.draw_generated_text,
    blocks.WordLinks: inputs.draw_links,
    blocks.LabelScores: figures.draw_scores,
    blocks.BarChart: figures.draw_bars,
    blocks.Table: figures.draw_table,
    blocks.Plots: None,
    blocks.SizeChart: figures.draw_sizes,
    blocks.Outline: figures.draw_outline,
    blocks.Listing: figures.draw_listing,
    blocks.Panel: _contents,
    blocks.Columns: _columns,
    blocks.Fold: _contents,
    blocks.CustomBlock: None,
}
