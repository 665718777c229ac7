"""Weighted least squares on yes/no features, with the sampling error of each coefficient."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from whyso.core.errors import BudgetError
from whyso.core.types import Floats, Masks
from whyso.surrogates.data import row_slices


@dataclass(frozen=True)
class LinearFit:
    """One linear function per output.

    Attributes:
        intercepts: (outputs,).
        coefficients: (outputs, features).
        stderr: The coefficients' standard errors.
        held_out: Each sampled row as a fit without it predicts it: (rows, outputs).
    """

    intercepts: Floats
    coefficients: Floats
    stderr: Floats
    held_out: Floats


def fit_linear(
    rows: Masks | Floats, values: Floats, weights: Floats, inclusion: Floats, *, odd: bool = False
) -> LinearFit:
    """Fit with an intercept and no penalty. An `odd` function is 0 where every feature is ½.

    `inclusion` is the probability with which each row was drawn from its population. The errors
    come from the sandwich estimator, and a row that was certain to be drawn adds nothing to
    them, so they are zero when the whole population is there.
    """
    weights = weights / weights.sum()
    root = np.sqrt(weights)
    mean = np.zeros(values.shape[1]) if odd else weights @ values
    scaled = root[:, None] * (values - mean)
    size = rows.shape[1] + 1

    gram, moments = np.zeros((size, size)), np.zeros((size, values.shape[1]))
    gram[0, 0] = odd
    for part, design in _designs(rows, root, odd):
        gram += design.T @ design
        moments += design.T @ scaled[part]
    inverse = _invert_gram(gram)
    solution = inverse @ moments

    variance = np.zeros_like(solution)
    held_out, noise = np.empty_like(values), np.empty_like(values)
    for part, design in _designs(rows, root, odd):
        influence = design @ inverse
        leverage = np.einsum("ij,ij->i", influence, design)
        freedom = np.maximum(1 - leverage, 1e-6)[:, None]
        residual = scaled[part] - design @ solution
        # A residual is shrunk by its row's leverage; dividing by `freedom` undoes that.
        noise[part] = (1 - inclusion[part, None]) * residual**2 / freedom**1.5
        variance += np.square(influence, out=influence).T @ noise[part]
        held_out_residual = np.where(inclusion[part, None] < 1, residual / freedom, residual)
        held_out[part] = values[part] - held_out_residual / root[part, None]

    variance *= _small_sample_factor(noise[inclusion < 1]) ** 2

    # Rounding leaves a trace where the answer is exactly zero.
    tolerance = 1e-11 * np.abs(values - mean).max(axis=0) + 1e-14 * np.abs(mean)
    coefficients = zero_small(solution[1:], tolerance)
    stderr = np.where(variance[1:] > tolerance**2, np.sqrt(variance[1:]), 0.0)
    intercepts = mean + solution[0] - 0.5 * solution[1:].sum(axis=0)
    return LinearFit(intercepts, coefficients.T, stderr.T, held_out)


def zero_small(values: Floats, tolerance: Floats | float) -> Floats:
    """Return the values with zero in place of those that are within the tolerance of it."""
    return np.where(np.abs(values) > tolerance, values, 0.0)


def _small_sample_factor(noise: Floats) -> Floats:
    """Return Student's t over the normal quantile, at Satterthwaite's degrees of freedom.

    Where a few rare edits carry all of the residual, the variance is itself barely known.
    """
    if len(noise) < 2:
        return np.ones(noise.shape[1])
    shares = noise / np.maximum(noise.sum(axis=0), np.finfo(float).tiny)
    freedom = 2 / np.maximum(len(shares) * shares.var(axis=0), 1e-9)
    return np.asarray(special.stdtrit(freedom, 0.975) / special.ndtri(0.975))


def _designs(rows: Masks | Floats, root: Floats, odd: bool) -> Iterator[tuple[slice, Floats]]:
    """Yield the weighted design in parts. Centring on one half keeps it well conditioned."""
    for part in row_slices(len(rows), rows.shape[1] + 1):
        design = np.full((len(root[part]), rows.shape[1] + 1), float(not odd))
        np.subtract(rows[part], 0.5, out=design[:, 1:])
        design *= root[part, None]
        yield part, design


def _invert_gram(gram: Floats) -> Floats:
    # Not scipy's solvers: they bring a second pool of threads, which fights with numpy's.
    try:
        pivots = np.linalg.cholesky(gram).diagonal()
        if pivots.min() > 1e-6 * pivots.max():
            return np.asarray(np.linalg.inv(gram), dtype=np.float64)
    except np.linalg.LinAlgError:
        pass
    raise BudgetError(
        "The edits that were run, as they are weighted, cannot tell some features apart. "
        "Raise the budget, or widen the kernel."
    )
