"""An explanation for a terminal or a pipe."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from rich.cells import cell_len
from rich.console import RenderableType
from rich.text import Text

from whyso.core.explanation import Explanation
from whyso.views import console, palette
from whyso.views.console import indented
from whyso.views.explanation.links import Diagram, Links
from whyso.views.explanation.outline import Outline
from whyso.views.explanation.sizes import Sizes
from whyso.views.explanation.summary import Summary, summarise
from whyso.views.explanation.trials import Trials
from whyso.views.lines import wrap
from whyso.views.passage import TextRun

_UNREAD_SHOWN = 120
_WIDEST_MAP = 64
_UNDER = str.maketrans("├└─", "│  ")


def text_file(why: Explanation, theme: str) -> str:
    return draw(why, 80, None) + "\n"


def draw(why: Explanation, width: int, colours: Any) -> str:
    """The view, in one of rich's colour systems or in none."""
    return console.printed(_parts(summarise(why), width, bool(colours)), width, colours)


def _parts(summary: Summary, width: int, coloured: bool) -> Iterator[RenderableType]:
    yield Text.assemble((summary.question, "bold"), " ", summary.answer)
    if len(summary.scores) > 1:
        yield Text(summary.score_line, "dim")
    for warning in summary.warnings:
        yield Text()
        yield console.warning(warning)
    yield from highlighted(summary, width, coloured)
    if summary.links:
        yield from _links(summary.links, width - 2)
    if summary.outline:
        yield from _outline(summary.outline, width - 2)

    if summary.statement:
        yield Text(f"\n{summary.chart_title}", "bold")
        yield indented(Text(summary.statement))
    if summary.bars:
        yield Text(f"\n{summary.chart_title}", "bold")
        yield indented(console.chart(summary.bars, summary.zero, width - 2))
    if summary.meaning and (summary.bars or not summary.outline):
        yield indented(Text(summary.meaning, "dim"))
    if summary.sizes:
        yield from _sizes(summary.sizes)

    for trials in summary.trials:
        yield from _trials(trials)

    level = f"bold {palette.LEVELS[summary.level]}"
    yield Text.assemble(("\nVerdict: ", "bold"), (summary.level, level))
    yield indented(Text(summary.verdict))
    checks = console.grid("left", "left")
    for name, status, detail in summary.checks:
        checks.add_row(
            Text.assemble(console.mark(status), f" {name}"),
            Text(f"{status}: {detail}", "dim"),
        )
    yield indented(checks)
    yield Text(f"\n{summary.footer}", "dim")


def highlighted(summary: Summary, width: int, coloured: bool) -> Iterator[RenderableType]:
    """The input: its texts, or a map of its regions, and the legend."""
    for passage in summary.texts:
        yield Text()
        if passage.title:
            yield indented(Text(passage.title, "dim"))
        yield from console.passage(passage.brief(_UNREAD_SHOWN), width, coloured)
    if summary.regions:
        yield Text()
        yield indented(Text(summary.regions.name, "dim"))
        for line in summary.regions.in_characters(min(width - 2, _WIDEST_MAP)):
            yield Text.assemble("  ", *((run.text, console.style(run) or "dim") for run in line))
    legend = console.legend(summary.supports, summary.opposes, coloured, signed=summary.signed)
    keys = [
        legend,
        *(Text(console.bracketed(run).text, console.style(run)) for run in summary.edits),
    ]
    if summary.has_unread:
        keys.append(Text.assemble(("struck out" if coloured else "...", "dim strike"), " unread"))
    if any(keys):
        yield Text()
        yield indented(Text("   ").join(filter(None, keys)))


def _links(links: Links, width: int) -> Iterator[RenderableType]:
    yield Text("\nPairs that act together", "bold")
    if diagram := links.diagram(width, cell_len):
        yield from _linked(diagram)
        yield Text()
    if links.bars:
        yield indented(console.chart(links.bars, links.zero, width))
    yield indented(Text(links.caption, "dim"))


def _trials(trials: Trials) -> Iterator[RenderableType]:
    yield Text.assemble(
        (f"\n{trials.title}", "bold"), (f" ({trials.unit})" * bool(trials.rows), "dim")
    )
    if trials.rows:
        grid = console.grid("right", "left")
        for trial in trials.rows:
            grid.add_row(Text(trial.outcome), Text(trial.edit))
        yield indented(grid)
    if trials.caption:
        yield indented(Text(trials.caption))


def _outline(outline: Outline, width: int) -> Iterator[RenderableType]:
    yield Text.assemble((f"\n{outline.title}", "bold"), (f" ({', '.join(outline.columns)})", "dim"))
    grid = console.grid("right", "right", "left")
    room = width - sum(
        max(len(getattr(r, n)) + 2 for r in outline.rows) for n in ("value", "share")
    )
    room = max(room, 8)
    for row in outline.rows:
        style, drawn = "bold" if row.taken else "", row.drawn[-(room // 2) :]
        text = row.text + f"  ◀ {outline.marker}" * row.decides
        under = drawn.translate(_UNDER) if row.branches else " " * len(drawn)
        lines = Text("\n").join(
            Text.assemble((under if at else drawn, "dim"), (line[0].text, style))
            for at, line in enumerate(wrap([TextRun(text)], room - len(drawn), cell_len))
        )
        grid.add_row(Text(row.value, style), Text(row.share, "dim"), lines)
    yield indented(grid)
    yield indented(Text(outline.caption, "dim"))


def _sizes(sizes: Sizes) -> Iterator[RenderableType]:
    yield Text(f"\n{sizes.title}", "bold")
    steps = (
        Text(f"[{step.size}:{step.fit}]", "bold")
        if step.chosen
        else Text(f"{step.size}:{step.fit}")
        for step in sizes.steps
    )
    yield indented(Text("  ").join(steps))
    yield indented(Text(sizes.caption, "dim"))


def _linked(diagram: Diagram) -> Iterator[Text]:
    """A line of text under its links."""
    widths = [cell_len(cell.text) for cell in diagram.cells]
    middles = [end - width // 2 - 1 for end, width in zip(accumulate(widths), widths, strict=True)]
    for level in reversed(range(diagram.levels)):
        row = [(" ", "")] * (sum(widths) + 1)
        for link in sorted(diagram.links, key=lambda each: -each.level):
            left, right, colour = (
                middles[link.left],
                middles[link.right],
                palette.side(link.strength),
            )
            if link.level > level:
                row[left] = row[right] = ("│", colour)
            elif link.level == level:
                sign = "+" if link.strength > 0 else "−"
                label = next((t for t in (f" {link.label} ", sign) if len(t) < right - left), "")
                ends = ("┌" if row[left][0] == " " else "├", "┐" if row[right][0] == " " else "┤")
                drawn = ends[0] + label.center(right - left - 1, "─") + ends[1]
                row[left : left + len(drawn)] = [(character, colour) for character in drawn]
        yield Text.assemble("  ", *row[: sum(widths)])
    yield Text.assemble(
        "  ", *((c.text, "dim" if c.feature is None else "bold") for c in diagram.cells)
    )
