"""Where a linear surrogate fits poorly: the pair of features that it cannot describe, if any."""

from dataclasses import replace

import numpy as np

from whyso.core.game import Game
from whyso.core.types import Floats, Masks
from whyso.methods.base import Estimate
from whyso.methods.checks import FITS
from whyso.methods.pairs import beyond_chance, likely_pairs
from whyso.methods.sampling import Sample
from whyso.surrogates.linear import fit_linear

_CANDIDATES = 10
_LEAST_SHARE = 0.15  # Of the variation that the surrogate misses.


def with_blame(estimate: Estimate, game: Game, sample: Sample) -> Estimate:
    """It reads the sample again, and makes no call."""
    masks = sample.masks
    linear = estimate.decider is None and not estimate.phrases
    if not linear or estimate.fit is None or estimate.fit >= FITS or masks.shape[1] < 2:
        return estimate
    if len(masks) <= masks.shape[1] + 1:
        return estimate
    values = game.on_scale(estimate.scale).target_values(game(masks))
    weights = sample.emphasis / sample.emphasis.sum()
    missed = _residuals(masks, values[:, None], weights)[:, 0]
    pairs = likely_pairs(masks - weights @ masks, weights * missed, _CANDIDATES)
    both = masks[:, pairs].all(axis=2)
    # Where every pair acts alike, as in a vote, the number of features kept says more than any one.
    columns = _residuals(masks, np.column_stack([both, masks.sum(axis=1) ** 2.0]), weights)
    terms = (weights * missed)[:, None] * columns
    gains = terms.sum(axis=0) ** 2 / np.maximum(weights @ columns**2, 1e-12)
    best = int(gains[:-1].argmax())
    unexplained = (1 - max(estimate.fit, 0)) * (weights @ (values - weights @ values) ** 2)
    error = np.sqrt((1 - sample.chance) @ (terms[:, best] - weights * terms[:, best].sum()) ** 2)
    sure = abs(terms[:, best].sum()) > beyond_chance(masks.shape[1]) * error
    if not sure or gains[best] < max(_LEAST_SHARE * unexplained, 0.999 * gains[-1]):
        return estimate
    first, second = pairs[best].tolist()
    return replace(estimate, blamed=(first, second))


def _residuals(masks: Masks, values: Floats, weights: Floats) -> Floats:
    return values - fit_linear(masks, values, weights, np.ones(len(masks))).held_out
