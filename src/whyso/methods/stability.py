"""Would another seed give the same top features?"""

import numpy as np

from whyso.core.types import Floats, Indices
from whyso.methods.base import Estimate

TOP = 5
_MATERIAL = 0.25  # A top feature has at least this share of the largest weight.
_TIE = 0.1  # Weights this close, as a share of the largest, may swap places.
_RERUNS = 400
_REACH = 6  # Standard errors.
_SETTLED_AGREEMENT = 0.95
_SETTLED_ERROR = 0.05


def top_features(strength: Floats, most: int = TOP) -> Indices:
    """The few strongest features, strongest first."""
    order = np.argsort(-strength, kind="stable")[:most]
    return np.extract(
        (strength[order] >= _MATERIAL * strength.max()) & (strength[order] > 0), order
    )


def agreement(weights: Floats, reruns: Floats) -> float:
    """The share of the top features that reruns, (reruns, features), rank on top with that sign."""
    top = top_features(np.abs(weights))
    if not len(top):
        return 1.0
    last_place = np.sort(np.abs(reruns), axis=1)[:, [-len(top)]]
    needed = np.maximum(last_place - _TIE * np.abs(weights).max(), 0)
    return float(np.mean(reruns[:, top] * np.sign(weights[top]) > needed))


def expected_agreement(weights: Floats, stderr: Floats) -> float:
    """The agreement with reruns that are simulated from the standard errors, at no call."""
    # Only features that could reach the top are simulated, since a long text has many others.
    sizes, reach = np.abs(weights), _REACH * stderr
    near = sizes + reach >= np.sort(sizes - reach)[-TOP:][0]
    weights, stderr = weights[near], stderr[near]
    noise = np.random.default_rng(0).standard_normal((_RERUNS, len(weights)))
    # This run and another each miss the truth by their own error.
    return agreement(weights, weights + np.sqrt(2) * stderr * noise)


def is_settled(estimate: Estimate, target: int) -> bool:
    """Whether more calls would change little: the top features are fixed, and known closely."""
    weights, stderr = estimate.row(target)
    if stderr is None:
        return True
    if not weights.any():
        return False  # Only a rarer edit may move the model.
    precise = stderr.max() <= _SETTLED_ERROR * np.abs(weights).max()
    return precise and expected_agreement(weights, stderr) >= _SETTLED_AGREEMENT
