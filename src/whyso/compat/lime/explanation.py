"""The replacement for `lime.explanation`: the result of `explain_instance`, and its views."""

import os
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_random_state

from whyso.compat.lime._pieces import IndexedText
from whyso.core.errors import Error, quote, quote_all, require, unknown_choice
from whyso.core.files import write_bytes
from whyso.core.types import Floats
from whyso.formatting import feature_name, inline_text, number, percent, sanitize
from whyso.views import blocks, html, palette
from whyso.views.chart import BarSpec, place_bars
from whyso.views.explanation.report import TOP_LABELS
from whyso.views.passage import Passage, TextRun

__all__ = ["DomainMapper", "Explanation"]

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FOOTER = (
    "LIME as in the lime package. A weight is what a feature adds to the label's score, on average "
    "over edits of the text. For error bars and checks, use whyso.explain."
)


class _LabelNotExplained(Error, KeyError):
    """A `KeyError`, as lime raises, whose message is printed without quotation marks."""

    __str__ = Exception.__str__


class DomainMapper:
    """Maps features' numbers to names. This base class leaves them as they are."""

    def map_exp_ids(self, exp: Iterable[tuple[int, float]], **kwargs: Any) -> list[Any]:
        """Return (name, weight) pairs for (feature number, weight) pairs."""
        return list(exp)


class Explanation:
    """The weights of a text's words for each explained label, as `explain_instance` returns them.

    Args:
        domain_mapper: What turns features' numbers into names.
        mode: "classification", the only mode for text.
        class_names: A name for each column of scores.
        random_state: The explainer's, which drawing a page advances as it does in lime.

    Attributes:
        local_exp: For each explained label, (feature number, weight) pairs, largest first.
        intercept: For each explained label, the intercept of its linear fit.
        score: The weighted R² of the fit, for the label that was fitted last.
        local_pred: That fit's value for the untouched text.
        top_labels: The labels that `top_labels=` picked, the highest first, or None.
        predict_proba: The classifier's scores for the untouched text.

    Examples:
        >>> from whyso.compat.lime.lime_text import LimeTextExplainer
        >>> def predict(texts):
        ...     return [[0.2, 0.8] if "great" in text else [0.7, 0.3] for text in texts]
        >>> explanation = LimeTextExplainer().explain_instance("a great film", predict)
        >>> explanation.available_labels(), explanation.predict_proba.tolist()
        ([1], [0.2, 0.8])
        >>> explanation.as_list(positions=True)[0][0]
        'great_2'
    """

    def __init__(
        self,
        domain_mapper: DomainMapper,
        mode: str = "classification",
        class_names: Sequence[Any] | None = None,
        random_state: Any = None,
    ) -> None:
        if mode != "classification":
            raise unknown_choice("mode for text", mode, ["classification"])
        self.domain_mapper = domain_mapper
        self.mode = mode
        self.class_names = class_names
        self.random_state = random_state
        self.local_exp: dict[int, list[tuple[int, float]]] = {}
        self.intercept: dict[int, float] = {}
        self.score: float | None = None
        self.local_pred: Floats | None = None
        self.top_labels: list[int] | None = None
        self.predict_proba: Floats | None = None

    def available_labels(self) -> list[int]:
        """Return the columns that were explained."""
        return list(self.top_labels or self.local_exp)

    def as_list(self, label: int = 1, **kwargs: Any) -> list[tuple[Any, float]]:
        """Return (word, weight) pairs, largest first. `positions=True` adds each word's offsets."""
        if label not in self.local_exp:
            raise _LabelNotExplained(
                f"The label {quote(label)} was not explained. Ask for one of: "
                f"{quote_all(map(int, self.available_labels()))}."
            )
        named = self.domain_mapper.map_exp_ids(self.local_exp[label], **kwargs)
        return [(name, float(weight)) for name, weight in named]

    def as_map(self) -> dict[int, list[tuple[int, float]]]:
        """Return for each label its (feature number, weight) pairs."""
        return self.local_exp

    def as_pyplot_figure(self, label: int = 1, **kwargs: Any) -> "Figure":
        """Draw a label's weights as a bar chart, which becomes pyplot's current figure."""
        require("plot", "A plot", "matplotlib")
        from matplotlib import pyplot

        rising = self.as_list(label, **kwargs)[::-1]  # The largest weight goes on top.
        places, weights = np.arange(len(rising)) + 0.5, [weight for _, weight in rising]
        figure, axes = pyplot.subplots()
        axes.barh(places, weights, color=list(map(palette.side, weights)))
        axes.set_yticks(places, [feature_name(str(name)) for name, _ in rising], parse_math=False)
        axes.set_title(f"Local explanation for class {self._class_name(label)}", parse_math=False)
        return figure

    def as_html(
        self,
        labels: Iterable[int] | None = None,
        predict_proba: bool = True,
        show_predicted_value: bool = True,
        **kwargs: Any,
    ) -> str:
        """Return a whole page. `text=False` omits the text; `opacity=False` tints it evenly."""
        return html.page("LIME", self._card(labels, predict_proba, **kwargs), "auto")

    def save_to_file(
        self,
        file_path: str | os.PathLike[str],
        labels: Iterable[int] | None = None,
        predict_proba: bool = True,
        show_predicted_value: bool = True,
        **kwargs: Any,
    ) -> None:
        """Write the page of `as_html` to a file."""
        write_bytes(Path(file_path), self.as_html(labels, predict_proba, **kwargs).encode())

    def show_in_notebook(
        self,
        labels: Iterable[int] | None = None,
        predict_proba: bool = True,
        show_predicted_value: bool = True,
        **kwargs: Any,
    ) -> None:
        """Display the content of `as_html` in IPython."""
        ipython = import_module("IPython.display")
        ipython.display(ipython.HTML(self._card(labels, predict_proba, **kwargs)))

    def _card(
        self, labels: Iterable[int] | None, scores: bool, text: Any = True, opacity: Any = True
    ) -> str:
        """Return HTML of the scores, a chart per label, and the text tinted for the first label."""
        # lime draws an element's id here. Doing so too keeps a seeded script's later masks alike.
        check_random_state(self.random_state).randint(0, 36, 15)
        labels = self.available_labels() if labels is None else list(labels)
        charts: list[blocks.Block] = []
        for label in labels:
            specs = [BarSpec(str(word), weight) for word, weight in self.as_list(label)]
            title = f"Why {self._class_name(label)}?"
            charts += [blocks.Heading(title), blocks.BarChart(*place_bars(specs))]
        content: list[blocks.Block] = [blocks.Columns([charts])]
        if scores and (every := [*self._label_scores(labels)]):
            top = blocks.LabelScores(every[:TOP_LABELS], len(every[TOP_LABELS:]))
            prediction: list[blocks.Block] = [blocks.Subheading("Prediction"), top]
            content = [blocks.Columns([prediction, charts], widths=(1, 2))]
        if text and labels and (indexed := getattr(self.domain_mapper, "indexed_string", None)):
            weights = dict(self.local_exp[labels[0]])
            legend = blocks.Legend(f"supports {self._class_name(labels[0])}", "opposes it")
            highlights = _highlights(indexed, weights, graded=bool(opacity))
            content.append(blocks.Panel([highlights, legend]))
        return html.card(blocks.Report("", content, _FOOTER))

    def _label_scores(self, labels: Sequence[int]) -> Iterator[blocks.LabelScore]:
        values = np.array([]) if self.predict_proba is None else self.predict_proba
        is_share = ((values >= 0) & (values <= 1)).all()
        largest = float(np.abs(values).max(initial=0))
        for column in np.argsort(-values, kind="stable").tolist():
            value, name = float(values[column]), self._class_name(column)
            written = percent(value) if is_share else number(value, largest)
            yield blocks.LabelScore(name, written, value if is_share else None, column in labels)

    def _class_name(self, label: int) -> str:
        names = [] if self.class_names is None else list(self.class_names)
        return inline_text(names[label] if label < len(names) else label, 60)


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
