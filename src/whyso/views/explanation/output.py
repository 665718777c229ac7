"""A generated text: its words, and what each of them rests on."""

import re
from collections.abc import Iterator

import numpy as np

from whyso.core.bodies import Weights
from whyso.core.explanation import Explanation
from whyso.core.main_reasons import Z95
from whyso.core.masks import per_word
from whyso.core.records import OutputText
from whyso.core.types import Floats
from whyso.formatting import feature_name, number, sanitize
from whyso.views.blocks import Block, GeneratedText, Subheading, Table
from whyso.views.explanation.names import feature_noun, quoted_names
from whyso.views.passage import Passage, TextRun

_MAX_MATRIX = 40  # The most features, and words of the output, in a matrix.
_MAX_SOURCES = 8


def generated_text(why: Explanation, output: OutputText) -> GeneratedText:
    """Return the output, with the weights of each of its words where there are several."""
    runs, done = [], 0
    for at, (start, end) in enumerate(output.spans):
        gap = _visible(output.text[done:start])
        runs += [TextRun(gap if at else gap.strip()), TextRun(sanitize(output.text[start:end]), at)]
        done = end
    runs.append(TextRun(_visible(output.text[done:]).strip()))
    weights = _word_weights(why)
    largest = np.abs(weights).max(initial=0) or 1
    matrix = []
    if 0 < max(weights.shape) <= _MAX_MATRIX:
        for (start, end), row in zip(output.spans, weights.tolist(), strict=True):
            cells = [(x / largest, number(x, largest, "+")) for x in row]
            matrix.append((feature_name(output.text[start:end], 24), cells))
    title = "the model wrote" if output.generated else "the output"
    if output.is_call:
        title = "the model called" if output.generated else "the call"
    return GeneratedText(
        Passage(title, [run for run in runs if run.text]),
        [[float(f"{x:.4g}") for x in row] for row in weights.tolist()],
        [feature_name(feature.text, 24) for feature in why.features[: weights.shape[1]]],
        matrix,
    )


def source_blocks(why: Explanation) -> Iterator[Block]:
    """Yield a table of the output's words that depend most on the input, each with its source."""
    weights = _word_weights(why)
    if not (len(weights) and isinstance(why.body, Weights)):
        return
    stderr = why.body.stderr
    errors = Z95 * np.array(stderr)[: len(weights), : weights.shape[1]] if stderr else 0
    lifts = np.where(weights > errors, weights, 0)
    names, largest, rows = quoted_names(why), float(lifts.max()), []
    for at in sorted(np.argsort(-lifts.max(axis=1), kind="stable")[:_MAX_SOURCES].tolist()):
        if lifts[at].max() > largest / 10:
            word, best = feature_name(str(why.targets[at]), 24), int(lifts[at].argmax())
            rows.append([f"“{word}” from {names[best]}", number(lifts[at, best], largest, "+")])
    if rows:
        parts = "part of the call" if why.output and why.output.is_call else "word of the output"
        yield Subheading(f"The {feature_noun(why)} behind each {parts}", "weight")
        yield Table([], rows, figures_first=True)


def _visible(gap: str) -> str:
    """Return white space with a mark for each line break, since those are scored too."""
    return sanitize(re.sub(r"\s*\n\s*", lambda run: "↵" * run[0].count("\n") + "\n", gap))


def _word_weights(why: Explanation) -> Floats:
    """Return (words of the output, features), or nothing unless several words are weighed."""
    if why.output is None or not 1 < len(why.targets) == len(why.output.spans):
        return np.zeros((0, 0))
    return np.array([per_word(row, why.features) for row in why.values])
