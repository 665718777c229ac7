"""What a readable model is made of, as plain data. These are parts of stored formats.

Each of the four structures has a `kind`, a `size` in the unit of that kind, the number of `parts`
that a person has to read, and `validate`, which yields the faults that the types cannot rule out.
"""

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from whyso.core.records import Count, Record

# One weight per label, but of two labels only the second has one. Bounded, so no sum overflows.
PerLabel: TypeAlias = tuple[Annotated[float, Meta(ge=-1e100, le=1e100)], ...]


class _Tagged(Record, frozen=True, tag_field="kind"):
    """A structure that is stored with the name of its kind."""

    @property
    def kind(self) -> str:
        """The name of the structure's kind, as it is stored."""
        return str(self.__struct_config__.tag)


class WordWeights(_Tagged, frozen=True, tag="linear"):
    """A linear model. A label's score is its bias, plus the weight of each word that a text has."""

    bias: PerLabel
    weights: dict[str, PerLabel]

    @property
    def size(self) -> int:
        """The number of words."""
        return len(self.weights)

    @property
    def parts(self) -> int:
        """The number of biases, and of weights other than zero."""
        return len(self.bias) + sum(bool(x) for row in self.weights.values() for x in row)

    def validate(self, labels: int) -> Iterator[str]:
        """Yield a fault unless the bias and every word have one weight per label."""
        widths = {len(self.bias), *map(len, self.weights.values())}
        if widths not in ({labels}, {1 if labels == 2 else labels}):
            yield "its weights do not match its labels"


class WordTreeNode(Record, frozen=True, omit_defaults=True):
    """A node of a tree: a leaf, or a test of one word with the positions of its two children."""

    scores: tuple[float, ...]  # Each label's probability, among the training rows that came here.
    rows: Count
    word: str | None = None
    present: int = 0
    absent: int = 0
    above: float | None = None  # Where the test is of the word's value, as in a user's own tree.


class WordTree(_Tagged, frozen=True, tag="tree"):
    """A decision tree on words. The root comes first, and every child after its parent."""

    nodes: tuple[WordTreeNode, ...]

    @property
    def size(self) -> int:
        """The number of tests."""
        return len(self.nodes) // 2

    @property
    def parts(self) -> int:
        """The number of tests and leaves."""
        return len(self.nodes)

    def validate(self, labels: int) -> Iterator[str]:
        """Yield a fault unless the nodes form a tree, and each has one score per label."""
        tests = [(at, node) for at, node in enumerate(self.nodes) if node.word is not None]
        children = sorted(child for _, node in tests for child in (node.present, node.absent))
        downward = all(at < min(node.present, node.absent) for at, node in tests)
        if not (self.nodes and downward and children == [*range(1, len(self.nodes))]):
            yield "its nodes do not form a tree"
        if any(len(node.scores) != labels for node in self.nodes):
            yield "a node does not match its labels"


class WordRule(Record, frozen=True):
    """A rule that matches a text with all words of `has` and none of `lacks`."""

    has: tuple[str, ...]
    lacks: tuple[str, ...]
    chance: Annotated[float, Meta(gt=0, lt=1)]  # The probability of the positive label.
    rows: Count  # The training rows that this rule is the first to match.


class WordRules(_Tagged, frozen=True, tag="rules"):
    """A falling rule list. The first rule that matches decides, and the last one matches all."""

    positive: Literal[0, 1]  # The position of the label whose probability falls down the list.
    rules: tuple[WordRule, ...]

    @property
    def size(self) -> int:
        """The number of rules, without the last."""
        return len(self.rules) - 1

    @property
    def parts(self) -> int:
        """The number of words and probabilities in all rules."""
        return sum(len(rule.has) + len(rule.lacks) + 1 for rule in self.rules)

    def validate(self, labels: int) -> Iterator[str]:
        """Yield a fault unless this is a falling list for two labels, with a default rule."""
        matches_all = [not (rule.has or rule.lacks) for rule in self.rules]
        if labels != 2 or matches_all != [False] * self.size + [True]:
            yield "it needs two labels, and no condition in its last rule alone"
        if any(one.chance < following.chance for one, following in pairwise(self.rules)):
            yield "the probabilities of its rules do not fall"


class Arc(Record, frozen=True, omit_defaults=True):
    """A transition to a pattern's next state, on one word or on any word of a class."""

    word: str | None = None
    among: str | None = None  # The name of the class.
    gap: Count | None = None  # The most words that may be passed over before it. None: any.


class Pattern(Record, frozen=True):
    """A chain of arcs. A text that reaches its end gets its weights, once."""

    arcs: tuple[Arc, ...]
    weights: PerLabel


class Automaton(WordWeights, frozen=True, tag="automaton"):
    """A weighted automaton: a linear model of words, with patterns of words in order added."""

    patterns: tuple[Pattern, ...]
    classes: dict[str, tuple[str, ...]]

    @property
    def size(self) -> int:
        """The number of arcs, where a single word is one."""
        return super().size + sum(len(pattern.arcs) for pattern in self.patterns)

    @property
    def parts(self) -> int:
        """The parts of its linear model, its patterns' arcs and weights, and its classes' words."""
        in_patterns = sum(len(pattern.arcs) + len(pattern.weights) for pattern in self.patterns)
        return super().parts + in_patterns + sum(map(len, self.classes.values()))

    def validate(self, labels: int) -> Iterator[str]:
        """Yield the faults of its linear model, and then of its patterns."""
        yield from super().validate(labels)
        for pattern in self.patterns:
            if len(pattern.weights) != len(self.bias):
                yield "its weights do not match its labels"
            if not pattern.arcs or not all(map(self._is_valid, pattern.arcs)):
                yield "each arc of a pattern needs one word, or one of its classes"

    def _is_valid(self, arc: Arc) -> bool:
        return arc.among in self.classes if arc.word is None else arc.among is None


ModelStructure: TypeAlias = WordWeights | WordTree | WordRules | Automaton


class TermTransform(Record, frozen=True, omit_defaults=True):
    """One step from the counts of terms towards their values, such as multiplying by the IDF."""

    kind: Literal["binarize", "log", "idf", "scale", "l1", "l2", "max"]
    above: float = 0.0  # For "binarize": a larger value becomes 1, and any other 0.
    factors: dict[str, float] = {}  # noqa: RUF012 (for "idf" and "scale"; msgspec copies it)


class VectorizerSettings(Record, frozen=True):
    """The settings of scikit-learn's CountVectorizer, and the steps that follow the counting."""

    analyzer: Literal["word", "char", "char_wb"]
    lowercase: bool
    strip_accents: Literal["ascii", "unicode"] | None
    token_pattern: str
    stop_words: tuple[str, ...]
    ngram_range: tuple[Count, Count]
    transforms: tuple[TermTransform, ...]
    vocabulary: tuple[str, ...]  # The terms that a norm runs over, unless factors list them.


def quote_word(word: str) -> str:
    """Quote a word as JSON does, with any character that cannot be seen written as its code."""
    return json.dumps(word, ensure_ascii=not word.isprintable())


def condition_text(rule: WordRule) -> str:
    """Return a rule's condition, as in: has "not" and lacks "bad"."""
    tests = [f"has {quote_word(word)}" for word in rule.has]
    tests += [f"lacks {quote_word(word)}" for word in rule.lacks]
    return " and ".join(tests)


def symbol_text(arc: Arc) -> str:
    """Return an arc's word in quotation marks, or the name of its class in brackets."""
    return f"[{quote_word(str(arc.among))[1:-1]}]" if arc.word is None else quote_word(arc.word)


def pattern_text(pattern: Pattern) -> str:
    """Return a pattern, as in: "not" ..3 "good", where at most 3 words may come between."""
    first, *rest = pattern.arcs
    gaps = ({None: " ... ", 0: " "}.get(arc.gap, f" ..{arc.gap} ") for arc in rest)
    return symbol_text(first) + "".join(g + symbol_text(a) for g, a in zip(gaps, rest, strict=True))
