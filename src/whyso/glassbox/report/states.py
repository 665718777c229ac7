"""An automaton's state diagram. Patterns that begin alike share their first states."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from whyso.formatting import counted, one_line
from whyso.glassbox.notation import symbol_text
from whyso.glassbox.structures import Arc, Automaton

_ROW_HEIGHT, _CHARACTER_WIDTH, _RADIUS = 58, 7.2, 12


@dataclass(frozen=True)
class DiagramState:
    """A circle: its place, the label of its loop, and the figure that it adds if it accepts."""

    x: float
    y: float
    loop: str = ""
    accepts: str = ""
    strength: float = 0.0


@dataclass(frozen=True)
class DiagramArrow:
    """An arrow between two states, labelled with a word or a class of words."""

    start: DiagramState
    end: DiagramState
    label: str
    is_class: bool


@dataclass(frozen=True)
class StateDiagram:
    """All that states.html draws, in pixels."""

    states: list[DiagramState]
    arrows: list[DiagramArrow]
    width: int
    height: int
    radius: int = _RADIUS


def state_diagram(
    body: Automaton, figures: Sequence[str], strengths: Sequence[float]
) -> StateDiagram:
    """Lay out the patterns. A state is an arc's end, with the loop of the next arc's gap."""
    paths: list[tuple[list[tuple[str, bool, str]], str, float]] = []
    for pattern, figure, strength in zip(body.patterns, figures, strengths, strict=True):
        loops = [*map(_loop, pattern.arcs[1:]), "end"]
        arcs = zip(pattern.arcs, loops, strict=True)
        steps = [(one_line(symbol_text(a), 32), a.word is None, loop) for a, loop in arcs]
        paths.append((steps, one_line(figure, 60), strength))
    paths.sort(key=lambda path: path[0])
    if body.weights:
        any_word = (f"one of {counted(len(body.weights), 'word')}", True, "end")
        paths.append(([any_word], "its weight, below", 0))
    columns = [36.0]
    for depth in range(max((len(steps) for steps, _, _ in paths), default=0)):
        widest = max(cell_len(steps[depth][0]) for steps, _, _ in paths if depth < len(steps))
        columns.append(columns[-1] + widest * _CHARACTER_WIDTH + 4 * _RADIUS + 10)
    states: dict[tuple[object, ...], DiagramState] = {(): DiagramState(columns[0], 46, "any word")}
    arrows = []
    for row, (steps, figure, strength) in enumerate(paths):
        for depth, (label, is_class, loop) in enumerate(steps, 1):
            if (key := tuple(steps[:depth])) not in states:
                place = round(columns[depth], 1), 46 + row * _ROW_HEIGHT
                if loop == "end":
                    states[key] = DiagramState(*place, accepts=figure, strength=strength)
                else:
                    states[key] = DiagramState(*place, loop)
                arrows.append(DiagramArrow(states[key[:-1]], states[key], label, is_class))
    right = max(each.x + cell_len(each.accepts) * _CHARACTER_WIDTH + 40 for each in states.values())
    return StateDiagram(
        [*states.values()], arrows, int(right), 8 + max(len(paths), 1) * _ROW_HEIGHT
    )


def _loop(arc: Arc) -> str:
    if arc.gap is None:
        return "any word"
    return f"up to {arc.gap} words" if arc.gap else ""
