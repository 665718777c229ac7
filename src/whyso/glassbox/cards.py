"""Judging how readable a model is: the rule for simulatability, and the card of a glass box."""

from collections.abc import Sequence

import numpy as np
from msgspec import UNSET, UnsetType
from scipy.special import logit

from whyso.core.model import ModelInfo
from whyso.formatting import counted
from whyso.glassbox.inference import folded_words, inference_for, word_positions
from whyso.glassbox.result import Degree, Judgement, ReadabilityCard
from whyso.glassbox.structures import ModelStructure

# Conventions, not findings.
_MAX_PARTS_IN_MIND, _MAX_PARTS_ON_PAPER, _MAX_STEPS = 30, 1_000, 50
_MAX_SAMPLE = 500

# For each kind: whether its training is understood, why, and what one of its parts is.
_CARD_TEXTS: dict[str, tuple[Degree, str, str]] = {
    "linear": (
        "yes",
        "An L1 penalty picks the words, and logistic regression weighs them. Both are convex, so "
        "the result does not depend on luck.",
        "a weight for one word",
    ),
    "tree": (
        "partly",
        "Each test is the best one at its turn. That is well understood, but need not give the "
        "best tree, and a few other rows can change it.",
        "a test of one word, or a leaf with the rates of the rows that end there",
    ),
    "rules": (
        "partly",
        "Each rule is the most likely addition that keeps the chances falling. That need not give "
        "the best list.",
        "a test of one word, or a rule's rate on the rows that it catches",
    ),
    "automaton": (
        "partly",
        "Patterns come from a greedy search, which may miss some. Weighing them is convex.",
        "a word, its place in a pattern or a class, or a weight",
    ),
}


def sample_texts(texts: Sequence[str]) -> Sequence[str]:
    """Return the even spread of texts on which the steps of a prediction are counted."""
    return texts[:: 1 + len(texts) // _MAX_SAMPLE]


def glassbox_card(body: ModelStructure, texts: Sequence[str]) -> ReadabilityCard:
    """Return the card of a glass box, with its steps counted on a sample of these texts."""
    inference = inference_for(body)
    sample = (word_positions(folded_words(text)) for text in sample_texts(texts))
    counts = [len([*inference.steps(positions)]) for positions in sample]
    parts, steps = body.parts, float(np.mean(counts)) * inference.operations_per_step
    degree, reason, part = _CARD_TEXTS[body.kind]
    decomposable = Judgement("yes", f"Each part is {part}.")
    simulatable = judge_simulatability(parts, steps)
    return ReadabilityCard(Judgement(degree, reason), decomposable, simulatable, parts, steps)


def judge_simulatability(
    parts: int | None, steps: float | None, *, listed: bool = True
) -> Judgement:
    """Judge whether a person can run a model. `listed` is whether its report lists the parts."""
    if parts is None:
        return Judgement("unknown", "Its parts cannot be counted from outside.")
    counts = f"It has {counted(parts, 'part')}"
    if steps is None:
        counts += " (give data to count its steps)"
    else:
        decimals = 1 if steps < 10 else 0
        counts += f", and a prediction takes {steps:,.{decimals}f} steps on average"
    if parts > _MAX_PARTS_ON_PAPER or (steps or 0) > _MAX_STEPS:
        return Judgement("no", f"{counts}: too many for a person to take in.")
    degree: Degree = "partly" if parts > _MAX_PARTS_IN_MIND else "yes"
    if not listed:
        where = "for a few pages" if degree == "partly" else "to hold in mind"
        return Judgement(degree, f"{counts}: few enough {where}, but this page cannot list them.")
    if degree == "partly":
        return Judgement(degree, f"{counts}: a person can run it from its page, but not recall it.")
    return Judgement(degree, f"{counts}: a person can hold it in mind.")


def weight_cutoff(info: ModelInfo, *, logistic: bool) -> float | UnsetType:
    """Return a linear model's threshold as the sum of weights from which a label is decided.

    `logistic` is whether that sum is a log-odds. The result is unset where the highest score
    decides, or nothing does, or the sum does not tell the probability.
    """
    if info.threshold is None:
        return 0.0 if info.task == "multi-label" else UNSET
    if info.output != "probability":
        return float(info.threshold)
    return float(logit(info.threshold)) if logistic and 0 < info.threshold < 1 else UNSET
