"""Weighted least squares on yes/no features, with the sampling error of each coefficient."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from whyso.core.errors import BudgetError
from whyso.core.types import Floats, Masks

_CELLS = 2_000_000  # Rows are turned into floats this many cells at a time.


@dataclass(frozen=True)
class LinearFit:
    """One linear function per output."""

    intercepts: Floats  # (outputs,)
    coefficients: Floats  # (outputs, features)
    stderr: Floats  # (outputs, features)
    held_out: Floats  # (rows, outputs): each sampled row, as a fit without it predicts it


def fit_linear(
    rows: Masks | Floats, values: Floats, weights: Floats, chance: Floats, *, odd: bool = False
) -> LinearFit:
    """Fit with an intercept and no penalty. An `odd` function is 0 where every feature is ½.

    `chance` is the probability with which each row was drawn from its population. The errors
    come from the sandwich estimator, and a row that was certain to be drawn adds nothing to
    them, so they are zero when the whole population is there.
    """
    weights = weights / weights.sum()
    root = np.sqrt(weights)
    middle = weights @ values * (not odd)
    scaled = root[:, None] * (values - middle)
    size = rows.shape[1] + 1

    gram, moments = np.zeros((size, size)), np.zeros((size, values.shape[1]))
    gram[0, 0] = odd
    for part, design in _designs(rows, root, odd):
        gram += design.T @ design
        moments += design.T @ scaled[part]
    inverse = _inverse(gram)
    solution = inverse @ moments

    variance = np.zeros_like(solution)
    held_out, spread = np.empty_like(values), np.empty_like(values)
    for part, design in _designs(rows, root, odd):
        influence = design @ inverse
        leverage = np.einsum("ij,ij->i", influence, design)
        free = np.maximum(1 - leverage, 1e-6)[:, None]
        residual = scaled[part] - design @ solution
        # A residual is shrunk by its row's own pull on the fit; dividing by `free` undoes that.
        spread[part] = (1 - chance[part, None]) * residual**2 / free**1.5
        variance += np.square(influence, out=influence).T @ spread[part]
        unseen = np.where(chance[part, None] < 1, residual / free, residual)
        held_out[part] = values[part] - unseen / root[part, None]

    variance *= _widening(spread[chance < 1]) ** 2

    # Rounding leaves dust where the answer is exactly zero.
    dust = 1e-11 * np.abs(values - middle).max(axis=0) + 1e-14 * np.abs(middle)
    coefficients = np.where(np.abs(solution[1:]) > dust, solution[1:], 0.0)
    stderr = np.where(variance[1:] > dust**2, np.sqrt(variance[1:]), 0.0)
    intercepts = middle + solution[0] - 0.5 * solution[1:].sum(axis=0)
    return LinearFit(intercepts, coefficients.T, stderr.T, held_out)


def _widening(spread: Floats) -> Floats:
    """Student's t over the normal quantile, per output, at Satterthwaite's degrees of freedom.

    Where a few rare edits carry all of the residual, the variance is itself barely known.
    """
    if len(spread) < 2:
        return np.ones(spread.shape[1])
    shares = spread / np.maximum(spread.sum(axis=0), np.finfo(float).tiny)
    freedom = 2 / np.maximum(len(shares) * shares.var(axis=0), 1e-9)
    return np.asarray(special.stdtrit(freedom, 0.975) / special.ndtri(0.975))


def _designs(rows: Masks | Floats, root: Floats, odd: bool) -> Iterator[tuple[slice, Floats]]:
    """The weighted design matrix, in parts. Centring on one half keeps it well conditioned."""
    step = max(1, _CELLS // (rows.shape[1] + 1))
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        design = np.full((len(root[part]), rows.shape[1] + 1), float(not odd))
        np.subtract(rows[part], 0.5, out=design[:, 1:])
        design *= root[part, None]
        yield part, design


def _inverse(gram: Floats) -> Floats:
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
