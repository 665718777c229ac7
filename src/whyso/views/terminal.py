"""The view for a terminal or a pipe. Nothing in it depends on colour."""

import io
from collections.abc import Iterator
from typing import IO, Any

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from whyso.core.explanation import Explanation
from whyso.views import palette
from whyso.views.chart import Bar
from whyso.views.outline import Outline
from whyso.views.passage import Run, wrap
from whyso.views.sizes import Sizes
from whyso.views.summary import Summary, summarise

_WIDEST = 100
_NARROWEST = 30
_UNREAD_SHOWN = 120
_WIDEST_MAP = 64
# By strength: coloured letters, a muted ground, a vivid one. Each reads on light and on dark.
_SUPPORTS = ("#2f81f7", "#ffffff on #4a72a8", "bold #ffffff on #0b5fdc")
_OPPOSES = ("#d9680a", "#ffffff on #9a6a42", "bold #ffffff on #c24e00")
_UNDER = str.maketrans("├└─", "│  ")
_ASCII = str.maketrans("█░│─├└◀✓✗–−“”·×…±", '#~|-+`<+x--"".x~~', "\u200e")


def for_stream(why: Explanation, stream: IO[str] | None) -> str:
    """The view at a stream's width, with the colours and characters that it can take."""
    probe = Console(file=stream, force_jupyter=False)
    colours = None if probe.no_color else probe.color_system
    text = draw(why, min(max(probe.width, _NARROWEST), _WIDEST), colours)
    if probe.encoding.startswith("utf"):
        return text
    plain = text.replace("± ", "+-").replace(" · ", " | ").translate(_ASCII)
    return plain.encode(probe.encoding, "backslashreplace").decode(probe.encoding)


def text_file(why: Explanation, theme: str) -> bytes:
    """The view without colour, 80 columns wide."""
    return (draw(why, 80, None) + "\n").encode()


def draw(why: Explanation, width: int, colours: Any) -> str:
    """The view, in one of rich's colour systems or in none."""
    output = io.StringIO()
    console = Console(
        file=output,
        width=width,
        height=25,
        color_system=colours,
        force_terminal=bool(colours),
        force_jupyter=False,
        legacy_windows=False,
    )
    for part in _parts(summarise(why), width, bool(colours)):
        console.print(part)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def _parts(summary: Summary, width: int, coloured: bool) -> Iterator[RenderableType]:
    yield Text.assemble((summary.question, "bold"), " ", summary.answer)
    if len(summary.scores) > 1:
        yield Text(summary.score_line, "dim")
    for warning in summary.warnings:
        yield Text()
        yield _hanging(Text("Warning:", f"bold {palette.LEVELS['doubtful']}"), Text(warning))
    for passage in summary.passages:
        yield Text()
        if passage.title:
            yield _indented(Text(passage.title, "dim"))
        for line in wrap(passage.brief(_UNREAD_SHOWN), width - 2, cell_len):
            yield Text.assemble("  ", *((run.text, _style(run)) for run in line))
            if not coloured and (marks := "".join(map(_marks, line))).strip():
                yield Text(f"  {marks}")
    if summary.regions:
        yield Text()
        yield _indented(Text(summary.regions.name, "dim"))
        for line in summary.regions.in_characters(min(width - 2, _WIDEST_MAP)):
            yield Text.assemble("  ", *((run.text, _style(run) or "dim") for run in line))
    yield Text()
    yield _indented(_legend(summary, coloured))
    if summary.outline:
        yield from _outline(summary.outline, width - 2)

    if summary.bars:
        yield Text(f"\n{summary.chart_title}", "bold")
        yield _indented(_chart(summary, width - 2))
    if summary.bars or not summary.outline:
        yield _indented(Text(summary.meaning, "dim"))
    if summary.sizes:
        yield from _sizes(summary.sizes)

    if summary.trials:
        yield Text.assemble(
            ("\nEdits that were run", "bold"), (f" ({summary.trials_title})", "dim")
        )
        trials = _grid("right", "left")
        for trial in summary.trials:
            trials.add_row(Text(trial.outcome), Text(trial.edit))
        yield _indented(trials)

    level = f"bold {palette.LEVELS[summary.level]}"
    yield Text.assemble(("\nVerdict: ", "bold"), (summary.level, level))
    yield _indented(Text(summary.verdict))
    checks = _grid("left", "left")
    for name, status, detail in summary.checks:
        checks.add_row(
            Text.assemble((palette.MARKS[status], f"bold {palette.STATUS[status]}"), f" {name}"),
            Text(f"{status}: {detail}", "dim"),
        )
    yield _indented(checks)
    yield Text(f"\n{summary.footer}", "dim")


def _level(strength: float) -> int:
    """From 0, not marked, to 3."""
    return sum(abs(strength) >= step for step in (palette.FAINTEST, 0.3, 0.6))


def _style(run: Run) -> str:
    if run.unread:
        return "dim strike"
    return ("", *(_SUPPORTS if run.strength > 0 else _OPPOSES))[_level(run.strength)]


def _marks(run: Run) -> str:
    """Up to three signs under each word of the run."""
    signs = "..." if run.unread else ("+" if run.strength > 0 else "-") * _level(run.strength)
    widths = map(cell_len, run.text.split(" "))
    return " ".join(signs[:width].ljust(width) for width in widths)


def _legend(summary: Summary, coloured: bool) -> Text:
    legend = Text.assemble(
        (" + ", _SUPPORTS[2]) if coloured else "+",
        f" {summary.supports}   ",
        (" - ", _OPPOSES[2]) if coloured else "-",
        f" {summary.opposes}",
    )
    if summary.has_unread:
        legend.append("   ").append("struck out" if coloured else "...", "dim strike")
        legend.append(" unread")
    return legend


def _outline(outline: Outline, width: int) -> Iterator[RenderableType]:
    yield Text.assemble((f"\n{outline.title}", "bold"), (f" ({outline.value_title}, share)", "dim"))
    grid = _grid("right", "right", "left")
    room = width - sum(
        max(len(getattr(r, n)) + 2 for r in outline.rows) for n in ("value", "share")
    )
    for row in outline.rows:
        style, drawn = "bold" if row.taken else "", row.drawn[-(room // 2) :]
        text = row.text + f"  ◀ {outline.marker}" * row.decides
        under = drawn.translate(_UNDER) if row.branches else " " * len(drawn)
        lines = Text("\n").join(
            Text.assemble((under if at else drawn, "dim"), (line[0].text, style))
            for at, line in enumerate(wrap([Run(text)], room - len(drawn), cell_len))
        )
        grid.add_row(Text(row.value, style), Text(row.share, "dim"), lines)
    yield _indented(grid)
    yield _indented(Text(outline.caption, "dim"))


def _sizes(sizes: Sizes) -> Iterator[RenderableType]:
    yield Text(f"\n{sizes.title}", "bold")
    steps = (
        Text(f"[{step.size}:{step.fit}]", "bold")
        if step.chosen
        else Text(f"{step.size}:{step.fit}")
        for step in sizes.steps
    )
    yield _indented(Text("  ").join(steps))
    yield _indented(Text(sizes.caption, "dim"))


def _chart(summary: Summary, width: int) -> Table:
    names = [
        Text.assemble(bar.label, (f" ({bar.note})" if bar.note else "", "dim"))
        for bar in summary.bars
    ]
    figures = [
        Text.assemble(bar.weight, (f" {bar.error}" if bar.error else "", "dim"))
        for bar in summary.bars
    ]
    room = width - max(figure.cell_len for figure in figures) - 4
    name_width = max(1, min(max(name.cell_len for name in names), room * 3 // 5))
    chart = _grid("left", "right", "left")
    for bar, name, figure in zip(summary.bars, names, figures, strict=True):
        if name.cell_len > name_width:
            # The note tells like features apart, so the text gives way first.
            note = name[len(bar.label) :]
            name = Text(bar.label)
            name.truncate(max(4, name_width - note.cell_len), overflow="ellipsis")
            name.append_text(note).truncate(name_width, overflow="ellipsis")
        chart.add_row(name, figure, _bar(bar, summary.zero, min(40, room - name_width - 1)))
    return chart


def _bar(bar: Bar, zero: float, cells: int) -> Text:
    """Solid as far as the weight surely reaches, and shaded across its interval."""
    axis, low, high = (round(place * cells) for place in (zero, bar.low, bar.high))
    sure = range(axis, low) if bar.supports else range(high, axis)
    drawn = "".join("█" if at in sure else "░" if low <= at < high else " " for at in range(cells))
    colour = palette.side(1 if bar.supports else -1)
    return Text.assemble((drawn[:axis], colour), ("│", "dim"), (drawn[axis:].rstrip(), colour))


def _grid(*columns: Any) -> Table:
    grid = Table.grid(padding=(0, 2))
    for position, justify in enumerate(columns):
        grid.add_column(justify=justify, overflow="fold", no_wrap=position < len(columns) - 1)
    return grid


def _hanging(head: Text, body: Text) -> Table:
    grid = _grid("left", "left")
    grid.add_row(head, body)
    return grid


def _indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2), expand=False)
