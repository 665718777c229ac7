"""Leakage-adjusted simulatability (Hase et al. 2020): does an explanation help beyond a leak?"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from whyso.core.records import Metric
from whyso.core.types import Indices, Masks

FEWEST_ROWS = 50  # For a simulator that must be trained on them.
_FEWEST_IN_A_GROUP = 15  # For an interval.
_FOLDS = 5
_DRAWS = 2_000


def trained_guesses(inputs: Sequence[str], said: Sequence[str], labels: Indices) -> Indices:
    """A linear simulator's guesses for rows that it never saw: from x, from e, and from both.

    As in the paper, one simulator is trained on all three views.
    """
    vectoriser = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|^")
    x, e = (sparse.csr_matrix(vectoriser.fit_transform(texts)) for texts in (inputs, said))
    views = [sparse.csr_matrix(sparse.hstack(pair)) for pair in ([x, 0 * e], [0 * x, e], [x, e])]
    guesses = np.empty((3, len(labels)), dtype=np.intp)
    for fold in range(_FOLDS):
        held = np.arange(len(labels)) % _FOLDS == fold
        if len(known := np.unique(labels[~held])) == 1:
            guesses[:, held] = known[0]
            continue
        simulator = LogisticRegression(C=10, max_iter=1_000)
        simulator.fit(sparse.vstack([view[~held] for view in views]), np.tile(labels[~held], 3))
        guesses[:, held] = [simulator.predict(view[held]) for view in views]
    return guesses


def las(right: Masks, rng: np.random.Generator) -> Metric | None:
    """`right` is (3, rows): from x, from e, from both. None unless just some rows leak."""
    alone, leaks, both = right
    gains = both.astype(float) - alone
    groups = gains[leaks], gains[~leaks]
    if not all(map(len, groups)):
        return None
    value = float(sum(own.mean() for own in groups) / 2)
    if min(map(len, groups)) < _FEWEST_IN_A_GROUP:
        return Metric(value, None, None, len(gains))
    draws = sum(rng.choice(own, (_DRAWS, len(own))).mean(axis=1) for own in groups) / 2
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    return Metric(value, low, high, len(gains))
