"""Logistic regression on a budget of words."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from whyso.core.types import Floats, Indices
from whyso.glassbox.learners.corpus import Corpus, Table
from whyso.glassbox.structures import WordWeights

_WEAKEST_PENALTY = 4.0
_SLACK = 1.1


@dataclass(frozen=True)
class Fit:
    """Under a standard normal prior on each weight. Two labels share one column."""

    bias: Floats  # (columns,)
    weights: Floats  # (features, columns)
    probabilities: Floats  # (texts, columns)

    @classmethod
    def of(cls, table: Table, labels: Indices) -> "Fit":
        if not table.shape[1]:
            shares = np.bincount(labels) / len(labels)
            bias = np.log(shares[1:] / shares[0] if len(shares) == 2 else shares)
            chances = np.tile(shares[-len(bias) :], (len(labels), 1))
            return cls(bias, np.zeros((0, len(bias))), chances)
        model = LogisticRegression(max_iter=2_000).fit(table, labels)
        return cls(
            model.intercept_, model.coef_.T, model.predict_proba(table)[:, -len(model.coef_) :]
        )


def fit_linear(corpus: Corpus, labels: Indices, size: int) -> WordWeights:
    chosen = choose_words(corpus, labels, size)
    fit = Fit.of(corpus.present[:, chosen], labels)
    return WordWeights(rounded(fit.bias), by_word(corpus, chosen, fit.weights))


def choose_words(corpus: Corpus, labels: Indices, size: int) -> Indices:
    """An L1 penalty is eased until enough words have a weight. The most useful of them stay."""
    pool = corpus.common()
    table = corpus.present[:, pool]

    def effects(ease: float) -> Floats:
        selector = LinearSVC(penalty="l1", dual=False, C=ease, tol=1e-3, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            weights = selector.fit(table, labels).coef_
        return np.asarray((weights**2).sum(axis=0) * corpus.frequency[pool])

    low = high = 1 / len(labels)
    while np.count_nonzero(found := effects(high)) < size and high < _WEAKEST_PENALTY:
        low, high = high, 2 * high
    for _ in range(5):
        if np.count_nonzero(found) <= _SLACK * size:
            break
        middle = float(np.sqrt(low * high))
        if np.count_nonzero(tried := effects(middle)) >= size:
            high, found = middle, tried
        else:
            low = middle
    return pool[np.argsort(-found, kind="stable")[: min(size, np.count_nonzero(found))]]


def rounded(weights: Floats) -> tuple[float, ...]:
    """The model holds just the digits that are printed, so the page is the model."""
    return tuple((np.round(weights, 2) + 0.0).tolist())


def by_word(corpus: Corpus, chosen: Indices, weights: Floats) -> dict[str, tuple[float, ...]]:
    """The strongest first."""
    order = np.argsort(-np.abs(weights).max(axis=1), kind="stable")
    return {corpus.words[chosen[at]]: own for at in order if any(own := rounded(weights[at]))}
