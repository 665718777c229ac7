"""The replacement for `lime.lime_text`: LIME for text classifiers."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, repeat
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from scipy import sparse

from whyso.api.sources import model
from whyso.compat.lime import _arguments
from whyso.compat.lime._classifier import MinTwoTextsModel, check_classifier
from whyso.compat.lime._pieces import IndexedCharacters, IndexedString, IndexedText, Split
from whyso.compat.lime.explanation import DomainMapper, Explanation
from whyso.compat.lime.lime_base import LimeBase, fit_labels
from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, SettingError, quote
from whyso.core.game import Game
from whyso.core.masks import sizes_of
from whyso.core.model import Model, SupportsMaskScoring
from whyso.core.records import Feature
from whyso.core.runner import EMPTY_TEXT_STAND_IN, Runner
from whyso.core.segments import Removal, Segments
from whyso.core.settings import check_count
from whyso.core.types import Floats, Input, Masks, Scores
from whyso.methods.lime.presets import draw_as_lime
from whyso.methods.lime.proximity import cosine_distances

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

    def visualize_instance_html(  # type: ignore[override]
        self,
        exp: Iterable[tuple[int, float]],
        label: int,
        div_name: str,
        exp_object_name: str,
        text: bool = True,
        opacity: bool = True,
    ) -> str:
        """Return the JavaScript that tints the text in a page that has loaded lime's bundle.js.

        It can stand in a `<script>` whatever the text holds. whyso's own pages do not use it.

        Args:
            exp: (feature number, weight) pairs.
            label: The column of scores that they explain.
            div_name: The name, in the page's script, of the d3 selection to draw in.
            exp_object_name: That of its `lime.Explanation`.
            text: If false, the result is empty.
            opacity: Whether a smaller weight gets a fainter tint.

        Returns:
            One statement.

        Examples:
            >>> from whyso.compat.lime.lime_text import IndexedString, TextDomainMapper
            >>> mapper = TextDomainMapper(IndexedString("a great film"))
            >>> mapper.visualize_instance_html([(1, 0.5)], 1, "div", "exp").strip()
            'exp.show_raw_text([["great", 2, 0.5]], 1, "a great film", div, true);'
        """
        if not text:
            return ""
        indexed = self.indexed_string
        # JavaScript counts in UTF-16, where an emoji takes two places.
        offsets = [0, *accumulate(1 + (ord(each) > 0xFFFF) for each in indexed.raw_string())]
        occurrences = [
            (indexed.word(feature), offsets[start], float(weight))
            for feature, weight in exp
            for start in indexed.string_position(feature)
        ]
        data = map(htmlsafe_json_dumps, (occurrences, int(label), indexed.raw_string()))
        arguments = ", ".join([*data, div_name, "true" if opacity else "false"])
        return f"\n{exp_object_name}.show_raw_text({arguments});\n"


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

    Raises:
        SettingError: For an invalid argument, such as class names in the place of `kernel_width`.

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
        # What the width of the user's own kernel may be is up to that kernel.
        if not callable(kernel):
            advice = "If these are the names of the classes, write class_names=[...]."
            kernel_width = _arguments.check_width(kernel_width, advice)
        if class_names is not None and (
            isinstance(class_names, str) or not isinstance(class_names, Iterable)
        ):
            raise SettingError(
                f"class_names must list a name for each column of scores, not {quote(class_names)}."
            )
        self.random_state = _arguments.as_random_state(random_state)
        kernel_fn = _arguments.bind_kernel(kernel, kernel_width)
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
        check_classifier(classifier_fn, "a list of texts")
        _arguments.check_selection(self.feature_selection, num_features)
        top = _arguments.check_top_labels(top_labels)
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
        options = {"feature_selection": self.feature_selection, "model_regressor": model_regressor}
        fit_labels(
            result, self.base, (masks, scores, distances), labels, top, num_features, options
        )
        return result

    def _index(self, text: str) -> IndexedText:
        if not isinstance(text, str):
            raise InputError(
                f"text_instance must be one text, not {quote(text)}. Explain texts one by one."
            )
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
    return 100 * _arguments.distances_to_first(sparse.csr_matrix(masks, dtype=float), metric)


@dataclass(frozen=True, kw_only=True)
class _IndexedSegments(Segments):
    """Segments whose edited texts are built as lime builds them."""

    indexed: IndexedText

    def build(self, masks: Masks) -> list[Input]:
        return [*self.indexed.build_texts(masks)]


def _score_masks(
    indexed: IndexedText, function: Callable[[list[str]], Any], masks: Masks
) -> Scores:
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
    return MinTwoTextsModel(function, _BATCH_SIZE)
