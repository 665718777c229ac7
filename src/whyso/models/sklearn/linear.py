"""Scoring masks in closed form, for a linear model behind a vectoriser of single words."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn import linear_model, naive_bayes, svm

from whyso.core.layout import FIXED
from whyso.core.types import Floats, Masks, Scores
from whyso.models.sklearn.counts import MaskVectoriser

_NAIVE_BAYES = (naive_bayes.MultinomialNB,)
_LOGISTIC = (linear_model.LogisticRegression, linear_model.LogisticRegressionCV)
_MARGINS = (
    *_LOGISTIC,
    linear_model.RidgeClassifier,
    linear_model.RidgeClassifierCV,
    linear_model.SGDClassifier,
    svm.LinearSVC,
)
_REGRESSIONS = (
    linear_model.ElasticNet,
    linear_model.Lasso,
    linear_model.LinearRegression,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.SGDRegressor,
    svm.LinearSVR,
)
_LINEAR_BY_METHOD = {
    "predict_proba": (*_LOGISTIC, *_NAIVE_BAYES),
    "decision_function": _MARGINS,
    "predict": _REGRESSIONS,
}


def is_linear(steps: Sequence[Any], method: str) -> bool:
    """Tell whether these steps are just one of scikit-learn's own linear models."""
    return len(steps) == 1 and type(steps[0]) in _LINEAR_BY_METHOD[method]


class LinearMaskScorer:
    """Scores masks from the coefficients: the terms' weighted sum, over the row's norm."""

    @classmethod
    def of(
        cls, rows: MaskVectoriser, steps: Sequence[Any], method: str, size: int
    ) -> "LinearMaskScorer | None":
        """Return one, or None for any other model, and for n-grams, which deletions create."""
        if not is_linear(steps, method) or rows.vectoriser.ngram_range != (1, 1):
            return None
        (final,) = steps
        is_bayes = type(final) in _NAIVE_BAYES
        coefficients = final.feature_log_prob_ if is_bayes else final.coef_
        if (
            not isinstance(coefficients, np.ndarray)
            or np.dtype(rows.vectoriser.dtype) == np.float32
        ):
            return None
        intercepts = final.class_log_prior_ if is_bayes else final.intercept_
        return cls(rows, np.atleast_2d(coefficients), intercepts, _LINKS[method], size)

    def __init__(
        self,
        rows: MaskVectoriser,
        coefficients: Floats,
        intercepts: Floats,
        link: Callable[[Floats], Scores],
        size: int,
    ) -> None:
        self._vectoriser, self._intercepts, self._link = rows.vectoriser, intercepts, link
        self._norm = getattr(rows.vectoriser, "norm", None)
        owners, columns, stands_in = rows.tokens()
        columns, terms = np.unique(columns, return_inverse=True)
        free = owners != FIXED
        # The counts with every feature left out, and what keeping each one adds to them.
        self._base_counts = np.bincount(terms, free == stands_in, len(columns))
        signs = np.where(stands_in[free], -1.0, 1.0)
        self._increments = sparse.csr_array(
            (signs, (owners[free], terms[free])), (size, len(columns))
        )
        self._coefficients = coefficients[:, columns].T
        idf = rows.vectoriser.idf_ if getattr(rows.vectoriser, "use_idf", False) else None
        self._idf = np.ones(len(columns)) if idf is None else idf[columns]

    def __call__(self, masks: Masks) -> Scores:
        values = self._values(self._counts(masks)) * self._idf
        return self._scores(values @ self._coefficients, self._norm_terms(values).sum(axis=1))

    def switched(self, masks: Masks) -> Scores:
        """Score each mask with each feature switched in turn: (masks, features, labels)."""
        increments, counts = self._increments, self._counts(masks)
        values, terms = self._values(counts) * self._idf, increments.indices
        owners = np.repeat(np.arange(increments.shape[0]), np.diff(increments.indptr))
        before = values[:, terms]
        after = self._values(
            counts[:, terms] + np.where(masks[:, owners], -increments.data, increments.data)
        )
        after *= self._idf[terms]

        def per_feature(changes: Floats, factors: Floats) -> Floats:
            """Sum the changes of each feature's terms, each times its factor."""
            shape = (increments.shape[0], len(terms))
            summing = sparse.csr_array((factors, np.arange(len(terms)), increments.indptr), shape)
            return np.asarray(summing @ changes.T).T

        sums = np.stack(
            [per_feature(after - before, own[terms]) for own in self._coefficients.T], axis=2
        )
        norms = per_feature(self._norm_terms(after) - self._norm_terms(before), np.ones(len(terms)))
        sums += (values @ self._coefficients)[:, None]
        return self._scores(sums, norms + self._norm_terms(values).sum(axis=1)[:, None])

    def _counts(self, masks: Masks) -> Floats:
        return np.asarray((self._increments.T @ masks.T.astype(np.float64)).T + self._base_counts)

    def _values(self, counts: Floats) -> Floats:
        if self._vectoriser.binary:
            return np.minimum(counts, 1)
        if getattr(self._vectoriser, "sublinear_tf", False):
            return np.asarray(np.log(np.maximum(counts, 1)) + (counts > 0))
        return counts

    def _norm_terms(self, values: Floats) -> Floats:
        return values * values if self._norm == "l2" else values

    def _scores(self, sums: Floats, norms: Floats) -> Scores:
        if self._norm:
            # A row with any term in it is at least 1 long, so less than that is rounding.
            norms = np.where(norms > 0.5, norms, np.inf)
            sums = sums / (np.sqrt(norms) if self._norm == "l2" else norms)[..., None]
        return self._link(sums + self._intercepts)


def _probabilities(logits: Floats) -> Scores:
    if logits.shape[-1] > 1:
        return np.asarray(special.softmax(logits, axis=-1))
    second = special.expit(logits)
    return np.concatenate([1 - second, second], axis=-1)


def _margins(logits: Floats) -> Scores:
    return logits if logits.shape[-1] > 1 else np.concatenate([-logits, logits], axis=-1)


_LINKS: dict[str, Callable[[Floats], Scores]] = {
    "predict_proba": _probabilities,
    "decision_function": _margins,
    "predict": np.asarray,
}
