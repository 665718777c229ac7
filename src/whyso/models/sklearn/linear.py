"""A vectoriser of single words with a linear model behind it, worked out from the coefficients."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn import linear_model, naive_bayes, svm

from whyso.core.layout import FIXED
from whyso.core.types import Floats, Masks, Scores
from whyso.models.sklearn.counts import MaskVectoriser

_NAIVE = (naive_bayes.MultinomialNB,)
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
_KINDS = {
    "predict_proba": (*_LOGISTIC, *_NAIVE),
    "decision_function": _MARGINS,
    "predict": _REGRESSIONS,
}


def is_linear(steps: Sequence[Any], method: str) -> bool:
    """Whether these are just one of the library's own linear models."""
    return len(steps) == 1 and type(steps[0]) in _KINDS[method]


class LinearScores:
    """A score is the sum of each term's value times its coefficient, over the row's length."""

    @classmethod
    def of(cls, rows: MaskVectoriser, final: Any, method: str, size: int) -> "LinearScores | None":
        """None for n-grams, which deletions create, and for any other kind of model."""
        if not is_linear([final], method) or rows.vectoriser.ngram_range != (1, 1):
            return None
        naive = type(final) in _NAIVE
        slopes = final.feature_log_prob_ if naive else final.coef_
        if not isinstance(slopes, np.ndarray) or np.dtype(rows.vectoriser.dtype) == np.float32:
            return None
        levels = final.class_log_prior_ if naive else final.intercept_
        return cls(rows, np.atleast_2d(slopes), levels, _FINISH[method], size)

    def __init__(
        self,
        rows: MaskVectoriser,
        slopes: Floats,
        levels: Floats,
        finish: Callable[[Floats], Scores],
        size: int,
    ) -> None:
        self._vectoriser, self._levels, self._finish = rows.vectoriser, levels, finish
        self._norm = getattr(rows.vectoriser, "norm", None)
        owners, columns, stands_in = rows.tokens()
        columns, terms = np.unique(columns, return_inverse=True)
        free = owners != FIXED
        # The counts with every feature left out, and what keeping each one adds to them.
        self._bare = np.bincount(terms, free == stands_in, len(columns))
        signs = np.where(stands_in[free], -1.0, 1.0)
        self._adds = sparse.csr_array((signs, (owners[free], terms[free])), (size, len(columns)))
        self._slopes = slopes[:, columns].T
        rarity = rows.vectoriser.idf_ if getattr(rows.vectoriser, "use_idf", False) else None
        self._rarity = np.ones(len(columns)) if rarity is None else rarity[columns]

    def __call__(self, masks: Masks) -> Scores:
        values = self._values(self._counts(masks)) * self._rarity
        return self._scores(values @ self._slopes, self._lengths(values).sum(axis=1))

    def switched(self, masks: Masks) -> Scores:
        """Each mask's scores with each feature switched in turn: (masks, features, labels)."""
        adds, counts = self._adds, self._counts(masks)
        values, terms = self._values(counts) * self._rarity, adds.indices
        owners = np.repeat(np.arange(adds.shape[0]), np.diff(adds.indptr))
        before = values[:, terms]
        after = self._values(counts[:, terms] + np.where(masks[:, owners], -adds.data, adds.data))
        after *= self._rarity[terms]

        def per_feature(changes: Floats, factors: Floats) -> Floats:
            shape = (adds.shape[0], len(terms))
            summing = sparse.csr_array((factors, np.arange(len(terms)), adds.indptr), shape)
            return np.asarray(summing @ changes.T).T

        sums = np.stack([per_feature(after - before, own[terms]) for own in self._slopes.T], axis=2)
        lengths = per_feature(self._lengths(after) - self._lengths(before), np.ones(len(terms)))
        sums += (values @ self._slopes)[:, None]
        return self._scores(sums, lengths + self._lengths(values).sum(axis=1)[:, None])

    def _counts(self, masks: Masks) -> Floats:
        return np.asarray((self._adds.T @ masks.T.astype(np.float64)).T + self._bare)

    def _values(self, counts: Floats) -> Floats:
        if self._vectoriser.binary:
            return np.minimum(counts, 1)
        if getattr(self._vectoriser, "sublinear_tf", False):
            return np.asarray(np.log(np.maximum(counts, 1)) + (counts > 0))
        return counts

    def _lengths(self, values: Floats) -> Floats:
        return values * values if self._norm == "l2" else values

    def _scores(self, sums: Floats, lengths: Floats) -> Scores:
        if self._norm:
            # A row with any term in it is at least 1 long, so less than that is rounding.
            lengths = np.where(lengths > 0.5, lengths, np.inf)
            sums = sums / (np.sqrt(lengths) if self._norm == "l2" else lengths)[..., None]
        return self._finish(sums + self._levels)


def _chances(logits: Floats) -> Scores:
    if logits.shape[-1] > 1:
        return np.asarray(special.softmax(logits, axis=-1))
    second = special.expit(logits)
    return np.concatenate([1 - second, second], axis=-1)


def _margins(logits: Floats) -> Scores:
    return logits if logits.shape[-1] > 1 else np.concatenate([-logits, logits], axis=-1)


_FINISH: dict[str, Callable[[Floats], Scores]] = {
    "predict_proba": _chances,
    "decision_function": _margins,
    "predict": np.asarray,
}
