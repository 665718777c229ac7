"""The four kinds of glass box, as scikit-learn classifiers of text."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from whyso.api.loading import load_glassbox
from whyso.core.errors import InputError, quote
from whyso.core.types import Floats, Label
from whyso.data.labels import spelling
from whyso.glassbox.inference import Machine
from whyso.glassbox.learners.training import SIZES, Lesson
from whyso.glassbox.result import GlassBox
from whyso.glassbox.structures import WordRules


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """After `fit`, `model_` is the `whyso.GlassBox`: print it, or save it."""

    kind: ClassVar[str]
    size: int
    model_: GlassBox

    def fit(self, X: Iterable[str], y: Any) -> Self:
        lesson = Lesson(_texts(X), _labels(y))
        self.model_ = lesson.fit(self.kind, self.size, getattr(self, "positive", None))
        self.classes_ = lesson.classes
        return self

    def predict_proba(self, X: Iterable[str]) -> Floats:
        check_is_fitted(self)
        return Machine(self.model_.body).probabilities(_texts(X))

    def predict(self, X: Iterable[str]) -> Any:
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_class = self.kind != "rules"
        return tags


class LinearClassifier(TextClassifier):
    """Logistic regression on at most `size` words."""

    kind = "linear"

    def __init__(self, size: int = SIZES["linear"]) -> None:
        self.size = size


class TreeClassifier(TextClassifier):
    """A decision tree with at most `size` tests, each of one word."""

    kind = "tree"

    def __init__(self, size: int = SIZES["tree"]) -> None:
        self.size = size


class RulesClassifier(TextClassifier):
    """A falling list of at most `size` rules, for two labels.

    Its chances are of `positive`: by default the second label, unless the first is clearly rarer.
    """

    kind = "rules"

    def __init__(self, size: int = SIZES["rules"], positive: Label | None = None) -> None:
        self.size, self.positive = size, positive


class AutomatonClassifier(TextClassifier):
    """A weighted automaton with at most `size` arcs, whose patterns are words in order."""

    kind = "automaton"

    def __init__(self, size: int = SIZES["automaton"]) -> None:
        self.size = size


def load(source: "str | os.PathLike[str] | GlassBox") -> TextClassifier:
    """The fitted classifier for a glass box, or for the .json file of one."""
    box: GlassBox = source if isinstance(source, GlassBox) else load_glassbox(source)
    kinds = (LinearClassifier, TreeClassifier, RulesClassifier, AutomatonClassifier)
    made = next(each for each in kinds if each.kind == box.kind)(max(box.size, 1))
    if isinstance(box.body, WordRules):
        made.set_params(positive=box.labels[box.body.positive])
    made.model_, made.classes_ = box, np.array(box.labels)
    return made


def _texts(given: Any) -> list[str]:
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


def _labels(given: Any) -> Any:
    labels = np.asarray(given, dtype=object)
    if labels.ndim != 1 and labels.shape[1:] != (1,):
        raise InputError(f"Give one label for each text, not {quote(given)}.")
    own = labels.ravel().tolist()
    for at, label in enumerate(own):
        if not spelling(label) or not isinstance(label, str | int | float | np.generic):
            raise InputError(f"Item {at} has no label, only {quote(label)}. Remove it.")
    if len({isinstance(label, str) for label in own}) > 1:
        raise InputError("The labels mix texts and numbers. Make them one or the other.")
    return np.array(own)
