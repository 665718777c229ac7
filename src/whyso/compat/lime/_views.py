"""Drawing a lime `Explanation` with whyso's views."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from whyso.compat.lime._pieces import IndexedText
from whyso.formatting import feature_name, inline_text, number, percent, sanitize
from whyso.views import blocks, html, palette
from whyso.views.chart import BarSpec, place_bars
from whyso.views.explanation.report import TOP_LABELS
from whyso.views.passage import Passage, TextRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from whyso.compat.lime.explanation import Explanation

_FOOTER = (
    "LIME as in the lime package. A weight is what a feature adds to the label's score, on average "
    "over edits of the text. For error bars and checks, use whyso.explain."
)


def class_name(explanation: "Explanation", label: int) -> str:
    """Return the name of a column, or its number where it has none."""
    names = [] if explanation.class_names is None else list(explanation.class_names)
    return inline_text(names[label] if label < len(names) else label, 60)


def render_card(
    explanation: "Explanation", labels: Sequence[int], *, scores: bool, text: bool, graded: bool
) -> str:
    """Return HTML of the scores, a chart per label, and the text tinted for the first label."""
    charts: list[blocks.Block] = []
    for label in labels:
        specs = [BarSpec(str(word), weight) for word, weight in explanation.as_list(label)]
        title = f"Why {class_name(explanation, label)}?"
        charts += [blocks.Heading(title), blocks.BarChart(*place_bars(specs))]
    content: list[blocks.Block] = [blocks.Columns([charts])]
    if scores and (every := [*_label_scores(explanation, labels)]):
        top = blocks.LabelScores(every[:TOP_LABELS], len(every[TOP_LABELS:]))
        content = [blocks.Columns([[blocks.Subheading("Prediction"), top], charts], widths=(1, 2))]
    if text and labels and (indexed := getattr(explanation.domain_mapper, "indexed_string", None)):
        weights = dict(explanation.local_exp[labels[0]])
        legend = blocks.Legend(f"supports {class_name(explanation, labels[0])}", "opposes it")
        content.append(blocks.Panel([_highlights(indexed, weights, graded=graded), legend]))
    return html.card(blocks.Report("", content, _FOOTER))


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


def _label_scores(explanation: "Explanation", labels: Sequence[int]) -> Iterator[blocks.LabelScore]:
    values = np.array([]) if explanation.predict_proba is None else explanation.predict_proba
    is_share, largest = ((values >= 0) & (values <= 1)).all(), float(np.abs(values).max(initial=0))
    for column in np.argsort(-values, kind="stable").tolist():
        value, name = float(values[column]), class_name(explanation, column)
        written = percent(value) if is_share else number(value, largest)
        yield blocks.LabelScore(name, written, value if is_share else None, column in labels)


def _highlights(indexed: IndexedText, weights: dict[int, float], *, graded: bool) -> blocks.Block:
    largest = max(map(abs, weights.values()), default=0) or 1
    runs, position = [], 0
    for start, feature in sorted((at, n) for n in weights for at in indexed.string_position(n)):
        word, weight = indexed.word(feature), weights[feature]
        strength = weight / largest if graded else 0.7 * np.sign(weight)
        runs.append(TextRun(sanitize(indexed.raw[position:start])))
        runs.append(TextRun(sanitize(word), feature, strength))
        position = start + len(word)
    runs.append(TextRun(sanitize(indexed.raw[position:])))
    tooltips = {feature: number(weight, largest, "+") for feature, weight in weights.items()}
    return blocks.Highlights([Passage(None, runs)], tooltips)
