"""Fitting a linear model together with the products of a few pairs of features."""

from math import comb
from typing import NamedTuple

import numpy as np
from scipy import special

from whyso.core.types import Floats, Indices, Masks
from whyso.surrogates.linear import LinkFunction, design_matrix

MAX_PAIRS = 12  # More fit a little better, and are too many to read.
_PAIRS_PER_STEP = 2  # More take fewer fits, but then two pairs may stand for one effect.
_MIN_GAIN = 0.004  # The share of all variation that a pair must explain.
_MIN_SHARE = 0.02  # Of the largest coefficient. A weaker pair was picked in place of another.
_FALSE_ALARM_RATE = 0.05  # The share of runs that may report a pair which is only chance.
_NEWTON_STEPS = 3  # Per step of the search. Each fit begins where the last one ended.
_MAX_MOVE = 4.0  # In log-odds. A longer Newton step may overshoot.


class Population(NamedTuple):
    """Weighted masks that stand for a neighbourhood, and their values after the link.

    `variances` is the variance that each value brings to a weighted sum. Where `is_observed`, the
    values are real, and `variances` is instead the factor on a row's squared residual.
    """

    masks: Masks
    linked: Floats
    weights: Floats
    variances: Floats
    is_observed: bool


class PairwiseFit(NamedTuple):
    """The pairs, as rows of two features, and a coefficient for each column of `_design`."""

    pairs: Indices
    coefficients: Floats

    def predict(self, masks: Masks) -> Floats:
        """Return the value of each mask, before the link."""
        return np.asarray(_design(masks, self.pairs) @ self.coefficients)

    @property
    def pair_weights(self) -> Floats:
        """What the two features of each pair add together, beyond what each adds alone."""
        return self.coefficients[len(self.coefficients) - len(self.pairs) :]


def pair_threshold(features: int) -> float:
    """Return how many standard errors a pair needs to count, with Bonferroni's correction."""
    return float(-special.ndtri(_FALSE_ALARM_RATE / 2 / max(comb(features, 2), 1)))


def select_pairs(
    population: Population, link: LinkFunction, start: Floats
) -> tuple[PairwiseFit, PairwiseFit]:
    """Return the linear fit, and the fit with the pairs that forward selection adds to it.

    `start` is a guess at the coefficients of the linear fit.
    """
    fit = linear = _refit(population, link, PairwiseFit(np.empty((0, 2), np.intp), start))
    while len(fit.pairs) < MAX_PAIRS and len(added := _best_pairs(population, link, fit)):
        coefficients = np.append(fit.coefficients, np.zeros(len(added)))
        fit = _refit(population, link, PairwiseFit(np.vstack([fit.pairs, added]), coefficients))
    is_kept = np.abs(fit.coefficients) > _MIN_SHARE * np.abs(fit.coefficients[1:]).max()
    is_kept[: len(start)] = True
    pruned = PairwiseFit(fit.pairs[is_kept[len(start) :]], fit.coefficients[is_kept])
    return linear, _refit(population, link, pruned)


def pair_errors(population: Population, link: LinkFunction, fit: PairwiseFit) -> Floats:
    """Return the standard errors of the pairs' weights, by the sandwich estimator."""
    design, weights = _design(population.masks, fit.pairs), population.weights
    fitted, variances = design @ fit.coefficients, population.variances
    if population.is_observed:
        variances = variances * (population.linked - link(fitted)) ** 2
    influence = design @ np.linalg.pinv(link.curvature(design, fitted, weights))
    return np.asarray(np.sqrt(weights**2 * variances @ influence[:, -len(fit.pairs) :] ** 2))


def _design(masks: Masks, pairs: Indices) -> Floats:
    """Return the columns of `design_matrix`, and then the product of each pair of them."""
    linear = design_matrix(masks)
    return np.hstack([linear, linear[:, 1 + pairs[:, 0]] * linear[:, 1 + pairs[:, 1]]])


def _refit(population: Population, link: LinkFunction, fit: PairwiseFit) -> PairwiseFit:
    design, weights = _design(population.masks, fit.pairs), population.weights
    found = fit.coefficients
    for _ in range(_NEWTON_STEPS if link.logistic else 1):
        fitted = design @ found
        slopes = (weights * (population.linked - link(fitted))) @ design
        step = np.linalg.lstsq(link.curvature(design, fitted, weights), slopes)[0]
        found = found + step / max(1, link.logistic * np.abs(step).max() / _MAX_MOVE)
    return PairwiseFit(fit.pairs, found)


def _best_pairs(population: Population, link: LinkFunction, fit: PairwiseFit) -> Indices:
    """Return the few new pairs that would lower the loss most, if they would lower it enough."""
    masks, linked = population.masks, population.linked
    weights, fitted = population.weights / population.weights.sum(), fit.predict(masks)
    residuals, curvature = weights * (linked - link(fitted)), weights * link.slope(fitted)
    centred = masks - curvature @ masks / curvature.sum()
    squares = centred**2

    def sums(columns: Floats, factors: Floats) -> Floats:
        return np.asarray(columns.T @ (columns * factors[:, None]))

    slopes, curvatures = sums(centred, residuals), sums(squares, curvature) + 1e-12
    decreases = np.triu(slopes**2 / curvatures, 1)
    # The fall in squared error after the link, if each pair took one Newton step.
    gains = decreases * sums(squares, curvature * link.slope(fitted)) / curvatures
    decreases[gains <= _MIN_GAIN * (weights @ (linked - weights @ linked) ** 2)] = 0
    if population.is_observed:
        noise = sums(squares, population.variances * residuals**2)
        decreases[slopes**2 <= pair_threshold(masks.shape[1]) ** 2 * noise] = 0
    decreases[tuple(fit.pairs.T)] = 0
    best = np.argsort(-decreases.ravel(), kind="stable")[:_PAIRS_PER_STEP]
    best = best[decreases.ravel()[best] > 0]
    return np.column_stack(np.divmod(best, masks.shape[1]))
