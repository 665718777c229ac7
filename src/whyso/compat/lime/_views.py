"""An explanation of lime's kind, in whyso's look."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from whyso.compat.lime._pieces import Indexed
from whyso.formatting import feature_name, in_prose, number, percent, sanitize
from whyso.views import html, palette
from whyso.views.chart import BarSpec, bars
from whyso.views.explanation.summary import TOP_LABELS, LabelScore
from whyso.views.passage import Passage, TextRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from whyso.compat.lime.explanation import Explanation


def name_of(explanation: "Explanation", label: int) -> str:
    """The name of a column, or its number where it has none."""
    names = [] if explanation.class_names is None else list(explanation.class_names)
    return in_prose(names[label] if label < len(names) else label, 60)


def card(
    explanation: "Explanation", labels: Sequence[int], *, scores: bool, text: bool, graded: bool
) -> str:
    """The scores, a chart per label, and the text tinted for the first label."""
    charts = [
        (
            name_of(explanation, label),
            *bars([BarSpec(str(n), w) for n, w in explanation.as_list(label)]),
        )
        for label in labels
    ]
    indexed = getattr(explanation.domain_mapper, "indexed_string", None)
    weights = dict(explanation.local_exp[labels[0]]) if labels else {}
    largest = max(map(abs, weights.values()), default=0) or 1
    strengths = {n: w / largest if graded else 0.7 * np.sign(w) for n, w in weights.items()}
    every = list(_scores(explanation, labels)) if scores else []
    return html.render(
        "lime.html",
        scores=every[:TOP_LABELS],
        other_labels=len(every[TOP_LABELS:]),
        charts=charts,
        passage=Passage(None, list(_runs(indexed, strengths)))
        if text and labels and indexed
        else None,
        tips={n: number(weight, largest, "+") for n, weight in weights.items()},
    )


def figure(pairs: Sequence[tuple[Any, float]], label: str) -> "Figure":
    """The largest weight on top."""
    from matplotlib import pyplot

    made, axes = pyplot.subplots()
    rising = list(reversed(pairs))
    places, weights = np.arange(len(rising)) + 0.5, [weight for _, weight in rising]
    axes.barh(places, weights, color=list(map(palette.side, weights)))
    axes.set_yticks(places, [feature_name(str(name)) for name, _ in rising], parse_math=False)
    axes.set_title(f"Local explanation for class {label}", parse_math=False)
    return made


def _scores(explanation: "Explanation", labels: Sequence[int]) -> Iterator[LabelScore]:
    values = np.array([]) if explanation.predict_proba is None else explanation.predict_proba
    chances = bool(((values >= 0) & (values <= 1)).all())
    for column in np.argsort(-values, kind="stable").tolist():
        value = float(values[column])
        written = percent(value) if chances else number(value, float(np.abs(values).max()))
        yield LabelScore(
            name_of(explanation, column), written, value if chances else None, column in labels
        )


def _runs(indexed: Indexed, strengths: dict[int, float]) -> Iterator[TextRun]:
    position = 0
    for start, feature in sorted((at, n) for n in strengths for at in indexed.string_position(n)):
        word = indexed.word(feature)
        yield TextRun(sanitize(indexed.raw[position:start]))
        yield TextRun(sanitize(word), feature, strengths[feature])
        position = start + len(word)
    yield TextRun(sanitize(indexed.raw[position:]))
