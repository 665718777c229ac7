"""The weight of every sentence for a claim, from calls that keep about half of them.

There are fewer calls than sentences, so the fit is Bayesian, with a heavy-tailed prior. The search
and the shared words only set how wide each weight's prior is. The calls decide.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyso.citations.overlap import WordOverlap, stems_of
from whyso.citations.search import Suspects
from whyso.core.types import Floats, Masks

# Prior standard deviations, as shares of a claim's gain.
_ANY_SENTENCE, _NEIGHBOUR, _SHARED_WORDS, _SUSPECT, _TREND, _NOISE = (
    0.02,
    0.04,
    0.15,
    0.35,
    0.05,
    0.12,
)
_USUAL_SIZE = 30  # Among more sentences, each is expected to matter less.
_STEPS = 25
_FOLDS = 8
_DESIGNS = 12


class SentenceWeights(NamedTuple):
    """Each sentence's weight and standard error, as shares of the claim's gain."""

    values: Floats
    stderr: Floats


class WeightModel:
    """The linear model of one claim: a term for each sentence, and some that they share.

    The shared terms are trends in length and in shared words, and "any of the repeats is kept",
    whose weight is divided among those. Half of the sentences seldom lack all of many repeats, so
    that term starts from what they gave alone.
    """

    def __init__(self, claim: str, suspects: Suspects, overlap: WordOverlap) -> None:
        self.repeats, size = suspects.repeats, len(overlap.texts)
        self._repeated_share = suspects.repeated_share
        stems = stems_of(claim)
        own, asked = overlap.scores(stems - overlap.asked or stems), overlap.scores(overlap.asked)
        lengths = np.array([*map(len, overlap.texts)]) / np.mean([*map(len, overlap.texts)])
        is_near = np.isin(overlap.source_of, overlap.source_of[suspects.priors == 1])
        is_near &= is_near.sum() < _USUAL_SIZE
        dilution = min(1, _USUAL_SIZE / size)
        self.variances = (
            _ANY_SENTENCE**2 * dilution * lengths
            + _NEIGHBOUR**2 * is_near
            + _SHARED_WORDS**2 * (own**2 + asked**2)
            + _SUSPECT**2 * suspects.priors**2
        )
        trends = np.column_stack([own, asked * (1 - own), lengths * dilution / 5])
        self._trends = trends * (suspects.priors < 1)[:, None]

    def fit(self, masks: Masks, values: Floats) -> SentenceWeights:
        """Estimate the weights from a sample."""
        terms = self._terms(masks)
        mean, variances, inverse = self._posterior(terms, values)
        size, shared = masks.shape[1], self._shared()
        centred = (terms - terms.mean(axis=0)) * variances
        reach = centred[:, :size] + centred[:, size:] @ shared.T
        prior = variances[:size] + shared**2 @ variances[size:]
        stderr = np.sqrt(np.maximum(prior - np.sum(reach * (inverse @ reach), axis=0), 0))
        return SentenceWeights(mean[:size] + shared @ mean[size:], stderr)

    def held_out_fit(self, masks: Masks, values: Floats) -> float:
        """Return R² on masks that were left out of the fit."""
        terms, errors = self._terms(masks), np.zeros(len(values))
        folds = np.arange(len(values)) % _FOLDS
        for held in (folds == fold for fold in np.unique(folds)):
            mean = self._posterior(terms[~held], values[~held])[0]
            predicted = values[~held].mean() + (terms[held] - terms[~held].mean(axis=0)) @ mean
            errors[held] = values[held] - predicted
        if len(self.repeats) > 2:  # The sample may never lack them all, as the empty prompt does.
            mean = self._posterior(terms, values)[0]
            errors = np.append(errors, terms.mean(axis=0) @ mean - values.mean())
            values = np.append(values, 0)
        return _explained(errors, values)

    def solve(self, masks: Masks, values: Floats) -> tuple[SentenceWeights, float]:
        """Return the exact weights and their R², from all subsets."""
        size = masks.shape[1]
        terms = np.column_stack([masks, self._any_repeat(masks)]).astype(float)
        terms -= terms.mean(axis=0)
        mean = np.linalg.lstsq(terms, values - values.mean())[0]
        weights = mean[:size] + self._shared()[:, -1] * mean[size]
        fit = _explained(values - values.mean() - terms @ mean, values)
        return SentenceWeights(weights, np.zeros(size)), fit

    def _posterior(self, terms: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
        offset = self._repeated_share * terms[:, -1]
        mean, variances, inverse = _posterior(terms, values - offset, self._variances())
        mean[-1] += self._repeated_share
        return mean, variances, inverse

    def _terms(self, masks: Masks) -> Floats:
        return np.column_stack([masks, masks @ self._trends, self._any_repeat(masks)])

    def _any_repeat(self, masks: Masks) -> Masks:
        return np.asarray(masks[:, self.repeats].any(axis=1))

    def _variances(self) -> Floats:
        own = self.variances.copy()
        own[self.repeats] /= 2 * len(self.repeats) ** 2
        return np.concatenate([own, [_TREND**2] * self._trends.shape[1], [_SHARED_WORDS**2]])

    def _shared(self) -> Floats:
        """Return what each shared term adds to each sentence's weight: (sentences, terms)."""
        parts = np.zeros(len(self.variances))
        parts[self.repeats] = 1 / max(1, len(self.repeats))
        return np.column_stack([self._trends, parts])


def draw_masks(count: int, models: Sequence[WeightModel], rng: np.random.Generator) -> Masks:
    """Draw masks in half of which each sentence is kept.

    Of several such designs it takes the one that best tells the likeliest sentences apart.
    """
    spread = np.sqrt(sum(model.variances for model in models))
    leading = np.argsort(-spread)[: 2 * count]

    def confounding(masks: Masks) -> float:
        signs = (masks[:, leading] - 0.5) * spread[leading]
        return float(np.sum(np.triu(signs.T @ signs, 1) ** 2))

    column = np.resize([True, False], count + 1)[:, None].repeat(len(spread), axis=1)
    designs = (rng.permuted(column[: count + count % 2], axis=0)[:count] for _ in range(_DESIGNS))
    return np.asarray(min(designs, key=confounding))


def _posterior(terms: Floats, values: Floats, scales: Floats) -> tuple[Floats, Floats, Floats]:
    """Fit under Cauchy priors by expectation and maximisation.

    Return the mean, each term's fitted prior variance, and the inverse of the values' covariance.
    """
    terms, values = terms - terms.mean(axis=0), values - values.mean()
    variances, noise, count = scales, _NOISE**2, len(values)
    for step in range(_STEPS):
        inverse = np.linalg.inv((terms * variances) @ terms.T + noise * np.eye(count))
        mean = variances * (terms.T @ (inverse @ values))
        if step == _STEPS - 1:
            break
        determined = variances * np.sum(terms * (inverse @ terms), axis=0)
        variances = (mean**2 + variances * (1 - determined) + scales) / 2
        squares = np.sum((values - terms @ mean) ** 2)
        noise = (squares + _NOISE**2) / max(1, count - determined.sum())
    return mean, variances, inverse


def _explained(errors: Floats, values: Floats) -> float:
    return float(1 - np.mean(errors**2) / values.var()) if values.var() else 0.0
