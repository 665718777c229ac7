"""The terminal that is drawn for, and the small parts that every block is made of."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple, TypeAlias

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segments
from rich.table import Table
from rich.text import Text

Parts: TypeAlias = Iterator[RenderableType]

INDENT = 2
_MAX_WIDTH = 100
_MIN_WIDTH = 30
_ASCII = str.maketrans("↑↓τ┌┐┤█░│─├└◀✓✗–−“”·×…±↵␣", '^vt+++#~|-+`<+x--"".x~~$_', "\u200e")


class Screen(NamedTuple):
    """Where a report is drawn.

    Attributes:
        colours: One of rich's colour systems, or None.
        whole: Whether long listings are written out, as in a file.
    """

    width: int
    colours: Any
    whole: bool = False

    @property
    def inner(self) -> int:
        """The width that is left after the indent."""
        return self.width - INDENT

    def render(self, parts: Iterable[RenderableType]) -> str:
        """Return the parts as text. `Segments` may be wider than the screen."""
        output = io.StringIO()
        console = Console(
            file=output,
            width=self.width,
            height=25,
            color_system=self.colours,
            force_terminal=bool(self.colours),
            force_jupyter=False,
            legacy_windows=False,
        )
        for part in parts:
            console.print(part, crop=not isinstance(part, Segments))
        return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def fit_to_stream(draw: Callable[[int, Any], str], stream: IO[str] | None) -> str:
    """Call `draw` with a stream's width and colours, and replace what it cannot encode."""
    probe = Console(file=stream, force_jupyter=False)
    colours = None if probe.no_color else probe.color_system
    text = draw(min(max(probe.width, _MIN_WIDTH), _MAX_WIDTH), colours)
    if probe.encoding.startswith("utf"):
        return text
    plain = text.replace("± ", "+-").replace(" · ", " | ").translate(_ASCII)
    return plain.encode(probe.encoding, "backslashreplace").decode(probe.encoding)


def grid(justify: Iterable[Any], rows: Iterable[Iterable[Text]], wrapping: int = -1) -> Table:
    """Return rows in aligned columns, of which only the one at `wrapping` may wrap."""
    table = Table.grid(padding=(0, 2))
    for side in justify:
        table.add_column(justify=side, overflow="fold", no_wrap=True)
    table.columns[wrapping].no_wrap = False
    for row in rows:
        table.add_row(*row)
    return table


def indented(part: RenderableType) -> Padding:
    """Return a part moved to the right, as all but titles and headings are."""
    return Padding(part, (0, 0, 0, INDENT), expand=False)


def with_note(text: str, note: str, style: str = "") -> Text:
    """Return a text, followed by any note in dim brackets."""
    return Text.assemble((text, style), (f" ({note})" if note else "", "dim"))
