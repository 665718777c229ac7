"""Drawing a lime `Explanation` with whyso's views."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from whyso.compat.lime._pieces import IndexedText
from whyso.formatting import feature_name, in_prose, number, percent, sanitize
from whyso.views import html, palette
from whyso.views.chart import BarSpec, bars
from whyso.views.explanation.summary import TOP_LABELS, LabelScore
from whyso.views.passage import Passage, TextRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from whyso.compat.lime.explanation import Explanation


def class_name(explanation: "Explanation", label: int) -> str:
    """Return the name of a column, or its number where it has none."""
    names = [] if explanation.class_names is None else list(explanation.class_names)
    return in_prose(names[label] if label < len(names) else label, 60)


def render_card(
    explanation: "Explanation", labels: Sequence[int], *, scores: bool, text: bool, graded: bool
) -> str:
    """Return HTML of the scores, a chart per label, and the text tinted for the first label."""
    charts = []
    for label in labels:
        specs = [BarSpec(str(word), weight) for word, weight in explanation.as_list(label)]
        charts.append((class_name(explanation, label), *bars(specs)))
    indexed: Any = getattr(explanation.domain_mapper, "indexed_string", None)
    weights = dict(explanation.local_exp[labels[0]]) if labels else {}
    largest = max(map(abs, weights.values()), default=0) or 1
    strengths = {n: w / largest if graded else 0.7 * np.sign(w) for n, w in weights.items()}
    every = list(_label_scores(explanation, labels)) if scores else []
    shows_text = text and labels and indexed
    return html.render(
        "lime.html",
        scores=every[:TOP_LABELS],
        other_labels=len(every[TOP_LABELS:]),
        charts=charts,
        passage=Passage(None, [*_text_runs(indexed, strengths)]) if shows_text else None,
        tips={n: number(weight, largest, "+") for n, weight in weights.items()},
    )


def plot_weights(pairs: Sequence[tuple[Any, float]], label: str) -> "Figure":
    """Draw a bar chart with pyplot, with the largest weight on top."""
    from matplotlib import pyplot

    figure, axes = pyplot.subplots()
    rising = list(reversed(pairs))
    places, weights = np.arange(len(rising)) + 0.5, [weight for _, weight in rising]
    axes.barh(places, weights, color=list(map(palette.side, weights)))
    axes.set_yticks(places, [feature_name(str(name)) for name, _ in rising], parse_math=False)
    axes.set_title(f"Local explanation for class {label}", parse_math=False)
    return figure


def _label_scores(explanation: "Explanation", labels: Sequence[int]) -> Iterator[LabelScore]:
    values = np.array([]) if explanation.predict_proba is None else explanation.predict_proba
    is_share, largest = ((values >= 0) & (values <= 1)).all(), float(np.abs(values).max(initial=0))
    for column in np.argsort(-values, kind="stable").tolist():
        value, name = float(values[column]), class_name(explanation, column)
        written = percent(value) if is_share else number(value, largest)
        yield LabelScore(name, written, value if is_share else None, column in labels)


def _text_runs(indexed: IndexedText, strengths: dict[int, float]) -> Iterator[TextRun]:
    position = 0
    for start, feature in sorted((at, n) for n in strengths for at in indexed.string_position(n)):
        word = indexed.word(feature)
        yield TextRun(sanitize(indexed.raw[position:start]))
        yield TextRun(sanitize(word), feature, strengths[feature])
        position = start + len(word)
    yield TextRun(sanitize(indexed.raw[position:]))
