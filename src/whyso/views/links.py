"""The layout of links over one line of text, for any medium."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from whyso.formatting import number, one_line
from whyso.views.blocks import WordLinks
from whyso.views.passage import Passage, TextRun

_MAX_LINKS = 6
_MAX_WORD_LENGTH = 18
_CONTEXT_LENGTHS = (60, 24, 12, 6, 0)


class PlacedLink(NamedTuple):
    """A link from one cell of the line to a later one. Links on one level never meet."""

    left: int
    right: int
    level: int
    strength: float
    label: str


class LinkLayout(NamedTuple):
    """The line, cut into linked words and the text between them, and the links."""

    cells: list[TextRun]
    links: list[PlacedLink]

    @property
    def levels(self) -> int:
        """The number of rows that the links take."""
        return 1 + max(link.level for link in self.links)


def lay_out(block: WordLinks, width: float, measure: Callable[[str], float]) -> LinkLayout | None:
    """Fit as many of the strongest pairs, and then as much text, as the width allows."""
    for count in range(min(len(block.pairs), _MAX_LINKS), 0, -1):
        for context in _CONTEXT_LENGTHS:
            layout = _layout(block.runs, block.pairs[:count], context)
            if sum(measure(cell.text) for cell in layout.cells) <= width:
                return layout
    return None


def _layout(
    runs: Sequence[TextRun], pairs: Sequence[tuple[int, int, float]], context: int
) -> LinkLayout:
    wanted = {feature for first, second, _ in pairs for feature in (first, second)}
    marked = []
    for run in runs:
        if run.feature in wanted:
            marked.append(TextRun(one_line(run.text, _MAX_WORD_LENGTH) or "␣", run.feature, 1))
            wanted -= {run.feature}  # Of a word that is there several times, the first.
        else:
            marked.append(TextRun(run.text))
    cells = [replace(run, strength=0) for run in Passage(None, marked).excerpt(context)]
    place = {cell.feature: at for at, cell in enumerate(cells)}
    largest = abs(pairs[0][2]) or 1
    links: list[PlacedLink] = []
    for first, second, weight in sorted(pairs, key=lambda p: abs(place[p[1]] - place[p[0]])):
        left, right = sorted((place[first], place[second]))
        under = [link.level for link in links if link.left <= right and left <= link.right]
        strength = max(-1, min(weight / largest, 1))
        level = max(under, default=-1) + 1
        links.append(PlacedLink(left, right, level, strength, number(weight, largest, "+")))
    return LinkLayout(cells, links)
