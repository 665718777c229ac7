"""The replacement for `lime.explanation`: the result of `explain_instance`, and its views."""

import os
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from whyso.compat.lime._arguments import as_random_state, check_explained
from whyso.compat.lime._pieces import IndexedText
from whyso.compat.lime.exceptions import LimeError
from whyso.core.errors import Error, SettingError, require, unknown_choice
from whyso.core.files import write_bytes
from whyso.core.types import Floats
from whyso.formatting import feature_name, inline_text, number, percent, sanitize
from whyso.views import blocks, html, palette
from whyso.views.chart import BarSpec, place_bars
from whyso.views.explanation.report import TOP_LABELS
from whyso.views.passage import Passage, TextRun

__all__ = ["DomainMapper", "Explanation", "LimeError", "id_generator"]

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ID_CHARACTERS = string.ascii_uppercase + string.digits
_MODES = ("classification", "regression")
_FOOTER = (
    "LIME as in the lime package. A weight is what a feature adds to the score, on average over "
    "edits of the text. For error bars and checks, use whyso.explain."
)


class _UnknownMode(LimeError, SettingError):
    """A `LimeError`, as lime raises."""


class _NoLabels(Error, NotImplementedError):
    """A `NotImplementedError`, as lime raises."""


def id_generator(size: int = 15, random_state: Any = None) -> str:
    """Return a random id for an element of a page.

    Args:
        size: The number of capitals and digits in it.
        random_state: A seed or a `numpy.random.RandomState`. By default numpy's global state.

    Returns:
        The id.

    Raises:
        SettingError: If `random_state` is neither.

    Examples:
        >>> from whyso.compat.lime.explanation import id_generator
        >>> len(id_generator(4))
        4
    """
    return "".join(as_random_state(random_state).choice([*_ID_CHARACTERS], size))


class DomainMapper:
    """Maps features' numbers to names. This base class leaves them as they are."""

    def map_exp_ids(self, exp: Iterable[tuple[int, float]], **kwargs: Any) -> list[Any]:
        """Return (name, weight) pairs for (feature number, weight) pairs."""
        return list(exp)

    def visualize_instance_html(
        self,
        exp: Iterable[tuple[int, float]],
        label: int,
        div_name: str,
        exp_object_name: str,
        **kwargs: Any,
    ) -> str:
        """Return JavaScript that draws the input in one of lime's pages. This class has none."""
        return ""


class Explanation:
    """The weights of a text's words for each explained label, as `explain_instance` returns them.

    Args:
        domain_mapper: What turns features' numbers into names.
        mode: "classification" or "regression". A regression has one fit, under the label 1.
        class_names: A name for each column of scores.
        random_state: The explainer's, which drawing a page advances as it does in lime.

    Attributes:
        local_exp: For each explained label, (feature number, weight) pairs, largest first.
        intercept: For each explained label, the intercept of its linear fit.
        score: The weighted R² of the fit, for the label that was fitted last.
        local_pred: That fit's value for the untouched text.
        top_labels: The labels that `top_labels=` picked, the highest first, or None.
        predict_proba: The classifier's scores for the untouched text.
        predicted_value, min_value, max_value: In a regression, the answer and its range.

    Raises:
        LimeError: For another mode.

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
        if mode not in _MODES:
            raise _UnknownMode(*unknown_choice("mode", mode, _MODES).args)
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
        if mode == "regression":
            self.class_names, self.dummy_label = ["negative", "positive"], 1
            self.predicted_value: float | None = None
            self.min_value, self.max_value = 0.0, 1.0

    def available_labels(self) -> list[int]:
        """Return the columns that were explained."""
        if self._is_regression:
            raise _NoLabels("A regression has no labels. Call as_list() without one.")
        return list(self.top_labels or self.local_exp)

    def as_list(self, label: int = 1, **kwargs: Any) -> list[tuple[Any, float]]:
        """Return (word, weight) pairs, largest first. `positions=True` adds each word's offsets."""
        label = self.dummy_label if self._is_regression else label
        check_explained(label, self.local_exp)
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
        subject = "" if self._is_regression else f" for class {self._class_name(label)}"
        axes.set_title(f"Local explanation{subject}", parse_math=False)
        return figure

    def as_html(
        self,
        labels: Iterable[int] | None = None,
        predict_proba: bool = True,
        show_predicted_value: bool = True,
        **kwargs: Any,
    ) -> str:
        """Return a whole page. `text=False` omits the text; `opacity=False` tints it evenly."""
        card = self._card(labels, predict_proba, show_predicted_value, kwargs)
        return html.page("LIME", card, "auto")

    def save_to_file(
        self,
        file_path: str | os.PathLike[str],
        labels: Iterable[int] | None = None,
        predict_proba: bool = True,
        show_predicted_value: bool = True,
        **kwargs: Any,
    ) -> None:
        """Write the page of `as_html` to a file."""
        page = self.as_html(labels, predict_proba, show_predicted_value, **kwargs)
        write_bytes(Path(file_path), page.encode())

    def show_in_notebook(
        self,
        labels: Iterable[int] | None = None,
        predict_proba: bool = True,
        show_predicted_value: bool = True,
        **kwargs: Any,
    ) -> None:
        """Display the content of `as_html` in IPython."""
        ipython = import_module("IPython.display")
        card = self._card(labels, predict_proba, show_predicted_value, kwargs)
        ipython.display(ipython.HTML(card))

    @property
    def _is_regression(self) -> bool:
        return self.mode == "regression"

    def _card(
        self, labels: Iterable[int] | None, scores: bool, value: bool, options: Mapping[str, Any]
    ) -> str:
        """Return HTML of the answer, a chart per label, and the text tinted for the first label."""
        # lime draws an element's id here. Doing so too keeps a seeded script's later masks alike.
        id_generator(random_state=self.random_state)
        if self._is_regression:
            labels, answer = [self.dummy_label], self._predicted_value() if value else []
        else:
            labels = self._chosen(labels)
            answer = self._predicted_scores(labels) if scores else []
        charts: list[blocks.Block] = []
        for label in labels:
            specs = [BarSpec(str(word), weight) for word, weight in self.as_list(label)]
            title = f"Why {self._subject(label)}?"
            charts += [blocks.Heading(title), blocks.BarChart(*place_bars(specs))]
        content: list[blocks.Block] = [blocks.Columns([charts])]
        if answer:
            prediction = [blocks.Subheading("Prediction"), *answer]
            content = [blocks.Columns([prediction, charts], widths=(1, 2))]
        if labels and (indexed := getattr(self.domain_mapper, "indexed_string", None)):
            content += self._text_panel(indexed, labels[0], **options)
        return html.card(blocks.Report("", content, _FOOTER))

    def _chosen(self, labels: Iterable[int] | None) -> list[int]:
        if not isinstance(labels, Iterable | None):
            raise SettingError(f"labels must be a list of columns, such as [{labels}].")
        return self.available_labels() if labels is None else list(labels)

    def _text_panel(
        self, indexed: IndexedText, label: int, text: Any = True, opacity: Any = True
    ) -> list[blocks.Block]:
        if not text:
            return []
        legend = blocks.Legend(f"supports {self._subject(label)}", "opposes it")
        if self._is_regression:
            legend = blocks.Legend("raises the value", "lowers it")
        highlights = _highlights(indexed, dict(self.local_exp[label]), graded=bool(opacity))
        return [blocks.Panel([highlights, legend])]

    def _predicted_value(self) -> list[blocks.Block]:
        if self.predicted_value is None:
            return []
        values = [float(each) for each in (self.predicted_value, self.min_value, self.max_value)]
        value, low, high = (number(each, max(map(abs, values))) for each in values)
        return [
            blocks.Paragraph(value, style="large"),
            blocks.Paragraph(f"in a range from {low} to {high}", style="muted"),
        ]

    def _predicted_scores(self, labels: Sequence[int]) -> list[blocks.Block]:
        every = [*self._label_scores(labels)]
        return [blocks.LabelScores(every[:TOP_LABELS], len(every[TOP_LABELS:]))] if every else []

    def _label_scores(self, labels: Sequence[int]) -> Iterator[blocks.LabelScore]:
        values = np.asarray([] if self.predict_proba is None else self.predict_proba, dtype=float)
        is_share = ((values >= 0) & (values <= 1)).all()
        largest = float(np.abs(values).max(initial=0))
        for column in np.argsort(-values, kind="stable").tolist():
            value, name = float(values[column]), self._class_name(column)
            written = percent(value) if is_share else number(value, largest)
            yield blocks.LabelScore(name, written, value if is_share else None, column in labels)

    def _subject(self, label: int) -> str:
        return "this value" if self._is_regression else self._class_name(label)

    def _class_name(self, label: int) -> str:
        if isinstance(self.class_names, Mapping) and label in self.class_names:
            return inline_text(self.class_names[label], 60)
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
