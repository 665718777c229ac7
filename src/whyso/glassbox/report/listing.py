"""A readable model, line by line. A glass box can be run from these lines alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from whyso.core.types import Label
from whyso.formatting import counted, in_prose, label_text, percentage, sanitize
from whyso.glassbox.notation import condition_text, pattern_text, quoted, symbol_text
from whyso.glassbox.report.states import diagram
from whyso.glassbox.structures import (
    Arc,
    Automaton,
    Branch,
    Readable,
    WordRules,
    WordTree,
    WordWeights,
)
from whyso.views.sheet.blocks import Block, Drawing, Line, Listing, Prose

_WORDS_SHOWN = 100
_LINES_SHOWN = 60


@dataclass(frozen=True)
class Lister:
    """`value` is what a term's value in a text is, for a model that is not a glass box."""

    labels: Sequence[Label]
    value: str | None
    exclusive: bool
    threshold: float | None = None  # On the second label's probability.
    cutoff: float | None = None  # The same, on a sum of weights.

    def blocks(self, body: Readable) -> Iterator[Block]:
        if isinstance(body, WordTree):
            test = f" A term stands for its {self.value} in the text." * bool(self.value)
            chance = " Each figure is the chance of the answer beside it." * (len(self.labels) > 1)
            yield Prose(f"Follow the first branch that fits the text.{test}{chance}")
            yield Listing([*self._tree(body)], _LINES_SHOWN)
        elif isinstance(body, WordRules):
            yield Prose(
                "The first rule that fits the text decides. Each figure is the chance of the "
                f"answer beside it. That of {self._name(body.positive)} never rises down the list."
            )
            yield Listing([*self._rules(body)], _LINES_SHOWN)
        else:
            yield from self._weights(body)

    def _name(self, column: int) -> str:
        return label_text(self.labels[column], 1_000)

    def _figure(self, weight: float) -> str:
        if self.value:
            return significant(weight, sign=True)
        return (f"{weight:+.2f}" if weight == round(weight, 2) else f"{weight:+}").replace("-", "−")

    def _weights(self, body: WordWeights) -> Iterator[Block]:
        patterns = body.patterns if isinstance(body, Automaton) else ()
        rows = [*body.weights.values(), *(each.weights for each in patterns)]
        largest = max((abs(x) for row in rows for x in row), default=0) or 1
        shared = len(body.bias) < len(self.labels)
        names = [*map(self._name, range(len(self.labels)))][-len(body.bias) :]

        def line(text: str, weight: float) -> Line:
            return Line(safe(text), self._figure(weight), weight / largest)

        def figures(weights: Sequence[float]) -> str:
            own = [(name, self._figure(x)) for name, x in zip(names, weights, strict=True)]
            return own[0][1] if len(own) == 1 else ", ".join(map(" ".join, own))

        what = "word and each pattern" if patterns else "word"
        added = (
            f"each term's weight times its {self.value}"
            if self.value
            else f"the weight of each {what} that the text has, once"
        )
        yield Prose(f"Start at {figures(body.bias)}. Add {added}.{self._ending(shared)}", "plain")
        if self.value:
            yield Prose(
                "Figures are rounded to four digits, which can tip a sum that is all but tied."
            )
        if isinstance(body, Automaton):
            yield from self._patterns(body, [figures(each.weights) for each in patterns], largest)
        for column, name in enumerate(names):
            lines = [line(quoted(w), own[column]) for w, own in body.weights.items() if own[column]]
            lines.sort(key=lambda each: -abs(each.strength))
            against = f"For {self._name(0)}" if shared else f"Against {name}"
            for sign, title in ((1, f"For {name}"), (-1, against)):
                if own := [each for each in lines if each.strength * sign > 0]:
                    yield Listing(own, _WORDS_SHOWN // len(names) + 4, in_columns=True, title=title)

    def _ending(self, shared: bool) -> str:
        """How the sums decide. With `shared`, two labels have one sum."""
        if self.cutoff is None and not self.exclusive:
            return ""
        start = "Above 0" if self.cutoff is None else f"From {significant(self.cutoff)} up"
        if shared:
            return f" {start} the answer is {self._name(1)}, and else {self._name(0)}."
        if self.cutoff is None:
            return " The highest score wins, and of equals the first."
        return f" {start} a label counts as decided."

    def _patterns(self, body: Automaton, figures: list[str], largest: float) -> Iterator[Block]:
        if not body.patterns:
            yield Prose("It learnt no pattern of several words.")
        strengths = [
            max(each.weights, key=abs if len(each.weights) == 1 else float) / largest
            for each in body.patterns
        ]
        yield Drawing("sheet/states.html", diagram(body, figures, strengths))
        if not body.patterns:
            return
        lines = map(Line, (safe(pattern_text(each)) for each in body.patterns), figures, strengths)
        yield Listing([*lines], _LINES_SHOWN, title="Patterns")
        yield Prose("Any words may stand at “...”, and up to 3 at “..3”. Elsewhere, none may.")
        for name, words in body.classes.items():
            members = " ".join(safe(quoted(word)) for word in words)
            yield Prose(f"{safe(symbol_text(Arc(None, name)))} is any of: {members}")

    def _outcome(self, text: str, scores: Sequence[float], rows: int, depth: int = 0) -> Line:
        best = max(range(len(scores)), key=lambda at: round(scores[at], 12))
        note = counted(rows, "row")
        if len(scores) == 1:
            return Line(text, significant(scores[0]), 0, depth, note)
        if self.threshold is not None and len(scores) == 2:
            best = int(scores[1] >= self.threshold)
        sign = -1 if len(scores) == 2 and not best else 1
        figure = f"{self._name(best)} {percentage(scores[best], 0)}"
        return Line(text, figure, sign * scores[best], depth, note)

    def _tree(self, tree: WordTree) -> Iterator[Line]:
        """A test on the absent side is an "else if", or a tree of words would run off the page."""
        waiting: list[tuple[Branch, int, bool]] = [(tree.nodes[0], 0, True)]
        while waiting:
            node, depth, first = waiting.pop()
            if node.word is None:
                yield self._outcome("always:" if first else "else:", node.scores, node.rows, depth)
                continue
            word = safe(quoted(node.word))
            test = f"has {word}" if node.above is None else f"{word} > {node.above:.6g}"
            text, child = f"{'if' if first else 'else if'} {test}:", tree.nodes[node.present]
            waiting.append((tree.nodes[node.absent], depth, False))
            if child.word is None:
                yield self._outcome(text, child.scores, child.rows, depth)
            else:
                yield Line(text, depth=depth)
                waiting.append((child, depth + 1, True))

    def _rules(self, body: WordRules) -> Iterator[Line]:
        for at, rule in enumerate(body.rules):
            test = safe(condition_text(rule))
            text = " ".join(["else"] * bool(at) + [f"if {test}"] * bool(test)) or "always"
            scores = (1 - rule.chance, rule.chance)[:: 1 if body.positive else -1]
            yield self._outcome(f"{text}:", scores, rule.rows)


def significant(value: float, *, sign: bool = False) -> str:
    """A number to four significant digits."""
    return f"{value:{'+' * sign}.4g}".replace("-", "−")


def safe(text: str) -> str:
    """A word or a rule, uncut, as text that cannot act on what is around it."""
    return in_prose(sanitize(text), len(text) * 8)
