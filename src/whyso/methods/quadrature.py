"""Integrating the shares of a slope from 0 to 1, where the function itself is known too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import roots_legendre

from whyso.core.types import Floats

FIRST_STEPS = 17
_NARROWEST = 1e-5  # Under this, a step is lost in float32.

# From points to the function's values, and to the shares of its slope: (points, shares).
Along: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Integral:
    shares: Floats
    change: float  # From 0 to 1, which the shares should add up to.
    reach: float  # How far the function moves on the way.
    steps: int


def gauss_legendre(along: Along, steps: int, start: float, end: float) -> Integral:
    """With a fixed number of nodes, given the function's values at both ends."""
    nodes, weights = roots_legendre(steps)
    values, shares = along((nodes + 1) / 2)
    return Integral(
        weights / 2 @ shares, end - start, _reach(np.append(values, [start, end])), steps
    )


def adaptive(
    along: Along, tolerance: float, most: int, seconds_left: Callable[[], float]
) -> Integral:
    """Simpson's rule, halving the panels whose integral misses the function's own change most.

    The misses are added by size, so that they cannot cancel by luck.
    """
    points = np.linspace(0, 1, FIRST_STEPS)
    values, shares = along(points)
    while True:
        widths = points[2::2] - points[:-2:2]
        panels = widths[:, None] / 6 * (shares[:-2:2] + 4 * shares[1::2] + shares[2::2])
        misses = np.abs(panels.sum(axis=1) - (values[2::2] - values[:-2:2]))
        worst = np.argsort(-misses, kind="stable")
        worst = worst[(misses[worst] >= misses.max() / 3) & (widths[worst] > _NARROWEST)]
        worst = worst[: (most - len(points)) // 2]
        done = misses.sum() <= tolerance * _reach(values)
        if done or not len(worst) or seconds_left() <= 0:
            change = float(values[-1] - values[0])
            return Integral(panels.sum(axis=0), change, _reach(values), len(points))
        fresh = (points[2 * worst, None] + widths[worst, None] * [0.25, 0.75]).ravel()
        order = np.argsort(np.append(points, fresh))
        points, values, shares = (
            np.concatenate(pair)[order]
            for pair in zip((points, values, shares), (fresh, *along(fresh)), strict=True)
        )


def _reach(values: Floats) -> float:
    # Never zero: a function that stays still has only rounding to miss.
    return float(max(np.ptp(values), 1e-4 * np.abs(values).max()))
