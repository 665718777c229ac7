"""The replacement for `lime.lime_text`: LIME for text classifiers."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.utils import check_random_state

from whyso.api.sources import model
from whyso.compat.lime._pieces import IndexedCharacters, IndexedString, IndexedText, Split
from whyso.compat.lime.explanation import DomainMapper, Explanation
from whyso.compat.lime.lime_base import LimeBase, check_selection
from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, SettingError, quote
from whyso.core.game import Game
from whyso.core.masks import sizes_of
from whyso.core.model import Model, ModelOutput, SupportsMaskScoring
from whyso.core.records import Feature
from whyso.core.runner import EMPTY_TEXT_STAND_IN, Runner
from whyso.core.segments import Removal, Segments
from whyso.core.settings import check_count
from whyso.core.types import Floats, Input, Masks, Scores
from whyso.methods.lime.presets import draw_as_lime
from whyso.methods.lime.proximity import cosine_distances, gaussian_kernel
from whyso.models.function import FunctionModel
from whyso.models.options import ModelOptions

__all__ = ["IndexedCharacters", "IndexedString", "LimeTextExplainer", "TextDomainMapper"]

_BATCH_SIZE = 512


class TextDomainMapper(DomainMapper):
    """Maps features' numbers to the words of one text."""

    def __init__(self, indexed_string: IndexedText) -> None:
        self.indexed_string = indexed_string

    def map_exp_ids(  # type: ignore[override]
        self, exp: Iterable[tuple[int, float]], positions: bool = False
    ) -> list[tuple[str, float]]:
        """Return (word, weight) pairs. `positions` adds each word's offsets, as in "bad_3-12"."""
        text = self.indexed_string

        def suffix(feature: int) -> str:
            return "_" + "-".join(map(str, text.string_position(feature))) if positions else ""

        return [(text.word(feature) + suffix(feature), weight) for feature, weight in exp]


class LimeTextExplainer:
    """LIME for text, with the lime package's arguments and, for the same seed, its weights.

    Args:
        kernel_width: The width of the kernel that weighs edits by their distance from the text.
        kernel: A function of the distances and `kernel_width`. By default a Gaussian.
        verbose: Whether to print each fit's intercept and prediction.
        class_names: A name for each column of scores. By default "0", "1", ...
        feature_selection: "auto", "forward_selection", "highest_weights", "lasso_path" or "none".
        split_expression: A regular expression for separators, or a function that returns tokens.
        bow: Whether all occurrences of a word are one feature. If not, words are masked in place.
        mask_string: What replaces a masked word. By default "UNKWORDZ", or NUL for a character.
        random_state: A seed or a `numpy.random.RandomState`. By default numpy's global state.
        char_level: Whether the features are characters.

    Examples:
        >>> from whyso.compat.lime.lime_text import LimeTextExplainer
        >>> def predict(texts):
        ...     return [[0.2, 0.8] if "great" in text else [0.7, 0.3] for text in texts]
        >>> explainer = LimeTextExplainer(class_names=["bad", "good"], random_state=0)
        >>> explainer.explain_instance("a great film", predict).as_list()[0][0]
        'great'
    """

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
        kernel_fn = partial(kernel or gaussian_kernel, kernel_width=kernel_width)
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
        """Explain a classifier's scores for one text.

        Args:
            text_instance: The text.
            classifier_fn: A function from a list of texts to one row of scores for each.
            labels: The columns of scores to explain.
            top_labels: In place of `labels`: how many of the highest columns to explain.
            num_features: The most words to give weights for.
            num_samples: The number of edits to draw, the untouched text included.
            distance_metric: How edits are compared to the text, as scikit-learn names it.
            model_regressor: A linear scikit-learn regressor. By default, ridge regression.

        Returns:
            The weights for each explained label.

        Raises:
            InputError: If the input is not a text, or has no words.
            SettingError: For a column that does not exist, or another invalid argument.
            ModelError: If `classifier_fn` fails, or returns anything but scores.

        Examples:
            >>> from whyso.compat.lime.lime_text import LimeTextExplainer
            >>> def predict(texts):
            ...     return [[0.2, 0.8] if "great" in text else [0.7, 0.3] for text in texts]
            >>> explainer = LimeTextExplainer(random_state=0)
            >>> explanation = explainer.explain_instance("a great film", predict, num_features=1)
            >>> [(word, round(weight, 1)) for word, weight in explanation.as_list()]
            [('great', 0.5)]
        """
        check_selection(self.feature_selection, num_features)
        count = check_count("num_samples", num_samples, least=1)
        indexed = self._index(text_instance)
        masks = draw_as_lime(indexed.num_words(), indexed.num_words(), count, self.random_state)
        distances = _distances(masks, distance_metric)
        scores = _score_masks(indexed, classifier_fn, masks)
        if self.class_names is None:
            self.class_names = [str(column) for column in range(scores.shape[1])]
        result = Explanation(
            TextDomainMapper(indexed), class_names=self.class_names, random_state=self.random_state
        )
        result.predict_proba = scores[0].copy()
        if top_labels:
            labels = np.argsort(scores[0])[-top_labels:]
            result.top_labels = list(labels)[::-1]
        fit = partial(
            self.base.explain_instance_with_data,
            feature_selection=self.feature_selection,
            model_regressor=model_regressor,
        )
        for label in _check_columns(labels, scores.shape[1]):
            out = fit(masks, scores, distances, label, num_features)
            result.intercept[label], result.local_exp[label], result.score, result.local_pred = out
        return result

    def _index(self, text: str) -> IndexedText:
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
        return np.asarray(cosine_distances(masks.shape[1])[sizes_of(masks)])
    rows = sparse.csr_matrix(masks, dtype=float)
    return np.asarray(100 * pairwise_distances(rows, rows[0], metric=metric).ravel())


def _check_columns(labels: Any, count: int) -> list[int]:
    columns = list(labels) if isinstance(labels, Iterable) else [None]
    if not all(isinstance(each, int | np.integer) and -count <= each < count for each in columns):
        raise SettingError(
            f"labels must list columns of what classifier_fn returns, from 0 to {count - 1}, not "
            f"{quote(labels)}. Give labels=(0,), or top_labels=1 for the predicted one."
        )
    return columns  # type: ignore[return-value]


@dataclass(frozen=True, kw_only=True)
class _IndexedSegments(Segments):
    """Segments whose edited texts are built as lime builds them."""

    indexed: IndexedText

    def build(self, masks: Masks) -> list[Input]:
        return [*self.indexed.build_texts(masks)]


class _MinTwoTextsModel(FunctionModel):
    """Sends a lone text twice. lime never sends one, so users' functions may squeeze results."""

    def score(self, inputs: Any) -> ModelOutput:
        if len(inputs) > 1:
            return super().score(inputs)
        scores, labels = super().score([*inputs, *inputs])
        return ModelOutput(scores[:1] if len(scores) == 2 else scores, labels)


def _score_masks(
    indexed: IndexedText, function: Callable[[list[str]], Any], masks: Masks
) -> Scores:
    if not callable(function):
        raise ModelError(
            "classifier_fn must be a function from a list of texts to probabilities, not "
            f"{quote(function)}. For a scikit-learn pipeline, pass its predict_proba."
        )
    segments = _segments(indexed)
    runner = Runner(_choose_model(function, segments))
    scores = Game(segments, runner)(masks)
    if runner.used_stand_in:
        message = (
            f"classifier_fn failed on an empty text, so {EMPTY_TEXT_STAND_IN!r} stood in for it."
        )
        warnings.warn(message, stacklevel=3)
    return scores


def _segments(indexed: IndexedText) -> _IndexedSegments:
    features = map(Feature, indexed.inverse_vocab, repeat("text"), indexed.spans())
    removal = Removal("mask", "" if indexed.bow else indexed.mask_string)
    document = Document.of(indexed.raw)
    return _IndexedSegments(
        document, (*features,), "span", removal, keep_apart=False, indexed=indexed
    )


def _choose_model(function: Any, segments: _IndexedSegments) -> Model:
    """Return the pipeline of a bound `predict_proba` if it has a faster path, else the function."""
    pipeline = hasattr(getattr(function, "__self__", None), "__sklearn_tags__")
    if pipeline and function.__name__ == "predict_proba" and all(segments.indexed.as_list):
        with suppress(ModelError):  # Calling it may work all the same, as it would under lime.
            found = model(function)
            # Steps that are all scikit-learn's own take a lone text, with or without that path.
            if found.info.runtime.determinism != "unknown" or (
                isinstance(found, SupportsMaskScoring) and found.mask_scorer(segments)
            ):
                return found
    return _MinTwoTextsModel(function, ModelOptions(batch_size=_BATCH_SIZE))
