"""A readable model, line by line. A glass box can be run from these lines alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from whyso.core.types import Label
from whyso.formatting import (
    counted,
    inline_text,
    label_text,
    one_line,
    percentage,
    sanitize,
    sentences,
)
from whyso.glassbox.structures import (
    Arc,
    Automaton,
    ModelStructure,
    WordRules,
    WordTree,
    WordTreeNode,
    WordWeights,
    condition_text,
    pattern_text,
    quote_word,
    symbol_text,
)
from whyso.views.blocks import Block, CustomBlock, Listing, ListingLine, Paragraph

_WORDS_SHOWN = 100
_LINES_SHOWN = 60
_GAP_NOTE = "Any words may stand at “...”, and up to 3 at “..3”. Elsewhere, none may."
_FIGURE_NOTE = "Each figure is the chance of the answer beside it."
_ROW_HEIGHT, _CHARACTER_WIDTH, _RADIUS = 58, 7.2, 12


@dataclass(frozen=True)
class ModelListing:
    """Writes out the body of a readable model.

    Attributes:
        value: What a term's value in a text is, for a model that is not a glass box.
        exclusive: Whether just one label is decided.
        threshold: The probability that the second label needs, if that decides.
        cutoff: The same threshold, on a sum of weights.
    """

    labels: Sequence[Label]
    value: str | None
    exclusive: bool
    threshold: float | None = None
    cutoff: float | None = None

    def blocks(self, body: ModelStructure) -> Iterator[Block]:
        """Yield how to run the model, and then its lines."""
        if isinstance(body, WordTree):
            reading = sentences(
                "Follow the first branch that fits the text.",
                f"A term stands for its {self.value} in the text." if self.value else "",
                _FIGURE_NOTE if len(self.labels) > 1 else "",
            )
            yield Paragraph(reading, "muted")
            yield Listing([*self._tree(body)], _LINES_SHOWN)
        elif isinstance(body, WordRules):
            falling = f"That of {self._name(body.positive)} never rises down the list."
            reading = sentences("The first rule that fits the text decides.", _FIGURE_NOTE, falling)
            yield Paragraph(reading, "muted")
            yield Listing([*self._rules(body)], _LINES_SHOWN)
        else:
            yield from self._weights(body)

    def _name(self, column: int) -> str:
        return label_text(self.labels[column], 1_000)

    def _figure(self, weight: float) -> str:
        if self.value:
            return four_digits(weight, sign=True)
        return (f"{weight:+.2f}" if weight == round(weight, 2) else f"{weight:+}").replace("-", "−")

    def _weights(self, body: WordWeights) -> Iterator[Block]:
        patterns = body.patterns if isinstance(body, Automaton) else ()
        rows = [*body.weights.values(), *(each.weights for each in patterns)]
        largest = max((abs(x) for row in rows for x in row), default=0) or 1
        shared = len(body.bias) < len(self.labels)
        names = [*map(self._name, range(len(self.labels)))][-len(body.bias) :]

        def line(text: str, weight: float) -> ListingLine:
            return ListingLine(uncut_text(text), self._figure(weight), weight / largest)

        def figures(weights: Sequence[float]) -> str:
            own = [(name, self._figure(x)) for name, x in zip(names, weights, strict=True)]
            return own[0][1] if len(own) == 1 else ", ".join(map(" ".join, own))

        what = "word and each pattern" if patterns else "word"
        added = f"the weight of each {what} that the text has, once"
        if self.value:
            added = f"each term's weight times its {self.value}"
        start = f"Start at {figures(body.bias)}. Add {added}."
        yield Paragraph(sentences(start, self._decision_rule(shared)))
        if self.value:
            note = "Figures are rounded to four digits, which can tip a sum that is all but tied."
            yield Paragraph(note, "muted")
        if isinstance(body, Automaton):
            yield from self._patterns(body, [figures(each.weights) for each in patterns], largest)
        for column, name in enumerate(names):
            lines = [
                line(quote_word(w), own[column]) for w, own in body.weights.items() if own[column]
            ]
            lines.sort(key=lambda each: -abs(each.strength))
            against = f"For {self._name(0)}" if shared else f"Against {name}"
            for sign, title in ((1, f"For {name}"), (-1, against)):
                if own := [each for each in lines if each.strength * sign > 0]:
                    yield Listing(own, _WORDS_SHOWN // len(names) + 4, in_columns=True, title=title)

    def _decision_rule(self, shared: bool) -> str:
        """Return how the sums decide. With `shared`, two labels have one sum."""
        if self.cutoff is None and not self.exclusive:
            return ""
        start = "Above 0" if self.cutoff is None else f"From {four_digits(self.cutoff)} up"
        if shared:
            return f"{start} the answer is {self._name(1)}, and else {self._name(0)}."
        if self.cutoff is None:
            return "The highest score wins, and of equals the first."
        return f"{start} a label counts as decided."

    def _patterns(self, body: Automaton, figures: list[str], largest: float) -> Iterator[Block]:
        if not body.patterns:
            yield Paragraph("It learnt no pattern of several words.", "muted")
        strengths = [
            max(each.weights, key=abs if len(each.weights) == 1 else float) / largest
            for each in body.patterns
        ]
        yield CustomBlock("glassbox/report/states.html", _state_diagram(body, figures, strengths))
        if not body.patterns:
            return
        texts = (uncut_text(pattern_text(pattern)) for pattern in body.patterns)
        lines = [*map(ListingLine, texts, figures, strengths)]
        yield Listing(lines, _LINES_SHOWN, title="Patterns")
        yield Paragraph(_GAP_NOTE, "muted")
        for name, words in body.classes.items():
            members = " ".join(word_text(word) for word in words)
            symbol = uncut_text(symbol_text(Arc(None, name)))
            yield Paragraph(f"{symbol} is any of: {members}", "muted")

    def _outcome(
        self, text: str, scores: Sequence[float], rows: int, depth: int = 0
    ) -> ListingLine:
        best = max(range(len(scores)), key=lambda at: round(scores[at], 12))
        note = counted(rows, "row")
        if len(scores) == 1:
            return ListingLine(text, four_digits(scores[0]), 0, depth, note)
        if self.threshold is not None and len(scores) == 2:
            best = int(scores[1] >= self.threshold)
        sign = -1 if len(scores) == 2 and not best else 1
        figure = f"{self._name(best)} {percentage(scores[best], 0)}"
        return ListingLine(text, figure, sign * scores[best], depth, note)

    def _tree(self, tree: WordTree) -> Iterator[ListingLine]:
        """Yield a tree's lines. A test on the absent side is an "else if", to save indentation."""
        waiting: list[tuple[WordTreeNode, int, bool]] = [(tree.nodes[0], 0, True)]
        while waiting:
            node, depth, first = waiting.pop()
            if node.word is None:
                yield self._outcome("always:" if first else "else:", node.scores, node.rows, depth)
                continue
            word = word_text(node.word)
            test = f"has {word}" if node.above is None else f"{word} > {node.above:.6g}"
            text, child = f"{'if' if first else 'else if'} {test}:", tree.nodes[node.present]
            waiting.append((tree.nodes[node.absent], depth, False))
            if child.word is None:
                yield self._outcome(text, child.scores, child.rows, depth)
            else:
                yield ListingLine(text, depth=depth)
                waiting.append((child, depth + 1, True))

    def _rules(self, body: WordRules) -> Iterator[ListingLine]:
        for at, rule in enumerate(body.rules):
            test = uncut_text(condition_text(rule))
            text = sentences("else" if at else "", f"if {test}" if test else "") or "always"
            other = 1 - rule.chance
            scores = (other, rule.chance) if body.positive else (rule.chance, other)
            yield self._outcome(f"{text}:", scores, rule.rows)


def four_digits(value: float, *, sign: bool = False) -> str:
    """Return a number to four significant digits."""
    return format(value, "+.4g" if sign else ".4g").replace("-", "−")


def word_text(word: str) -> str:
    """Return a word or a term in the notation of the listings."""
    return uncut_text(quote_word(word))


def uncut_text(text: str) -> str:
    """Return a word or a rule, however long, as text that cannot act on what is around it."""
    return inline_text(sanitize(text), len(text) * 8)


@dataclass(frozen=True)
class DiagramState:
    """A circle: its place, the label of its loop, and the figure that it adds if it accepts."""

    x: float
    y: float
    loop: str = ""
    accepts: str = ""
    strength: float = 0.0


def _state_diagram(
    body: Automaton, figures: Sequence[str], strengths: Sequence[float]
) -> dict[str, object]:
    """Return what states.html draws, in pixels. Patterns that begin alike share states.

    A state is an arc's end, with the loop of the next arc's gap.
    """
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
                arrows.append((states[key[:-1]], states[key], label, is_class))
    right = max(each.x + cell_len(each.accepts) * _CHARACTER_WIDTH + 40 for each in states.values())
    return {
        "states": states.values(),
        "arrows": arrows,
        "width": int(right),
        "height": 8 + max(len(paths), 1) * _ROW_HEIGHT,
        "radius": _RADIUS,
    }


def _loop(arc: Arc) -> str:
    if arc.gap is None:
        return "any word"
    return f"up to {arc.gap} words" if arc.gap else ""
