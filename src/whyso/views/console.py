"""What the terminal views are made of. Nothing in them depends on colour."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from whyso.views import palette
from whyso.views.chart import Bar
from whyso.views.lines import wrap
from whyso.views.passage import TextRun

_WIDEST = 100
_NARROWEST = 30
# By strength: coloured letters, a muted ground, a vivid one. Each reads on light and on dark.
_SUPPORTS = ("#2f81f7", "#ffffff on #4a72a8", "bold #ffffff on #0b5fdc")
_OPPOSES = ("#d9680a", "#ffffff on #9a6a42", "bold #ffffff on #c24e00")
_UNSIGNED = ("#9a6df0", "#ffffff on #7563a8", "bold #ffffff on #7440d6")
_NEGATIVE = ("#10a38c", "#ffffff on #4a7d76", "bold #ffffff on #087a68")
_BRACKETS = {"deleted": ("[-", "-]"), "inserted": ("{+", "+}")}
_JOINER = "\u2060"  # No line breaks at it.
_ASCII = str.maketrans("↑↓τ┌┐┤█░│─├└◀✓✗–−“”·×…±↵␣", '^vt+++#~|-+`<+x--"".x~~$_', "\u200e")


def fitted(draw: Callable[[int, Any], str], stream: IO[str] | None) -> str:
    """A view at a stream's width, with the colours and characters that it can take."""
    probe = Console(file=stream, force_jupyter=False)
    colours = None if probe.no_color else probe.color_system
    text = draw(min(max(probe.width, _NARROWEST), _WIDEST), colours)
    if probe.encoding.startswith("utf"):
        return text
    plain = text.replace("± ", "+-").replace(" · ", " | ").translate(_ASCII)
    return plain.encode(probe.encoding, "backslashreplace").decode(probe.encoding)


def printed(parts: Iterable[RenderableType], width: int, colours: Any) -> str:
    """In one of rich's colour systems or in none."""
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
    for part in parts:
        console.print(part)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def passage(runs: Sequence[TextRun], width: int, coloured: bool) -> Iterator[Text]:
    """Highlighted lines, or without colour, lines with signs under them."""
    for line in wrap([bracketed(run, _JOINER) for run in runs], width - 2, cell_len):
        line = [
            replace(run, text=run.text.replace(_JOINER, "")) if run.edit else run for run in line
        ]
        yield Text.assemble("  ", *((run.text, style(run)) for run in line))
        if not coloured and (marks := "".join(map(_marks, line))).strip():
            yield Text(f"  {marks}")


def bracketed(run: TextRun, glue: str = "") -> TextRun:
    """An edit as git writes it in a word diff."""
    if not run.edit:
        return run
    before, after = _BRACKETS[run.edit]
    return replace(run, text=glue.join([*before, run.text, *after]))


def legend(positive: str, negative: str, coloured: bool, *, signed: bool) -> Text:
    """What the two colours or signs mean. One with no meaning is left out."""
    keys = []
    for meaning, strength in ((positive, 1), (negative, -1)):
        run = TextRun("", 0, strength, signed=signed)
        key = (f" {_sign(run)} ", style(run)) if coloured else _sign(run)
        keys += [Text.assemble(key, f" {meaning}")] * bool(meaning)
    return Text("   ").join(keys)


def style(run: TextRun) -> str:
    if run.unread:
        return "dim strike"
    if run.focus:
        return "bold underline"
    if run.edit:
        return f"bold {palette.EDITS[run.edit]}"
    positive, negative = (_SUPPORTS, _OPPOSES) if run.signed else (_UNSIGNED, _NEGATIVE)
    return ("", *(positive if run.strength > 0 else negative))[_level(run.strength)]


def chart(bars: Sequence[Bar], zero: float, width: int) -> Table:
    names = [
        Text.assemble(bar.label, (f" ({bar.note})" if bar.note else "", "dim")) for bar in bars
    ]
    figures = [
        Text.assemble(bar.weight, (f" {bar.error}" if bar.error else "", "dim")) for bar in bars
    ]
    room = width - max(figure.cell_len for figure in figures) - 4
    name_width = max(1, min(max(name.cell_len for name in names), room * 3 // 5))
    table = grid("left", "right", "left")
    for bar, name, figure in zip(bars, names, figures, strict=True):
        if name.cell_len > name_width:
            # The note tells like features apart, so the text gives way first.
            note = name[len(bar.label) :]
            name = Text(bar.label)
            name.truncate(max(4, name_width - note.cell_len), overflow="ellipsis")
            name.append_text(note).truncate(name_width, overflow="ellipsis")
        table.add_row(name, figure, _bar(bar, zero, min(40, room - name_width - 1)))
    return table


def grid(*columns: Any) -> Table:
    table = Table.grid(padding=(0, 2))
    for position, justify in enumerate(columns):
        table.add_column(justify=justify, overflow="fold", no_wrap=position < len(columns) - 1)
    return table


def hanging(head: Text, body: Text) -> Table:
    table = grid("left", "left")
    table.add_row(head, body)
    return table


def warning(message: str) -> Table:
    return hanging(Text("Warning:", f"bold {palette.LEVELS['doubtful']}"), Text(message))


def mark(status: str) -> Text:
    return Text(palette.MARKS[status], f"bold {palette.STATUS[status]}")


def indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2), expand=False)


def _level(strength: float) -> int:
    """From 0, not marked, to 3."""
    return sum(abs(strength) >= step for step in (palette.FAINTEST, 0.3, 0.6))


def _sign(run: TextRun) -> str:
    return "-" if run.strength < 0 else "+" if run.signed else "*"


def _marks(run: TextRun) -> str:
    """Up to three signs under each word of the run."""
    signs = "..." if run.unread else "^^^" if run.focus else _sign(run) * _level(run.strength)
    widths = map(cell_len, run.text.split(" "))
    return " ".join(signs[:width].ljust(width) for width in widths)


def _bar(bar: Bar, zero: float, cells: int) -> Text:
    """Solid as far as the weight surely reaches, and shaded across its interval."""
    axis, low, high = (round(place * cells) for place in (zero, bar.low, bar.high))
    sure = range(axis, low) if bar.supports else range(high, axis)
    drawn = "".join("█" if at in sure else "░" if low <= at < high else " " for at in range(cells))
    colour = bar.colour
    return Text.assemble((drawn[:axis], colour), ("│", "dim"), (drawn[axis:].rstrip(), colour))
