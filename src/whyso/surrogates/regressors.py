"""Fitting a copy of the user's own scikit-learn regressor, and reading it out as plain data."""

from itertools import product
from typing import Any

import numpy as np

from whyso.core.errors import SettingError, cause
from whyso.core.surrogates import Node, Tree
from whyso.core.types import Floats
from whyso.surrogates.data import WeightedData


def is_tree(regressor: Any) -> bool:
    """Tell by a trial fit whether it is a tree or linear. Raise a `SettingError` if neither."""
    rows = np.array([*product((False, True), repeat=3)] * 4)
    trial = WeightedData(rows, 0.1 + rows @ [0.1, 0.2, 0.4], np.ones(len(rows)))
    fitted = _fit_copy(regressor, trial)
    if hasattr(fitted, "tree_"):
        return True
    if not hasattr(fitted, "coef_"):
        raise SettingError(
            f"{type(regressor).__name__} cannot be read or stored: once fitted, it has neither "
            "coef_ nor tree_. Use a linear regressor or a single regression tree."
        )
    fit_as_linear(regressor, trial)
    return False


def fit_as_linear(regressor: Any, data: WeightedData) -> tuple[float, Floats]:
    """Fit a linear regressor, and return its intercept and weights."""
    fitted = _fit_copy(regressor, data)
    weights = np.asarray(fitted.coef_, dtype=float).ravel()
    intercept = float(np.ravel(getattr(fitted, "intercept_", 0.0))[0])
    rows = data.rows[:32].astype(float)
    if len(weights) != rows.shape[1] or not np.allclose(
        np.ravel(fitted.predict(rows)), intercept + rows @ weights, atol=1e-6
    ):
        raise SettingError(
            f"{type(regressor).__name__} does not predict intercept_ + coef_ · mask, so its "
            "weights would mislead. Use a regressor that does."
        )
    return intercept, weights


def fit_as_tree(regressor: Any, data: WeightedData, depth: int) -> Tree:
    """Fit a tree regressor to this depth, or to its own limit if that is less."""
    limit = min(depth, getattr(regressor, "max_depth", None) or depth)
    tree = _fit_copy(regressor, data, max_depth=limit).tree_
    values = tree.value.ravel().tolist()
    shares = np.minimum(tree.weighted_n_node_samples / tree.weighted_n_node_samples[0], 1).tolist()
    splits = zip(
        *(a.tolist() for a in (tree.feature, tree.children_right, tree.children_left)), strict=True
    )
    return Tree(
        tuple(
            Node(value, share, *split) if split[1] >= 0 else Node(value, share)
            for value, share, split in zip(values, shares, splits, strict=True)
        ),
        data.rows.shape[1],
    )


def _fit_copy(regressor: Any, data: WeightedData, **settings: object) -> Any:
    from sklearn.base import clone

    try:
        copy = clone(regressor, safe=False)
        for name, value in settings.items():
            setattr(copy, name, value)
        # Weights that average 1, so that its own penalty means what it does without them.
        weights = data.weights / data.weights.mean()
        copy.fit(data.rows.astype(float), data.values, sample_weight=weights)
    except Exception as error:
        raise SettingError(
            f"{type(regressor).__name__} cannot be fitted as a surrogate ({cause(error)}). It "
            "must be a regressor with fit(masks, values, sample_weight)."
        ) from error
    return copy
