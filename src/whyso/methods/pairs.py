"""Looking for pairs of features in what single features leave unexplained."""

from math import comb

import numpy as np
from scipy import special

from whyso.core.types import Floats, Indices

_FALSE_ALARMS = 0.05


def likely_pairs(centred: Floats, residuals: Floats, count: int) -> Indices:
    """The pairs of columns whose product goes most with the residuals: (pairs, 2)."""
    strength = np.abs(centred.T @ (centred * residuals[:, None]))
    strength[np.tril_indices_from(strength)] = -1
    count = min(count, comb(centred.shape[1], 2))
    best = np.sort(np.argpartition(-strength.ravel(), count - 1)[:count])
    return np.column_stack(np.divmod(best, centred.shape[1]))


def beyond_chance(features: int) -> float:
    """How many standard errors no pair reaches by chance, in 19 runs of 20 (Bonferroni)."""
    return float(-special.ndtri(_FALSE_ALARMS / 2 / max(comb(features, 2), 1)))
