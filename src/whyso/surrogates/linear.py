"""Linear fits to yes/no features, with the sampling error of each coefficient.

The loss is squared error, or log loss blended with a little of it. Log loss attends to the edits
near a change of decision. The squared error keeps the fit finite and well conditioned where the
model is sure throughout. Either recovers an additive model exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from whyso.core.errors import BudgetError
from whyso.core.types import Floats, Masks
from whyso.surrogates.data import row_slices

_MAX_NEWTON_STEPS = 100


@dataclass(frozen=True)
class LinearFit:
    """One linear function per output."""

    intercepts: Floats  # (outputs,)
    coefficients: Floats  # (outputs, features)
    stderr: Floats  # The coefficients' standard errors.
    held_out: Floats  # Each sampled row as a fit without it predicts it: (rows, outputs).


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


@dataclass(frozen=True)
class LinkFunction:
    """A weighted sum of the logistic function and the identity, which defines a loss.

    The loss of predicting u for a value z has the slope link(u) - link(z).
    """

    logistic: float
    linear: float

    def __call__(self, values: Floats) -> Floats:
        if not self.logistic:
            return values
        return np.asarray(special.expit(values) + self.linear * values)

    def slope(self, values: Floats) -> Floats:
        """Return the derivative of the link."""
        probability = special.expit(values)
        return np.asarray(self.logistic * probability * (1 - probability) + self.linear)

    def solve(self, design: Floats, linked: Floats, weights: Floats, start: Floats) -> Floats:
        """Return the coefficients with the least loss, by Newton's method. The loss is convex."""

        def loss(at: Floats) -> float:
            curved = self.logistic * np.logaddexp(0, at) + self.linear * at**2 / 2
            return float(weights @ (curved - linked * at))

        found, fitted = start, design @ start
        reached = loss(fitted)
        for _ in range(_MAX_NEWTON_STEPS):
            curvature = self.curvature(design, fitted, weights)
            step = np.linalg.lstsq(curvature, (weights * (linked - self(fitted))) @ design)[0]
            # Near the optimum a step squares the error, so this last one leaves only rounding.
            if not self.logistic or np.abs(step).max() < 1e-6:
                return np.asarray(found + step)
            change = design @ step
            while (after := loss(fitted + change)) > reached and np.abs(step).max() > 1e-6:
                step, change = step / 2, change / 2
            found, fitted, reached = found + step, fitted + change, after
        return found

    def curvature(self, design: Floats, fitted: Floats, weights: Floats) -> Floats:
        """Return the Hessian of the loss in the coefficients."""
        scaled = design * np.sqrt(weights * self.slope(fitted))[:, None]
        return np.asarray(scaled.T @ scaled)


IDENTITY = LinkFunction(0, 1)
BLENDED = LinkFunction(1, 1e-3)


def design_matrix(masks: Masks) -> Floats:
    """Return a column of ones, and the features centred on one half."""
    design = np.ones((len(masks), masks.shape[1] + 1))
    np.subtract(masks, 0.5, out=design[:, 1:])
    return design


def fit_with_link(
    link: LinkFunction, masks: Masks, values: Floats, weights: Floats, inclusion: Floats
) -> LinearFit:
    """Fit each output under the link's loss. Its errors are those of Newton's last step."""
    plain = fit_linear(masks, values, weights, inclusion)
    if not link.logistic:
        return plain
    design, fits = design_matrix(masks), []
    for column, slopes, intercept in zip(
        values.T, plain.coefficients, plain.intercepts, strict=True
    ):
        start = np.r_[intercept + slopes.sum() / 2, slopes]
        fitted = design @ start
        if is_exact(column, fitted):
            working, slope = column, np.ones(len(column))
        else:
            fitted = design @ link.solve(design, link(column), weights, start)
            slope = link.slope(fitted)
            working = fitted + (link(column) - link(fitted)) / slope
        fits.append(fit_linear(masks, working[:, None], weights * slope, inclusion))
    return LinearFit(
        np.concatenate([fit.intercepts for fit in fits]),
        np.concatenate([fit.coefficients for fit in fits]),
        np.concatenate([fit.stderr for fit in fits]),
        np.hstack([fit.held_out for fit in fits]),
    )


def is_exact(values: Floats, fitted: Floats) -> bool:
    """Tell whether all that a fit misses is rounding."""
    return bool(np.abs(values - fitted).max() <= 1e-9 * np.abs(values).max())
