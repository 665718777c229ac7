"""Pairs that act together: as bars, and as links over one line of the text."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from whyso.core.bodies import Pair, PairsBody
from whyso.core.explanation import Explanation
from whyso.core.main_reasons import Z95
from whyso.formatting import number, one_line
from whyso.views.chart import Bar, BarSpec, bars
from whyso.views.explanation.highlights import passages
from whyso.views.explanation.names import is_exact, label_name, noun, whereabouts
from whyso.views.passage import Passage, TextRun

_MOST_LINKS = 6
_LONGEST_CELL = 18


@dataclass(frozen=True)
class Link:
    """From one cell of the line to a later one. Links on one level never meet."""

    left: int
    right: int
    level: int
    strength: float
    label: str


@dataclass(frozen=True)
class Diagram:
    cells: list[TextRun]
    links: list[Link]

    @property
    def levels(self) -> int:
        return 1 + max(link.level for link in self.links)


@dataclass(frozen=True)
class Links:
    pairs: tuple[Pair, ...]
    runs: list[TextRun]
    bars: list[Bar]
    zero: float
    caption: str

    def diagram(self, width: float, measure: Callable[[str], float]) -> Diagram | None:
        """With as many of the strongest pairs, and then as much of the text, as fit a width."""
        for count in range(min(len(self.pairs), _MOST_LINKS), 0, -1) if self.runs else ():
            for around in (60, 24, 12, 6, 0):
                drawn = self._draw(self.pairs[:count], around)
                if sum(measure(cell.text) for cell in drawn.cells) <= width:
                    return drawn
        return None

    def _draw(self, pairs: tuple[Pair, ...], around: int) -> Diagram:
        wanted = {index for pair in pairs for index in (pair.first, pair.second)}
        runs = []
        for run in self.runs:
            is_end = run.feature in wanted
            runs.append(
                TextRun(one_line(run.text, _LONGEST_CELL) or "␣", run.feature, 1)
                if is_end
                else TextRun(run.text)
            )
            wanted -= {run.feature}  # Of a word that is there several times, the first.
        cells = [replace(run, strength=0) for run in Passage(None, runs).excerpt(around)]
        place = {cell.feature: at for at, cell in enumerate(cells)}
        largest, links = abs(pairs[0].weight) or 1, list[Link]()
        for pair in sorted(pairs, key=lambda each: abs(place[each.second] - place[each.first])):
            left, right = sorted((place[pair.first], place[pair.second]))
            under = [link.level for link in links if link.left <= right and left <= link.right]
            strength, label = pair.weight / largest, number(pair.weight, largest, "+")
            links.append(
                Link(left, right, max(under, default=-1) + 1, max(-1, min(strength, 1)), label)
            )
        return Diagram(cells, links)


def links(why: Explanation) -> Links | None:
    """None unless the method looked for pairs."""
    if not isinstance(why.body, PairsBody):
        return None
    pairs, notes, entries = why.body.pairs, whereabouts(why), []
    for pair in pairs:
        ends = (pair.first, pair.second)
        texts = (
            f"region {at}" if why.image else one_line(why.features[at].text, 22) for at in ends
        )
        note = "; ".join(dict.fromkeys(notes[at] for at in ends if notes[at]))
        entries.append(
            BarSpec(
                " + ".join(texts), pair.weight, None if is_exact(why) else Z95 * pair.stderr, note
            )
        )
    runs = [run for passage in passages(why) for run in (TextRun(" / "), *passage.runs)][1:]
    shown = {run.feature for run in runs}
    drawable = all(pair.first in shown and pair.second in shown for pair in pairs)
    return Links(pairs, runs * drawable, *bars(entries), _caption(why, bool(pairs)))


def _caption(why: Explanation, found: bool) -> str:
    if not found:
        return (
            "No pair acts together."
            if is_exact(why)
            else "No pair stands out from the sampling error."
        )
    return (
        f"A pair's weight is what the two {noun(why)}s add to {label_name(why, why.target)} "
        "together, beyond the sum of what each adds without the other. Under zero, one undoes the "
        "other, or they make the same point twice."
    )
