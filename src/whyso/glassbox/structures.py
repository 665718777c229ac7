"""Whole models of text that a person can read, as plain data. They are parts of stored formats."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from whyso.core.records import Count, Record

# Of two labels, only the second has one. Bounded, so that no sum of them overflows.
PerLabel: TypeAlias = tuple[Annotated[float, Meta(ge=-1e100, le=1e100)], ...]


class WordWeights(Record, frozen=True, tag="linear", tag_field="kind"):
    """A label's score is its bias, plus the weight of each of these words that the text has."""

    bias: PerLabel
    weights: dict[str, PerLabel]


class Branch(Record, frozen=True, omit_defaults=True):
    """A leaf, or a test of one word with the positions of its two children."""

    scores: tuple[float, ...]  # Each label's chance, among the training rows that came this way.
    rows: Count
    word: str | None = None
    present: int = 0
    absent: int = 0
    above: float | None = None  # Where the test is of the word's value, as in a user's own tree.


class WordTree(Record, frozen=True, tag="tree", tag_field="kind"):
    """The root comes first, and every child after its parent."""

    nodes: tuple[Branch, ...]


class WordRule(Record, frozen=True):
    """If a text has all of these words and lacks all of those."""

    has: tuple[str, ...]
    lacks: tuple[str, ...]
    chance: Annotated[float, Meta(gt=0, lt=1)]
    rows: Count  # The training rows that this rule is the first to match.


class WordRules(Record, frozen=True, tag="rules", tag_field="kind"):
    """The first rule that matches decides. Chances never rise, and the last rule matches all."""

    positive: Literal[0, 1]  # The position of the label that the chances are of.
    rules: tuple[WordRule, ...]


class Arc(Record, frozen=True, omit_defaults=True):
    """A move to a pattern's next state, on one word or on any word of a class."""

    word: str | None = None
    among: str | None = None
    gap: Count | None = None  # The most words that may be passed over before it. None: any.


class Pattern(Record, frozen=True):
    """A chain of states. A text that reaches its end gets its weights, once."""

    arcs: tuple[Arc, ...]
    weights: PerLabel


class Automaton(WordWeights, frozen=True, tag="automaton"):
    """Patterns of words in order, beside those of one word."""

    patterns: tuple[Pattern, ...]
    classes: dict[str, tuple[str, ...]]


Readable: TypeAlias = WordWeights | WordTree | WordRules | Automaton


def kind_of(body: Readable) -> str:
    return str(body.__struct_config__.tag)


def size_of(body: Readable) -> int:
    """Words, tests, rules, or an automaton's arcs."""
    if isinstance(body, WordTree):
        return len(body.nodes) // 2
    if isinstance(body, WordRules):
        return len(body.rules) - 1
    patterns = body.patterns if isinstance(body, Automaton) else ()
    return len(body.weights) + sum(len(each.arcs) for each in patterns)


def readable_faults(body: Readable, labels: int) -> Iterator[str]:
    """What the types cannot tell."""
    if isinstance(body, WordTree):
        tests = [(at, node) for at, node in enumerate(body.nodes) if node.word is not None]
        children = sorted(child for _, node in tests for child in (node.present, node.absent))
        downward = all(at < min(node.present, node.absent) for at, node in tests)
        if not (body.nodes and downward and children == [*range(1, len(body.nodes))]):
            yield "its nodes do not form a tree"
        if any(len(node.scores) != labels for node in body.nodes):
            yield "a node does not match its labels"
    elif isinstance(body, WordRules):
        catches_all = [not (rule.has or rule.lacks) for rule in body.rules]
        if labels != 2 or catches_all != [False] * (len(body.rules) - 1) + [True]:
            yield "it needs two labels, and no condition in its last rule alone"
        if any(one.chance < following.chance for one, following in pairwise(body.rules)):
            yield "the chances of its rules do not fall"
    else:
        yield from _weight_faults(body, labels)


def _weight_faults(body: WordWeights, labels: int) -> Iterator[str]:
    patterns, classes = (body.patterns, body.classes) if isinstance(body, Automaton) else ((), {})
    widths = {*map(len, (body.bias, *body.weights.values(), *(p.weights for p in patterns)))}
    if widths not in ({labels}, {1 if labels == 2 else labels}):
        yield "its weights do not match its labels"
    for pattern in patterns:
        if not pattern.arcs or not all(
            arc.among in classes if arc.word is None else arc.among is None for arc in pattern.arcs
        ):
            yield "each arc of a pattern needs one word, or one of its classes"
