"""`lime.lime_text`."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.utils import check_random_state

from whyso.compat.lime._pieces import Indexed, IndexedCharacters, IndexedString, Split
from whyso.compat.lime._scoring import score_masks
from whyso.compat.lime.explanation import DomainMapper, Explanation
from whyso.compat.lime.lime_base import LimeBase, check_selection
from whyso.core.errors import InputError, SettingError, quote
from whyso.core.settings import check_count
from whyso.core.types import Floats, Masks
from whyso.methods.lime.proximity import cosine_distances, gaussian
from whyso.methods.lime.sampling import draw_as_lime

__all__ = ["IndexedCharacters", "IndexedString", "LimeTextExplainer", "TextDomainMapper"]


class TextDomainMapper(DomainMapper):
    """Names features by their words."""

    def __init__(self, indexed_string: Indexed) -> None:
        self.indexed_string = indexed_string

    def map_exp_ids(  # type: ignore[override]
        self, exp: Iterable[tuple[int, float]], positions: bool = False
    ) -> list[tuple[str, float]]:
        """With `positions`, a word is followed by where it stands, as in "bad_3-12"."""
        text = self.indexed_string

        def suffix(feature: int) -> str:
            return "_" + "-".join(map(str, text.string_position(feature))) if positions else ""

        return [(text.word(feature) + suffix(feature), weight) for feature, weight in exp]


class LimeTextExplainer:
    """Takes lime's arguments. With the same `random_state`, it gives lime's weights."""

    def __init__(
        self,
        kernel_width: float = 25,
        kernel: Callable[..., Any] | None = None,
        verbose: bool = False,
        class_names: Sequence[Any] | None = None,
        feature_selection: str = "auto",
        split_expression: Split = r"\W+",
        bow: bool = True,
        mask_string: str | None = None,
        random_state: Any = None,
        char_level: bool = False,
    ) -> None:
        self.random_state = check_random_state(random_state)
        kernel_fn = partial(kernel or gaussian, kernel_width=kernel_width)
        self.base = LimeBase(kernel_fn, verbose, self.random_state)
        self.class_names = class_names
        self.vocabulary = None
        self.feature_selection = feature_selection
        self.split_expression = split_expression
        self.bow = bow
        self.mask_string = mask_string
        self.char_level = char_level

    def explain_instance(
        self,
        text_instance: str,
        classifier_fn: Callable[[list[str]], Any],
        labels: Iterable[int] = (1,),
        top_labels: int | None = None,
        num_features: int = 10,
        num_samples: int = 5000,
        distance_metric: Any = "cosine",
        model_regressor: Any = None,
    ) -> Explanation:
        """Explain the columns in `labels`, or the `top_labels` that score highest."""
        check_selection(self.feature_selection, num_features)
        count = check_count("num_samples", num_samples, least=1)
        indexed = self._cut(text_instance)
        masks = draw_as_lime(indexed.num_words(), indexed.num_words(), count, self.random_state)
        distances = _distances(masks, distance_metric)
        scores = score_masks(indexed, classifier_fn, masks)
        if self.class_names is None:
            self.class_names = [str(column) for column in range(scores.shape[1])]
        result = Explanation(
            TextDomainMapper(indexed), class_names=self.class_names, random_state=self.random_state
        )
        result.predict_proba = scores[0].copy()
        if top_labels:
            labels = np.argsort(scores[0])[-top_labels:]
            result.top_labels = list(labels)[::-1]
        for label in _columns(labels, scores.shape[1]):
            result.intercept[label], result.local_exp[label], result.score, result.local_pred = (
                self.base.explain_instance_with_data(
                    masks,
                    scores,
                    distances,
                    label,
                    num_features,
                    feature_selection=self.feature_selection,
                    model_regressor=model_regressor,
                )
            )
        return result

    def _cut(self, text: str) -> Indexed:
        if not isinstance(text, str):
            raise InputError(f"text_instance must be one text, not {quote(text)}.")
        indexed = (
            IndexedCharacters(text, self.bow, self.mask_string)
            if self.char_level
            else IndexedString(text, self.split_expression, self.bow, self.mask_string)
        )
        if not indexed.num_words():
            raise InputError(
                f"There are no words in {quote(text)}. Give a text with some, or another "
                "split_expression."
            )
        return indexed


def _distances(masks: Masks, metric: Any) -> Floats:
    if metric == "cosine":
        return np.asarray(cosine_distances(masks.shape[1])[masks.sum(axis=1)])
    rows = sparse.csr_matrix(masks, dtype=float)
    return np.asarray(100 * pairwise_distances(rows, rows[0], metric=metric).ravel())


def _columns(labels: Any, count: int) -> list[int]:
    columns = list(labels) if isinstance(labels, Iterable) else [None]
    if not all(isinstance(each, int | np.integer) and -count <= each < count for each in columns):
        raise SettingError(
            f"labels must list columns of what classifier_fn returns, from 0 to {count - 1}, not "
            f"{quote(labels)}. Give labels=(0,), or top_labels=1 for the predicted one."
        )
    return columns  # type: ignore[return-value]
