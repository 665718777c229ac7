"""The replacement for `lime.explanation`: the result of `explain_instance`."""

import os
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sklearn.utils import check_random_state

from whyso.compat.lime import _views
from whyso.core.errors import Error, quote, quote_all, require, unknown_choice
from whyso.core.files import write_bytes
from whyso.core.types import Floats
from whyso.views.html import page

__all__ = ["DomainMapper", "Explanation"]

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
        return _views.plot_weights(self.as_list(label, **kwargs), _views.class_name(self, label))

    def as_html(
        self,
        labels: Iterable[int] | None = None,
        predict_proba: bool = True,
        show_predicted_value: bool = True,
        **kwargs: Any,
    ) -> str:
        """Return a whole page. `text=False` omits the text; `opacity=False` tints it evenly."""
        return page("LIME", self._card(labels, predict_proba, **kwargs), "auto")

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
        # lime draws an element's id here. Doing so too keeps a seeded script's later masks alike.
        check_random_state(self.random_state).randint(0, 36, 15)
        shown = self.available_labels() if labels is None else list(labels)
        return _views.render_card(self, shown, scores=scores, text=bool(text), graded=bool(opacity))
