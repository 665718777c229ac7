"""How a scikit-learn classifier gets from its scores to the label that `predict` returns."""

import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC

_ROUNDING = 1e-12


class EstimatorRule(NamedTuple):
    """The method whose scores decide, and the score from which the second label wins."""

    method: str | None = None
    threshold: float | None = None


def decision_rule(estimator: Any) -> EstimatorRule:
    """Return an estimator's rule. It is empty where the most probable label wins."""
    final = final_classifier(estimator)
    if isinstance(final, SVC | NuSVC):
        # Their probabilities come from a second fit, which `predict` does not use.
        return EstimatorRule("decision_function")
    if not isinstance(final, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return EstimatorRule()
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
    return EstimatorRule(method, float(threshold))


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
        """Do nothing."""
        return self

    def decision_function(self, rows: Any) -> Any:
        """Return the inputs as margins."""
        return np.ravel(rows)

    def predict_proba(self, rows: Any) -> Any:
        """Return the inputs as the probabilities of the second label."""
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
