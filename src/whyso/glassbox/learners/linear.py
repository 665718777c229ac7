"""Learning a linear model: logistic regression on the words that an L1 penalty selects."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from whyso.core.types import Floats, Indices
from whyso.glassbox.learners.tokenized import SparseMatrix, TokenizedTexts
from whyso.glassbox.structures import WordWeights

_MAX_C = 4.0  # The inverse strength of the weakest penalty.
_MAX_EXCESS = 1.1  # The search ends once the words are at most this many times the size.


@dataclass(frozen=True)
class LogisticFit:
    """Logistic regression, with a standard normal prior on weights. Two labels share a column."""

    bias: Floats  # (columns,)
    weights: Floats  # (features, columns)
    probabilities: Floats  # (texts, columns)

    @classmethod
    def of(cls, matrix: SparseMatrix, labels: Indices) -> "LogisticFit":
        """Fit a matrix of (texts, features), which may have no features."""
        if not matrix.shape[1]:
            shares = np.bincount(labels) / len(labels)
            bias = np.log(shares[1:] / shares[0] if len(shares) == 2 else shares)
            probabilities = np.tile(shares[-len(bias) :], (len(labels), 1))
            return cls(bias, np.zeros((0, len(bias))), probabilities)
        model = LogisticRegression(max_iter=2_000).fit(matrix, labels)
        return cls(
            model.intercept_, model.coef_.T, model.predict_proba(matrix)[:, -len(model.coef_) :]
        )


def fit_linear(corpus: TokenizedTexts, labels: Indices, size: int) -> WordWeights:
    """Select up to `size` words, and fit their weights."""
    chosen = select_words(corpus, labels, size)
    fit = LogisticFit.of(corpus.present[:, chosen], labels)
    return WordWeights(round_weights(fit.bias), weights_by_word(corpus, chosen, fit.weights))


def select_words(corpus: TokenizedTexts, labels: Indices, size: int) -> Indices:
    """Weaken an L1 penalty until enough words have a weight, and return the most useful."""
    pool = corpus.frequent_words()
    matrix = corpus.present[:, pool]

    def effects(c: float) -> Floats:
        selector = LinearSVC(penalty="l1", dual=False, C=c, tol=1e-3, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            weights = selector.fit(matrix, labels).coef_
        return np.asarray((weights**2).sum(axis=0) * corpus.frequency[pool])

    low = high = 1 / len(labels)
    while np.count_nonzero(found := effects(high)) < size and high < _MAX_C:
        low, high = high, 2 * high
    for _ in range(5):
        if np.count_nonzero(found) <= _MAX_EXCESS * size:
            break
        middle = float(np.sqrt(low * high))
        if np.count_nonzero(tried := effects(middle)) >= size:
            high, found = middle, tried
        else:
            low = middle
    return pool[np.argsort(-found, kind="stable")[: min(size, np.count_nonzero(found))]]


def round_weights(weights: Floats) -> tuple[float, ...]:
    """Round to the digits that are printed, so that the report gives the same predictions."""
    return tuple((np.round(weights, 2) + 0.0).tolist())


def weights_by_word(
    corpus: TokenizedTexts, chosen: Indices, weights: Floats
) -> dict[str, tuple[float, ...]]:
    """Return the rounded weights of each word that has any, the strongest first."""
    order = np.argsort(-np.abs(weights).max(axis=1), kind="stable")
    return {corpus.words[chosen[at]]: row for at in order if any(row := round_weights(weights[at]))}
