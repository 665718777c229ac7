"""Adding to a linear estimate the pairs of features that act together."""

from dataclasses import replace

import numpy as np

from whyso.core.bodies import Pair
from whyso.core.game import Game
from whyso.core.surrogates import LinearSurrogate
from whyso.core.types import Floats, Masks
from whyso.methods.base import Estimate
from whyso.methods.lime.linear.choice import LinearEstimator
from whyso.methods.lime.linear.steered import SteeredEstimator
from whyso.methods.pairs import pair_diagnostics
from whyso.surrogates.linear import LinkFunction
from whyso.surrogates.pairwise import PairwiseFit, Population, pair_errors, select_pairs

_GOOD_FIT = 0.9  # Above this, pairs would add too little to be worth reading.
_FOLDS = 4  # More leave each fold more edits to learn from, and each is one more search.
_MIN_EDITS_PER_FEATURE = 5  # With fewer, a fold can hardly fix the single weights.
_MAX_ERROR_LEFT = 0.95  # Of the linear fit's on held-out edits. Pairs that leave more are dropped.


def with_pairs(
    estimate: Estimate, game: Game, estimator: LinearEstimator, link: LinkFunction
) -> Estimate:
    """Return the estimate with pairs, if they predict held-out edits better. It makes no call.

    The weights stay as they are: they are also the best linear summary of the fit with pairs.
    """
    sample, fit = estimator.sample, estimate.diagnostics.fit
    has_enough = sample.is_complete or len(sample.masks) >= _MIN_EDITS_PER_FEATURE * game.size
    if fit is None or fit >= _GOOD_FIT or game.noise or not has_enough:
        return estimate
    assert estimate.intercepts is not None
    linked = link(game.on_scale(estimate.scale).target_values(game(sample.masks)))
    weights, stderr = estimate.row(game.target)
    intercept = estimate.intercepts[estimate.targets.index(game.target)]
    start = np.r_[intercept + weights.sum() / 2, weights]

    def population(rows: Masks) -> Population:
        if isinstance(estimator, SteeredEstimator):
            return estimator.population(rows, link)
        part = sample.where(rows)
        return Population(part.masks, linked[rows], part.weights, 1 - part.inclusion, True)

    whole = population(np.ones(len(linked), dtype=bool))
    linear, found = select_pairs(whole, link, start)
    if not len(found.pairs):
        return estimate
    predicted = np.array([each.predict(sample.masks) for each in (linear, found)])
    for fold in range(0 if sample.is_complete else _FOLDS):
        # The pairs are chosen anew, so that no edit tests a choice that it had a part in.
        rows = np.arange(len(linked)) % _FOLDS == fold
        fits = select_pairs(population(~rows), link, start)
        predicted[:, rows] = [each.predict(sample.masks[rows]) for each in fits]
    before, after = (linked - link(predicted)) ** 2 @ sample.check_weights
    if after >= _MAX_ERROR_LEFT * before:
        return estimate
    pairs = _ranked_pairs(found, pair_errors(whole, link, found))
    assert stderr is not None
    return replace(
        estimate,
        detail=pairs,
        single_terms=_single_terms(found, game.size),
        diagnostics=pair_diagnostics(weights, stderr, pairs, 1 - (1 - fit) * float(after / before)),
    )


def _ranked_pairs(fit: PairwiseFit, errors: Floats) -> tuple[Pair, ...]:
    columns = zip(fit.pairs.tolist(), fit.pair_weights.tolist(), errors.tolist(), strict=True)
    pairs = [Pair(first, second, weight, error) for (first, second), weight, error in columns]
    return tuple(sorted(pairs, key=lambda pair: -abs(pair.weight)))


def _single_terms(fit: PairwiseFit, features: int) -> LinearSurrogate:
    """Return what the fit gives the empty mask, and what each feature adds to that."""
    empty, *alone = fit.predict(np.eye(features + 1, features, -1, dtype=bool)).tolist()
    return LinearSurrogate(empty, tuple(value - empty for value in alone))
