"""Measures of whether another seed would give the same top features."""

from functools import lru_cache

import numpy as np

from whyso.core.main_reasons import TOP_COUNT
from whyso.core.types import Floats, Indices

MIN_TOP_SHARE = 0.25  # A top feature has at least this share of the largest weight.
_TIE_SHARE = 0.1  # Weights this close, as a share of the largest, may swap places.
_SIMULATED_RERUNS = 400  # More give a steadier figure, and take longer.
_MAX_STANDARD_ERRORS = 6  # No simulated rerun moves a weight further.
# The stopping rule. Stricter values give closer weights, for more calls.
_STOPPING_AGREEMENT = 0.95
_STOPPING_ERROR = 0.05  # The largest error, as a share of the largest weight.


def top_features(strength: Floats, most: int = TOP_COUNT) -> Indices:
    """Return the positions of the few strongest features, strongest first."""
    order = np.argsort(-strength, kind="stable")[:most]
    is_notable = (strength[order] >= MIN_TOP_SHARE * strength.max()) & (strength[order] > 0)
    return np.asarray(order[is_notable])


def agreement(weights: Floats, reruns: Floats) -> float:
    """Return the share of the top features that `reruns` rank on top too, with the same sign."""
    top = top_features(np.abs(weights))
    if not len(top):
        return 1.0
    last_place = np.sort(np.abs(reruns), axis=1)[:, [-len(top)]]
    needed = np.maximum(last_place - _TIE_SHARE * np.abs(weights).max(), 0)
    return float(np.mean(reruns[:, top] * np.sign(weights[top]) > needed))


def expected_agreement(weights: Floats, stderr: Floats) -> float:
    """Return the `agreement` with reruns that are simulated from the standard errors."""
    # Only features that could reach the top are simulated, since a long text has many others.
    sizes, margin = np.abs(weights), _MAX_STANDARD_ERRORS * stderr
    contenders = sizes + margin >= np.sort(sizes - margin)[-TOP_COUNT:][0]
    weights, stderr = weights[contenders], stderr[contenders]
    count = _SIMULATED_RERUNS * len(weights)
    noise = _normal_draws(2 ** count.bit_length())[:count].reshape(_SIMULATED_RERUNS, -1)
    # This run and another each miss the truth by their own error.
    return agreement(weights, weights + np.sqrt(2) * stderr * noise)


@lru_cache(maxsize=8)
def _normal_draws(count: int) -> Floats:
    """Return the first draws of one fixed stream, which take longer to draw than to use."""
    return np.random.default_rng(0).standard_normal(count)


def is_stable(weights: Floats, stderr: Floats | None, max_relative_error: float) -> bool:
    """Tell whether more calls would change little: the top features are fixed, and known well."""
    if stderr is None:
        return True
    if not weights.any():
        return False  # Only a rarer edit may move the model.
    return bool(
        np.linalg.norm(stderr) <= max_relative_error * np.linalg.norm(weights)
        and stderr.max() <= _STOPPING_ERROR * np.abs(weights).max()
        and expected_agreement(weights, stderr) >= _STOPPING_AGREEMENT
    )
