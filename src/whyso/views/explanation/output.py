"""A generated text: its words, and what each of them rests on."""

import re
from dataclasses import dataclass

import numpy as np

from whyso.core.explanation import Explanation
from whyso.core.main_reasons import Z95
from whyso.core.phrases import per_word
from whyso.formatting import feature_name, number, sanitize
from whyso.views.explanation.names import noun, quoted
from whyso.views.explanation.trials import Trial, Trials
from whyso.views.passage import TextRun

_MATRIX = 40  # The most features, and words of the output, in a matrix.
_LISTED = 8


@dataclass(frozen=True)
class OutputView:
    """In `runs`, a feature is a word of the output. `values` is (those words, input features)."""

    title: str
    runs: list[TextRun]
    values: list[list[float]]
    columns: list[str]
    matrix: list[tuple[str, list[tuple[float, str]]]]  # Per word: each cell's strength and weight.


def output_view(why: Explanation) -> OutputView | None:
    if (output := why.output) is None:
        return None
    runs, done = [], 0
    for at, (start, end) in enumerate(output.spans):
        gap = _visible(output.text[done:start])
        runs += [TextRun(gap if at else gap.strip()), TextRun(sanitize(output.text[start:end]), at)]
        done = end
    runs = [run for run in (*runs, TextRun(_visible(output.text[done:]).strip())) if run.text]
    values = _values(why)
    largest = np.abs(values).max(initial=0) or 1
    small = 1 < len(values) <= _MATRIX and values.shape[1] <= _MATRIX
    matrix = [
        (
            feature_name(output.text[slice(*span)], 24),
            [(x / largest, number(x, largest, "+")) for x in row],
        )
        for span, row in zip(output.spans, values.tolist() * small, strict=False)
    ]
    return OutputView(
        "the model wrote" if output.generated else "the output",
        runs,
        [[float(f"{x:.4g}") for x in row] for row in values.tolist()] * (len(values) > 1),
        [feature_name(each.text, 24) for each in why.features[: values.shape[1]]],
        matrix,
    )


def sources(why: Explanation) -> list[Trials]:
    """For the words of the output that depend most on the input: the feature that lifts each."""
    values = _values(why)
    if why.output is None or len(values) < 2:
        return []
    errors = getattr(why.body, "stderr", None)
    reach = Z95 * np.array(errors)[: len(values), : values.shape[1]] if errors else 0
    tops = np.where(values > reach, values, 0)
    names, largest, rows = quoted(why), float(tops.max()), []
    for at in sorted(np.argsort(-tops.max(axis=1), kind="stable")[:_LISTED].tolist()):
        if tops[at].max() > largest / 10:
            word, best = feature_name(str(why.targets[at]), 24), int(tops[at].argmax())
            rows.append(Trial(f"“{word}” from {names[best]}", number(tops[at, best], largest, "+")))
    title = f"The {noun(why)} behind each word of the output"
    return [Trials(title, "weight", rows, "")] * bool(rows)


def _visible(gap: str) -> str:
    """White space between words, with a mark for each line break, since those are scored too."""
    return sanitize(re.sub(r"\s*\n\s*", lambda run: "↵" * run[0].count("\n") + "\n", gap))


def _values(why: Explanation) -> np.ndarray:
    """Empty where the method weighs for the whole output only."""
    if why.output is None or len(why.targets) != len(why.output.spans):
        return np.zeros((0, 0))
    return np.array([per_word(row, why.features) for row in why.values])
