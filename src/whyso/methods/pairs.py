"""Screening for pairs of features that explain the residuals of a linear fit."""

from math import comb

import numpy as np
from scipy import special

from whyso.core.types import Floats, Indices

_FALSE_ALARM_RATE = 0.05  # The share of runs that may report a pair which is only chance.


def screen_pairs(centred: Floats, residuals: Floats, count: int) -> Indices:
    """Return the `count` pairs of columns whose product covaries most with the residuals."""
    strength = np.abs(centred.T @ (centred * residuals[:, None]))
    strength[np.tril_indices_from(strength)] = -1
    count = min(count, comb(centred.shape[1], 2))
    best = np.sort(np.argpartition(-strength.ravel(), count - 1)[:count])
    return np.column_stack(np.divmod(best, centred.shape[1]))


def pair_threshold(features: int) -> float:
    """Return how many standard errors a pair needs to count, with Bonferroni's correction."""
    return float(-special.ndtri(_FALSE_ALARM_RATE / 2 / max(comb(features, 2), 1)))
