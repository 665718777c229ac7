"""Regression on more features than there are edits, by shrinking the weights towards hints.

A weight is a common level, plus a multiple of each hint, plus a deviation of its own. Deviations
are shrunk towards 0, except for the few features that screening finds to be outliers.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from whyso.core.types import Floats, Masks
from whyso.surrogates.linear import is_exact, zero_small

# A beta prior, on a grid, for the deviations' share of the variation that the hints leave over.
_DEVIATION_SHARES = np.linspace(0.05, 0.95, 19)
_DEVIATION_PRIOR = _DEVIATION_SHARES * (1 - _DEVIATION_SHARES) ** 4
_HINTED_SHARE = 0.18  # Of all variation: what the first hint is expected to explain.
_HINT_PRIOR_SPREADS = (0.5, 0.15)  # Of each hint's factor. Wider follows the few edits more.
_OUTLIER_SHARE = 0.3  # Of the variation that is left over: what an outlier would explain.
_MIN_DEVIATION_FACTOR = 0.3  # Less guards better against wild answers, and learns less from edits.
_SCREENING_LOOKAHEAD = 8  # The features tried for an exact fit, even if one is not significant.


@dataclass(frozen=True, kw_only=True)
class ShrinkageFit:
    """The fit of one label."""

    intercept: float  # The value with no feature kept.
    weights: Floats
    stderr: Floats  # How far each weight may be from the exact one.
    sampling_error: Floats  # The part of that which another sample would change.
    hint_factors: Floats  # The multiple of each hint that the weights hold.
    held_out: Floats  # Each mask's value, as a fit without it predicts it.


class ShrinkageRegression:
    """A mixed model on some masks. `variances` is each deviation's prior, up to a factor."""

    def __init__(self, masks: Masks, variances: Floats) -> None:
        self._kept_share = masks.mean(axis=1)
        self._centred, self._variances = masks - self._kept_share[:, None], variances
        self._outlier_odds = variances**2 / (variances @ variances)
        # The deviations' covariance between masks, decomposed by way of the smaller Gram matrix.
        scaled = self._centred * np.sqrt(variances)
        is_wide = len(scaled) <= len(variances)
        eigenvalues, vectors = np.linalg.eigh(scaled @ scaled.T if is_wide else scaled.T @ scaled)
        nonzero = eigenvalues > 1e-10 * eigenvalues.max()
        self._eigenvalues, vectors = eigenvalues[nonzero], vectors[:, nonzero]
        self._eigenvectors = vectors if is_wide else scaled @ vectors / np.sqrt(self._eigenvalues)

    def fit(self, values: Floats, hints: Floats) -> ShrinkageFit:
        """Fit one label. `hints` is (features, at most 2); the first should point the right way."""
        unit, units = float(np.ptp(values)) or 1.0, np.ptp(hints, axis=0)
        units = np.where(units > 1e-9 * np.abs(hints).max(axis=0, initial=0), units, np.inf)
        standard_hints = (hints - hints.mean(axis=0)) / units
        found = self._fit_standardised((values - values.mean()) / unit, standard_hints)
        return ShrinkageFit(
            intercept=values.mean() + unit * found.intercept,
            weights=unit * found.weights,
            stderr=unit * found.stderr,
            sampling_error=unit * found.sampling_error,
            hint_factors=unit * found.hint_factors / units,
            held_out=values.mean() + unit * found.held_out,
        )

    def _fit_standardised(self, values: Floats, hints: Floats) -> ShrinkageFit:
        count, size = self._centred.shape
        hinted, hint_columns = self._centred @ hints, slice(2, 2 + hints.shape[1])
        base = np.column_stack([np.ones(count), self._kept_share, hinted])
        outliers, residuals = self._screen(base, values)
        fixed = np.column_stack([base, self._centred[:, outliers]])
        # What each fixed effect adds to each weight.
        of_outliers = (np.arange(size)[:, None] == outliers) - 1 / size
        effects = np.column_stack([np.zeros(size), np.full(size, 1 / size), hints, of_outliers])
        if is_exact(values, values - residuals):
            found = np.linalg.lstsq(fixed, values)[0]
            weights, zeros = effects @ found, np.zeros(size)
            return ShrinkageFit(
                intercept=found[0],
                weights=zero_small(weights, 1e-9 * np.abs(weights).max()),
                stderr=zeros,
                sampling_error=zeros,
                hint_factors=np.zeros(hints.shape[1]),
                held_out=values,
            )

        full_ratio = self._variance_ratio(fixed, values)
        unexplained = residuals @ residuals / (count - fixed.shape[1])
        noise = unexplained / (1 + full_ratio * self._eigenvalues.sum() / count)
        # Among few edits a wild answer misleads, so deviations are shrunk further than is best for
        # normal noise. The errors still allow for their full size.
        ratio = full_ratio * np.clip(count / size, _MIN_DEVIATION_FACTOR, 1)
        vectors = self._eigenvectors
        precision = np.eye(count) - (vectors * self._shrinkage(ratio)) @ vectors.T

        # Generalised least squares, in which the prior on each hint's factor is one more row.
        variation = _project_out(base[:, :2], values).var()
        expected = np.sqrt(_HINTED_SHARE * variation / (hinted.var(axis=0) + 1e-12))
        spreads = expected * _HINT_PRIOR_SPREADS[: len(expected)]
        prior_rows = np.zeros((hints.shape[1], fixed.shape[1]))
        prior_rows[:, hint_columns] = np.diag(np.sqrt(noise) / spreads)
        prior_values = np.sqrt(noise) / _HINT_PRIOR_SPREADS[0] * (np.arange(len(expected)) == 0)
        weighted = precision @ fixed
        inverse = np.linalg.pinv(fixed.T @ weighted + prior_rows.T @ prior_rows, hermitian=True)
        found = inverse @ (weighted.T @ values + prior_rows.T @ prior_values)
        duals = precision @ values - weighted @ found
        to_deviations = ratio * self._variances[:, None] * self._centred.T
        deviations = to_deviations @ duals

        # The errors come from the sample, and from the bias of shrinking and of the priors.
        via_fixed = (effects - to_deviations @ weighted) @ inverse
        influence = via_fixed @ weighted.T + to_deviations @ precision  # (features, masks)
        freedom = precision.diagonal() - np.einsum("ij,ij->i", weighted @ inverse, weighted)
        variance = influence**2 @ (duals**2 / freedom) + self._outlier_variance(fixed, residuals)
        recovered = np.einsum("ij,ji->i", influence, self._centred)
        lost = (
            self._variances * (1 - 2 * recovered) + (influence @ vectors) ** 2 @ self._eigenvalues
        )
        of_priors = ((via_fixed @ prior_rows.T) ** 2).sum(axis=1)
        squared_bias = noise * (full_ratio * np.maximum(lost, 0) + of_priors)
        return ShrinkageFit(
            intercept=found[0],
            weights=effects @ found + deviations - deviations.mean(),
            stderr=np.sqrt(variance + squared_bias),
            sampling_error=np.sqrt(variance),
            hint_factors=found[hint_columns],
            held_out=values - duals / freedom,
        )

    def _screen(self, base: Floats, values: Floats) -> tuple[list[int], Floats]:
        """Select outliers one by one, and return them with the residuals that they leave.

        They count if together they fit exactly, or else for as long as each is significant.
        """
        residuals, columns = _project_out(base, values), _project_out(base, self._centred)
        selected: list[int] = []
        significant = None
        while not is_exact(values, values - residuals):
            norms = _squared_norms(columns)
            best = int(((residuals @ columns) ** 2 / norms).argmax())
            # Judged by its own terms, since a few wild answers always go with some feature.
            terms = residuals * columns[:, best]
            threshold = 2 - 2 * np.log(self._outlier_odds[best])
            if not significant and terms.sum() ** 2 <= threshold * (terms @ terms):
                significant = [*selected], residuals
            is_full = len(selected) >= min(len(values) // 5, 100)
            if is_full or (significant and len(selected) >= _SCREENING_LOOKAHEAD):
                return significant or (selected, residuals)
            selected.append(best)
            axis = columns[:, best] / np.sqrt(norms[best])
            residuals = residuals - axis * (axis @ residuals)
            columns = columns - np.outer(axis, axis @ columns)
        return selected, residuals

    def _outlier_variance(self, fixed: Floats, residuals: Floats) -> Floats:
        """Return the variance from the chance that screening overlooked an outlier."""
        columns = _project_out(fixed, self._centred)
        norms = _squared_norms(columns)
        effects, gain = residuals @ columns / norms, _OUTLIER_SHARE * len(residuals)
        # From each feature's own terms, so that a few wild answers do not pass for its effect.
        terms = columns * (residuals[:, None] - columns * effects)
        noise = np.einsum("ij,ij->j", terms, terms) / norms**2 + 1e-18
        log_bayes_factor = (effects**2 / noise * gain / (1 + gain) - np.log1p(gain)) / 2
        probability = special.expit(np.log(2 * self._outlier_odds) + log_bayes_factor)
        return np.asarray(probability * (effects**2 + noise))

    def _variance_ratio(self, fixed: Floats, values: Floats) -> float:
        """Return the deviations' variance over the noise's: its posterior mean, under REML."""
        both = np.column_stack([fixed, values])
        gram, rotated = both.T @ both, self._eigenvectors.T @ both
        ratios = _DEVIATION_SHARES / (1 - _DEVIATION_SHARES) * len(values) / self._eigenvalues.sum()
        log_posterior = np.log(_DEVIATION_PRIOR)
        for at, ratio in enumerate(ratios):
            whitened = gram - (rotated.T * self._shrinkage(ratio)) @ rotated
            own, cross = whitened[:-1, :-1] + 1e-9 * np.eye(fixed.shape[1]), whitened[:-1, -1]
            misfit = max(whitened[-1, -1] - cross @ np.linalg.solve(own, cross), 1e-300)
            log_volume = np.log1p(ratio * self._eigenvalues).sum() + np.linalg.slogdet(own)[1]
            log_posterior[at] -= ((len(values) - len(cross)) * np.log(misfit) + log_volume) / 2
        return float(np.exp(special.softmax(log_posterior) @ np.log(ratios)))

    def _shrinkage(self, ratio: float) -> Floats:
        return np.asarray(1 - 1 / (1 + ratio * self._eigenvalues))


def _project_out(base: Floats, values: Floats) -> Floats:
    return np.asarray(values - base @ (np.linalg.pinv(base, rcond=1e-10) @ values))


def _squared_norms(columns: Floats) -> Floats:
    """Return each column's, or infinity where nothing is left of it, so that it has no effect."""
    norms = np.einsum("ij,ij->j", columns, columns)
    return np.where(norms > 1e-9, norms, np.inf)
