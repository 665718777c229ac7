"""Integrating the shares of a function's slope from 0 to 1, where its values are known too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import roots_legendre

from whyso.core.types import Floats

FIRST_STEPS = 17  # Fewer would save calls on a smooth path, but could step over a sharp rise.
_MIN_PANEL_WIDTH = 1e-5  # Under this, a step is lost in float32.

# From points to the function's values, and to the shares of its slope: (points, shares).
Integrand: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class PathIntegral:
    """The integral of each share of a slope.

    Attributes:
        shares: The integrals.
        change: The function's change from 0 to 1, which they should add up to.
        value_range: How far the function moves on the way.
        steps: The number of points that were evaluated.
    """

    shares: Floats
    change: float
    value_range: float
    steps: int


def gauss_legendre(integrand: Integrand, steps: int, start: float, end: float) -> PathIntegral:
    """Integrate with a fixed number of nodes, given the function's values at both ends."""
    nodes, weights = roots_legendre(steps)
    values, shares = integrand((nodes + 1) / 2)
    value_range = _value_range(np.append(values, [start, end]))
    return PathIntegral(weights / 2 @ shares, end - start, value_range, steps)


def adaptive_simpson(
    integrand: Integrand, tolerance: float, max_steps: int, seconds_left: Callable[[], float]
) -> PathIntegral:
    """Integrate by Simpson's rule, halving the panels that miss the function's change most.

    The panels' errors are added by size, so that they cannot cancel by luck.
    """
    points = np.linspace(0, 1, FIRST_STEPS)
    values, shares = integrand(points)
    while True:
        widths = points[2::2] - points[:-2:2]
        panels = widths[:, None] / 6 * (shares[:-2:2] + 4 * shares[1::2] + shares[2::2])
        errors = np.abs(panels.sum(axis=1) - (values[2::2] - values[:-2:2]))
        worst = np.argsort(-errors, kind="stable")
        worst = worst[(errors[worst] >= errors.max() / 3) & (widths[worst] > _MIN_PANEL_WIDTH)]
        worst = worst[: (max_steps - len(points)) // 2]
        is_accurate = errors.sum() <= tolerance * _value_range(values)
        if is_accurate or not len(worst) or seconds_left() <= 0:
            change = float(values[-1] - values[0])
            return PathIntegral(panels.sum(axis=0), change, _value_range(values), len(points))
        new_points = (points[2 * worst, None] + widths[worst, None] * [0.25, 0.75]).ravel()
        new_values, new_shares = integrand(new_points)
        order = np.argsort(np.append(points, new_points))
        points = np.append(points, new_points)[order]
        values = np.append(values, new_values)[order]
        shares = np.concatenate([shares, new_shares])[order]


def _value_range(values: Floats) -> float:
    # Never zero: a function that stays still has only rounding to miss.
    return float(max(np.ptp(values), 1e-4 * np.abs(values).max()))
