"""Finding the pairs of features that explain the residuals of a linear fit."""

from dataclasses import replace
from math import comb

import numpy as np

from whyso.core.bodies import Pair
from whyso.core.game import Game
from whyso.core.types import Floats, Indices, Masks
from whyso.methods.base import Diagnostics, Estimate, KeyFeatures
from whyso.methods.checks import FITS_THRESHOLD
from whyso.methods.sampling import MaskSample
from whyso.methods.stability import expected_agreement
from whyso.surrogates.linear import fit_linear
from whyso.surrogates.pairwise import pair_threshold

_CANDIDATE_PAIRS = 10  # More are likelier to hold the best pair, and each is a column to fit.
_MIN_EXPLAINED = 0.15  # Of the variation that the surrogate misses. A weaker pair is no cause.


def screen_pairs(centred: Floats, residuals: Floats, count: int) -> Indices:
    """Return the `count` pairs of columns whose product covaries most with the residuals."""
    strength = np.abs(centred.T @ (centred * residuals[:, None]))
    strength[np.tril_indices_from(strength)] = -1
    count = min(count, comb(centred.shape[1], 2))
    best = np.sort(np.argpartition(-strength.ravel(), count - 1)[:count])
    return np.column_stack(np.divmod(best, centred.shape[1]))


def pair_diagnostics(
    weights: Floats, stderr: Floats, pairs: tuple[Pair, ...], fit: float
) -> Diagnostics:
    """Let the checks count the pairs too: two words can matter greatly, and have no weight."""
    if not pairs:
        return Diagnostics(fit=fit)
    # Half of a pair's weight is on the scale of a single feature's.
    joint, errors = np.array([(pair.weight, pair.stderr) for pair in pairs]).T / 2
    agreement = expected_agreement(np.append(weights, joint), np.append(stderr, errors))
    key_features = None
    if np.abs(joint).max() >= 2 * np.abs(weights).max():
        key_features = KeyFeatures((pairs[0].first,), 1 if joint[0] > 0 else -1)
    return Diagnostics(fit=fit, agreement=agreement, key_features=key_features)


def with_blamed_pair(estimate: Estimate, game: Game, sample: MaskSample) -> Estimate:
    """Add to the diagnostics any pair that explains why the fit is poor. It makes no call."""
    masks, fit = sample.masks, estimate.diagnostics.fit
    is_linear = estimate.detail is None and not estimate.phrases
    if not is_linear or fit is None or fit >= FITS_THRESHOLD or not 2 <= game.size < len(masks) - 1:
        return estimate
    values = game.on_scale(estimate.scale).target_values(game(masks))
    weights = sample.check_weights / sample.check_weights.sum()
    weighted_residuals = weights * _residuals(masks, values[:, None], weights)[:, 0]
    pairs = screen_pairs(masks - weights @ masks, weighted_residuals, _CANDIDATE_PAIRS)
    both = masks[:, pairs].all(axis=2)
    # Where every pair acts alike, as in a vote, the number of features kept says more than any one.
    columns = _residuals(masks, np.column_stack([both, masks.sum(axis=1) ** 2.0]), weights)
    terms = weighted_residuals[:, None] * columns
    gains = terms.sum(axis=0) ** 2 / np.maximum(weights @ columns**2, 1e-12)
    best = int(gains[:-1].argmax())
    unexplained = (1 - max(fit, 0)) * (weights @ (values - weights @ values) ** 2)
    covariance = terms[:, best].sum()
    error = np.sqrt((1 - sample.inclusion) @ (terms[:, best] - weights * covariance) ** 2)
    is_significant = abs(covariance) > pair_threshold(game.size) * error
    if not is_significant or gains[best] < max(_MIN_EXPLAINED * unexplained, 0.999 * gains[-1]):
        return estimate
    first, second = pairs[best].tolist()
    return replace(estimate, diagnostics=replace(estimate.diagnostics, blamed_pair=(first, second)))


def _residuals(masks: Masks, values: Floats, weights: Floats) -> Floats:
    return values - fit_linear(masks, values, weights, np.ones(len(masks))).held_out
