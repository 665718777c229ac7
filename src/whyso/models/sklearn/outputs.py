"""Interpreting a scikit-learn estimator's answers: a column per label, and its decision rule."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, is_outlier_detector, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC

from whyso.core.types import Label, Masks, Scores, Task
from whyso.models.labels import as_labels

_ROUNDING = 1e-12


def decision_rule(estimator: Any) -> tuple[str | None, float | None]:
    """Return the method whose scores decide, and the score from which the second label wins.

    Each is None where it is the usual one, by which the most probable label wins.
    """
    final = final_classifier(estimator)
    if isinstance(final, SVC | NuSVC):
        # Their probabilities come from a second fit, which `predict` does not use.
        return "decision_function", None
    if not isinstance(final, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return None, None
    method = final.response_method
    if method == "auto":
        method = "predict_proba" if hasattr(final, "predict_proba") else "decision_function"
    is_probability = method == "predict_proba"
    threshold = final.best_threshold_ if hasattr(final, "best_threshold_") else final.threshold
    if isinstance(threshold, str):
        threshold = 0.5 if is_probability else 0.0
    if _thresholds_first_label(final, is_probability):
        threshold = (1 - threshold if is_probability else -threshold) + _ROUNDING
    if is_probability:
        threshold = np.clip(threshold, _ROUNDING, 1 - _ROUNDING)
    return method, float(threshold)


def final_classifier(estimator: Any) -> Any:
    """Return the classifier inside any pipelines, parameter searches and frozen wrappers."""
    if isinstance(estimator, FrozenEstimator):
        return final_classifier(estimator.estimator)
    if isinstance(estimator, Pipeline):
        return final_classifier(estimator[-1])
    best = getattr(estimator, "best_estimator_", None)
    return estimator if best is None else final_classifier(best)


class _FixedScore(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted classifier that takes each input as the score of its second label."""

    def __init__(self, classes: Any) -> None:
        self.classes = self.classes_ = classes

    def fit(self, rows: Any, labels: Any) -> "_FixedScore":
        return self

    def decision_function(self, rows: Any) -> Any:
        return np.ravel(rows)

    def predict_proba(self, rows: Any) -> Any:
        return np.column_stack([1 - np.ravel(rows), np.ravel(rows)])


def _thresholds_first_label(wrapper: Any, is_probability: bool) -> bool:
    """Tell whether the wrapper's positive label is its first.

    A tuned wrapper keeps that inside its scorer, so a copy is asked about a tie instead: a score
    at the threshold goes to the positive label.
    """
    probe = copy.copy(wrapper)
    probe.estimator = probe.estimator_ = _FixedScore(wrapper.classes_)
    tie = 0.5 if is_probability else 0.0
    probe.threshold = probe.best_threshold_ = tie
    return bool(probe.predict(np.array([[tie]]))[0] == wrapper.classes_[0])


class ScoreColumns:
    """The labels of a pipeline's last step, and the way to put what `method` gives in columns.

    `classes` is an array, a list of arrays for several outputs, or None for a regression.
    """

    def __init__(self, final: Any, method: str) -> None:
        self._method = method
        self.classes: Any = None if is_regressor(final) else getattr(final, "classes_", None)
        if is_outlier_detector(final):
            self.classes = np.array([-1, 1])
        self.is_multi_output = isinstance(self.classes, list)
        self.task: Task = "single-label"
        if is_regressor(final):
            self.task = "regression"
        elif self.is_multi_output or _is_multi_label(final_classifier(final)):
            self.task = "multi-label"

    def labels(self) -> tuple[Label, ...] | None:
        """Return the name of each column. An output of 0 or 1 is one label, named by its index."""
        if not self.is_multi_output:
            return None if self.classes is None else as_labels(self.classes)
        if self._method == "predict" or all(map(_is_flag, self.classes)):
            return tuple(range(len(self.classes)))
        return as_labels(
            output if _is_flag(self.classes[output]) else f"{output}={label}"
            for output, label in self._output_classes()
        )

    def scores(self, result: Any) -> Scores:
        """Convert what the scoring method returned to (inputs, labels)."""
        if isinstance(result, list):
            return np.column_stack(
                [
                    np.zeros(len(table)) if column is None else table[:, column]
                    for table, classes in zip(result, self.classes, strict=True)
                    for column in _label_columns(classes)
                ]
            ).astype(np.float64)
        result = _dense(result)
        if result.ndim == 1 and self.classes is not None:
            if self._method == "predict":
                result = result[:, None] == np.asarray(self.classes)
            else:
                result = np.column_stack([-result, result])
        return np.asarray(result, dtype=np.float64).reshape(len(result), -1)

    def decisions(self, predicted: Any) -> Masks:
        """Convert what `predict` returned to one flag per label: (inputs, labels)."""
        predicted = _dense(predicted)
        if self.is_multi_output:
            return np.column_stack([predicted[:, at] == x for at, x in self._output_classes()])
        if self.task == "multi-label":
            return np.asarray(predicted != 0)
        return np.asarray(predicted.reshape(-1, 1) == np.asarray(self.classes))

    def _output_classes(self) -> list[tuple[int, Any]]:
        """Return the output and the class that each column stands for."""
        return [
            (output, label)
            for output, classes in enumerate(self.classes)
            for label in ([1] if _is_flag(classes) else classes)
        ]


def _is_multi_label(classifier: Any) -> bool:
    if not isinstance(classifier, RidgeClassifier | RidgeClassifierCV | MLPClassifier):
        return bool(getattr(classifier, "multilabel_", False))
    # These have no public attribute for it, so the shape of one prediction tells.
    with warnings.catch_warnings(action="ignore"):  # It may expect the names of its columns.
        return bool(classifier.predict(sparse.csr_matrix((1, classifier.n_features_in_))).ndim > 1)


def _dense(result: Any) -> Any:
    return result.toarray() if hasattr(result, "toarray") else np.asarray(result)


def _is_flag(classes: Any) -> bool:
    return set(np.asarray(classes).tolist()) <= {0, 1}


def _label_columns(classes: Any) -> Sequence[int | None]:
    """Return the columns of one output that become labels: of a flag, only that of 1, if any."""
    if not _is_flag(classes):
        return range(len(classes))
    return [len(classes) - 1 if classes[-1] else None]
