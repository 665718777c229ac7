"""How readable a model is: the rule for simulatability, and the card of a glass box."""

from collections.abc import Sequence

import numpy as np

from whyso.glassbox.inference import Machine
from whyso.glassbox.result import Card, Degree, Judgement
from whyso.glassbox.structures import Automaton, Readable, WordRules, WordTree, kind_of
from whyso.units.folding import folded_words

# Conventions, not findings: parts to remember, parts on a few pages, and steps to follow.
IN_MIND, ON_PAPER, STEPS = 30, 1_000, 50
SAMPLE = 500

_TRAINING = {
    "linear": Judgement(
        "yes",
        "An L1 penalty picks the words, and logistic regression weighs them. Both are convex, so "
        "the result does not depend on luck.",
    ),
    "tree": Judgement(
        "partly",
        "Each test is the best one at its turn. That is well understood, but need not give the "
        "best tree, and a few other rows can change it.",
    ),
    "rules": Judgement(
        "partly",
        "Each rule is the most likely addition that keeps the chances falling. That need not give "
        "the best list.",
    ),
    "automaton": Judgement(
        "partly",
        "Patterns come from a greedy search, which may miss some. Weighing them is convex.",
    ),
}
_PARTS = {
    "linear": "Each part is a weight for one word.",
    "tree": "Each part is a test of one word, or a leaf with the rates of the rows that end there.",
    "rules": "Each part is a test of one word, or a rule's rate on the rows that it catches.",
    "automaton": "Each part is a word, its place in a pattern or a class, or a weight.",
}


def card_of(body: Readable, texts: Sequence[str]) -> Card:
    """Steps are counted on an even spread of the texts."""
    machine, some = Machine(body), texts[:: 1 + len(texts) // SAMPLE]
    steps = float(np.mean([sum(1 for _ in machine.steps(folded_words(text))) for text in some]))
    steps *= 1 if isinstance(body, WordTree | WordRules) else len(body.bias)
    kind, parts = kind_of(body), parts_of(body)
    return Card(
        _TRAINING[kind], Judgement("yes", _PARTS[kind]), simulatable(parts, steps), parts, steps
    )


def parts_of(body: Readable) -> int:
    if isinstance(body, WordTree):
        return len(body.nodes)
    if isinstance(body, WordRules):
        return sum(len(rule.has) + len(rule.lacks) + 1 for rule in body.rules)
    parts = len(body.bias) + sum(bool(x) for own in body.weights.values() for x in own)
    if isinstance(body, Automaton):
        parts += sum(len(each.arcs) + len(each.weights) for each in body.patterns)
        parts += sum(map(len, body.classes.values()))
    return parts


def simulatable(parts: int | None, steps: float | None, *, shown: bool = True) -> Judgement:
    """Judge by the counts of parts and steps. `shown` is whether the page lists the model."""
    if parts is None:
        return Judgement("unknown", "Its parts cannot be counted from outside.")
    counted = f"It has {parts:,} part{'s' * (parts != 1)}"
    if steps is None:
        counted += " (give data to count its steps)"
    else:
        counted += f", and a prediction takes {steps:,.{int(steps < 10)}f} steps on average"
    if parts > ON_PAPER or (steps or 0) > STEPS:
        return Judgement("no", f"{counted}: too many for a person to take in.")
    degree: Degree = "partly" if parts > IN_MIND else "yes"
    if not shown:
        where = "for a few pages" if parts > IN_MIND else "to hold in mind"
        return Judgement(degree, f"{counted}: few enough {where}, but this page cannot list them.")
    if parts > IN_MIND:
        return Judgement(
            degree, f"{counted}: a person can run it from its page, but not recall it."
        )
    return Judgement(degree, f"{counted}: a person can hold it in mind.")
