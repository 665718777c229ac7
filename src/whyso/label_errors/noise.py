"""A model of label noise: classifiers' scores tell the true label, and a matrix what it becomes.

P(given label | input) is the sum over true labels of P(true | input) P(given | true). The first is
a softmax of the stacked scores and the second the noise matrix. Both are fitted to the labels.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from whyso.core.types import Float32s, Floats, Indices

PRIOR_RATE = 0.05  # The share of wrong labels that is expected before any is seen.
_PRIOR_ROWS = 40.0  # For each label, that expectation counts as so many rows.
_WEIGHT_PENALTY = 0.1
_MAX_CELLS = 400_000  # Of rows times labels, to fit on.
_MIN_ROWS_PER_LABEL = 20


class NoiseModel(NamedTuple):
    """P(true label | input) as (rows, labels), and P(given label | true label) as (true, given)."""

    probabilities: Floats
    matrix: Floats

    def posterior(self, rows: Indices, given: Indices) -> Floats:
        """Return P(true label | input, given label) for some rows, each with a given label."""
        joint = self.probabilities[rows] * self.matrix.T[given]
        posterior: Floats = joint / joint.sum(axis=1, keepdims=True)
        return posterior

    def posterior_of_copies(self, rows: Indices, counts: Floats) -> Floats:
        """Return the same for inputs whose copies have several labels, as (rows, labels) `counts`.

        A label may have been copied with its text, so the rarest counts once, however often given.
        """
        votes = counts / np.where(counts > 0, counts, np.inf).min(axis=1, keepdims=True)
        logits = np.log(self.probabilities[rows]) + votes @ np.log(self.matrix).T
        return np.asarray(softmax(logits, axis=1))


def prior_model(shares: Floats) -> NoiseModel:
    """Return the model that knows only how common each label is. `shares` is (rows, labels)."""
    common = (shares.sum(axis=0) + 0.5) / (len(shares) + 0.5 * shares.shape[1])
    others = common / (1 - common[:, None])
    np.fill_diagonal(others, 0)
    matrix = PRIOR_RATE * others + (1 - PRIOR_RATE) * np.eye(len(common))
    return NoiseModel(np.broadcast_to(common, shares.shape), matrix)


def fit_noise_model(scores: Float32s, shares: Floats) -> NoiseModel:
    """Fit the weights of the classifiers and the noise matrix, by penalised maximum likelihood.

    Args:
        scores: (classifiers, rows, labels), none of which has seen the row's own label.
        shares: (rows, labels): the share of an input's copies that have each label.
    """
    count, labels = len(scores), shares.shape[1]
    scores = scores - scores.mean(axis=2, keepdims=True)
    scores /= scores.std(axis=(1, 2), keepdims=True).clip(1e-6)
    rows, row_weights = _sample(shares.argmax(axis=1), labels)
    sample, observed = scores[:, rows].astype(float), shares[rows] * row_weights[:, None]
    usual, expected = prior_model(shares)
    prior, common = _PRIOR_ROWS * expected, np.log(usual[0])

    def unpack(values: Floats) -> tuple[Floats, Floats, Floats]:
        weights, bias, logits = np.split(values, [count, count + labels])
        return weights, bias, softmax(logits.reshape(labels, labels), axis=1)

    def loss(values: Floats) -> tuple[float, Floats]:
        weights, bias, matrix = unpack(values)
        true = softmax(np.tensordot(weights, sample, 1) + common + bias, axis=1)
        given = (true @ matrix).clip(1e-300)
        ratio = observed / given
        by_logit = true * (ratio @ matrix.T - row_weights[:, None])
        flips = matrix * (true.T @ ratio) + prior
        value = (observed * np.log(given)).sum() + (prior * np.log(matrix.clip(1e-300))).sum()
        value -= _WEIGHT_PENALTY / 2 * (weights @ weights + bias @ bias)
        slopes = (
            np.tensordot(sample, by_logit, 2) - _WEIGHT_PENALTY * weights,
            by_logit.sum(axis=0) - _WEIGHT_PENALTY * bias,
            (flips - matrix * flips.sum(axis=1, keepdims=True)).ravel(),
        )
        return -value, -np.concatenate(slopes)

    start = np.concatenate([np.full(count, 1 / count), np.zeros(labels), np.log(expected).ravel()])
    # No classifier counts against itself: out of fold, a row's absence is a trace of its label.
    bounds = [(0, None)] * count + [(None, None)] * (len(start) - count)
    found = minimize(
        loss,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxiter": 100, "ftol": 1e-7},
    )
    weights, bias, matrix = unpack(found.x)
    logits = np.tensordot(weights.astype(np.float32), scores, 1) + common + bias
    return NoiseModel(softmax(logits, axis=1).clip(1e-12), matrix.clip(1e-12))


def _sample(labels: Indices, count: int) -> tuple[Indices, Floats]:
    """Return evenly spaced rows of each label, and how many rows each stands for."""
    limit = max(_MAX_CELLS // count**2, _MIN_ROWS_PER_LABEL)
    members = [np.flatnonzero(labels == label) for label in range(count)]
    chosen = [(own[:: -(-len(own) // limit)], len(own)) for own in members if len(own)]
    weights = [np.full(len(own), size / len(own)) for own, size in chosen]
    return np.concatenate([own for own, _ in chosen]), np.concatenate(weights)
