"""A linear fit in log-odds under log loss, blended with a little of the squared error.

Log loss attends to the edits near a change of decision. The squared error keeps the fit finite and
well conditioned where the model is sure throughout. An additive model is recovered exactly.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from whyso.core.types import Floats, Masks
from whyso.surrogates.linear import LinearFit, fit_linear

_MAX_NEWTON_STEPS = 100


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
