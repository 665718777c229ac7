"""The four kinds of glass box, as scikit-learn classifiers of text."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from whyso.api.loading import load_glassbox
from whyso.core.errors import InputError, quote
from whyso.core.model import Head
from whyso.core.types import Floats, Label
from whyso.data.labels import label_key
from whyso.glassbox.inference import folded_words, inference_for
from whyso.glassbox.kinds import KINDS
from whyso.glassbox.learners.training import TrainingSet
from whyso.glassbox.result import GlassBox
from whyso.glassbox.structures import WordRules, WordWeights


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The base of the four classifiers, which take texts with no vectoriser before them."""

    kind: ClassVar[str]
    size: int
    model_: GlassBox

    def fit(self, X: Iterable[str], y: Any) -> Self:
        """Learn from texts `X` and their labels `y`, or raise a `whyso.InputError`."""
        texts, labels = _check_texts(X), _check_labels(y)
        positive = getattr(self, "positive", None)
        self.model_ = TrainingSet.of(texts, labels).fit(self.kind, self.size, positive)
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, X: Iterable[str]) -> Floats:
        """Return the probability of each of `classes_` for each text: (texts, labels)."""
        check_is_fitted(self)
        return inference_for(self.model_.body).probabilities(_check_texts(X))

    def predict(self, X: Iterable[str]) -> Any:
        """Return the likeliest label for each text."""
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_class = self.kind != "rules"
        return tags


class LinearClassifier(TextClassifier):
    """A scikit-learn classifier of texts: logistic regression on a few words.

    Args:
        size: The most words.

    Attributes:
        model_: After `fit`, the `whyso.GlassBox`, to print or to save.
        classes_: After `fit`, the labels, sorted.

    Examples:
        >>> texts, labels = ["a great film", "a dull film"] * 10, ["good", "bad"] * 10
        >>> model = whyso.glassbox.LinearClassifier(size=2).fit(texts, labels)
        >>> model.predict(["a great plot", "a dull plot"]).tolist()
        ['good', 'bad']
    """

    kind = "linear"

    def __init__(self, size: int = KINDS["linear"].default_size) -> None:
        self.size = size


class TreeClassifier(TextClassifier):
    """A scikit-learn classifier of texts: a decision tree that tests one word at a time.

    Args:
        size: The most tests.

    Attributes:
        model_: After `fit`, the `whyso.GlassBox`, to print or to save.
        classes_: After `fit`, the labels, sorted.

    Examples:
        >>> texts, labels = ["a great film", "a dull film"] * 10, ["good", "bad"] * 10
        >>> model = whyso.glassbox.TreeClassifier(size=1).fit(texts, labels)
        >>> model.predict(["a great plot", "a dull plot"]).tolist()
        ['good', 'bad']
    """

    kind = "tree"

    def __init__(self, size: int = KINDS["tree"].default_size) -> None:
        self.size = size


class RulesClassifier(TextClassifier):
    """A scikit-learn classifier of texts with two labels: a falling rule list.

    Args:
        size: The most rules.
        positive: The label whose probability falls down the list. By default the second, unless
            the first is clearly rarer.

    Attributes:
        model_: After `fit`, the `whyso.GlassBox`, to print or to save.
        classes_: After `fit`, the labels, sorted.

    Examples:
        >>> texts, labels = ["a great film", "a dull film"] * 10, ["good", "bad"] * 10
        >>> model = whyso.glassbox.RulesClassifier(size=1).fit(texts, labels)
        >>> model.predict(["a great plot", "a dull plot"]).tolist()
        ['good', 'bad']
    """

    kind = "rules"

    def __init__(
        self, size: int = KINDS["rules"].default_size, positive: Label | None = None
    ) -> None:
        self.size, self.positive = size, positive


class AutomatonClassifier(TextClassifier):
    """A scikit-learn classifier of texts: weighted words, and patterns of words in order.

    Args:
        size: The most arcs. A word is one, and so is each place in a pattern.

    Attributes:
        model_: After `fit`, the `whyso.GlassBox`, to print or to save.
        classes_: After `fit`, the labels, sorted.

    Examples:
        >>> texts, labels = ["dog bites man", "man bites dog"] * 20, ["dull", "news"] * 20
        >>> model = whyso.glassbox.AutomatonClassifier(size=4).fit(texts, labels)
        >>> model.predict(["a dog bites man", "a man bites dog"]).tolist()
        ['dull', 'news']
    """

    kind = "automaton"

    def __init__(self, size: int = KINDS["automaton"].default_size) -> None:
        self.size = size


def load(source: "str | os.PathLike[str] | GlassBox") -> TextClassifier:
    """Return a glass box as a fitted scikit-learn classifier.

    Args:
        source: A `whyso.GlassBox`, or the .json file that one was saved as.

    Returns:
        The classifier of its kind, ready to predict. Its `model_` is the glass box.

    Raises:
        FileError: If the file cannot be read, is damaged, or holds another kind of result.

    Examples:
        >>> whyso.fit_glassbox("tickets.csv", size=10).save("box.json")
        >>> whyso.glassbox.load("box.json").predict(["the search is down"]).tolist()
        ['urgent']
    """
    box: GlassBox = source if isinstance(source, GlassBox) else load_glassbox(source)
    kinds = (LinearClassifier, TreeClassifier, RulesClassifier, AutomatonClassifier)
    classifier = next(each for each in kinds if each.kind == box.kind)(max(box.size, 1))
    if isinstance(box.body, WordRules):
        classifier.set_params(positive=box.labels[box.body.positive])
    classifier.model_, classifier.classes_ = box, np.array(box.labels)
    return classifier


def _check_texts(given: Any) -> list[str]:
    shape: Any = getattr(given, "shape", ())
    if len(shape) == 2:
        if shape[1] != 1:
            raise InputError(
                f"A glass box reads texts, not {shape[1]:,} columns. Pass the column of texts, "
                "with no vectoriser before it."
            )
        given = np.asarray(given)[:, 0]
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"Give a list of texts, not {quote(given)}.")
    texts = [*given]
    for at, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Item {at} is {quote(text)}, not a text. Remove it, or fill it in.")
    return texts


def _check_labels(given: Any) -> Any:
    labels = np.asarray(given, dtype=object)
    if labels.ndim != 1 and labels.shape[1:] != (1,):
        raise InputError(f"Give one label for each text, not {quote(given)}.")
    flat = labels.ravel().tolist()
    for at, label in enumerate(flat):
        if not label_key(label) or not isinstance(label, str | int | float | np.generic):
            raise InputError(f"Item {at} has no label, only {quote(label)}. Remove it.")
    if len({isinstance(label, str) for label in flat}) > 1:
        raise InputError("The labels mix texts and numbers. Make them one or the other.")
    return np.array(flat)


def head_of(box: GlassBox) -> Head:
    """Return what can be fitted again of a glass box. A linear one keeps its choice of words."""
    body, featurise = box.body, list
    if type(body) is WordWeights and body.weights:
        featurise = CountVectorizer(
            analyzer=folded_words, vocabulary=[*body.weights], binary=True
        ).transform
        estimator = LogisticRegression(max_iter=2_000)
        estimator.coef_, estimator.intercept_ = (
            np.array([*body.weights.values()]).T,
            np.array(body.bias),
        )
    else:
        kind = next(each for each in TextClassifier.__subclasses__() if each.kind == box.kind)
        estimator = kind(size=max(1, box.size))
    estimator.classes_ = np.arange(len(box.labels))
    return Head(featurise, estimator, lambda fitted, features: fitted.predict_proba(features))
