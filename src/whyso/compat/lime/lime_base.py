"""The replacement for `lime.lime_base`: a sparse linear fit to a given neighbourhood."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from whyso.core.errors import SettingError, unknown_choice
from whyso.core.settings import check_count
from whyso.core.types import Floats, Indices
from whyso.methods.lime.presets import package_selection
from whyso.surrogates.data import WeightedData, top_indices
from whyso.surrogates.losses import SQUARED
from whyso.surrogates.sparse import RANKING_RIDGE, Moments, forward_selection, lasso_knots

__all__ = ["LimeBase"]

SELECTIONS = ("auto", "forward_selection", "highest_weights", "lasso_path", "none")


class LimeBase:
    """Fits a sparse linear model to dense data. `kernel_fn` turns distances into sample weights."""

    def __init__(
        self, kernel_fn: Callable[[Floats], Any], verbose: bool = False, random_state: Any = None
    ) -> None:
        self.kernel_fn = kernel_fn
        self.verbose = verbose
        self.random_state = check_random_state(random_state)

    def explain_instance_with_data(
        self,
        neighborhood_data: Any,
        neighborhood_labels: Any,
        distances: Any,
        label: int,
        num_features: int,
        feature_selection: str = "auto",
        model_regressor: Any = None,
    ) -> tuple[float, list[tuple[int, float]], float, Floats]:
        """Return the intercept, (feature, weight) pairs by size, R², and the value for row 0."""
        rows = np.asarray(neighborhood_data)
        values = np.asarray(neighborhood_labels, dtype=float)[:, label]
        data = WeightedData(rows, values, self._weights(distances, len(rows)))
        moments = Moments.of(data)
        used = _select(data, moments, num_features, feature_selection)
        design = rows[:, used].astype(float)
        if model_regressor is None:
            intercept, weights = moments.solve(used, ridge=1.0)
            predicted = intercept + design @ weights
            score, local = SQUARED.explained(values, predicted, data.weights), predicted[:1]
        else:
            model_regressor.fit(design, values, sample_weight=data.weights)
            intercept, weights = model_regressor.intercept_, model_regressor.coef_
            score = model_regressor.score(design, values, sample_weight=data.weights)
            local = model_regressor.predict(design[:1])
        if self.verbose:
            print(f"Intercept {intercept}\nPrediction_local {local}\nRight: {values[0]}")
        pairs = [(used[at], weights[at]) for at in top_indices(np.abs(weights), len(used))]
        return intercept, pairs, score, local

    def feature_selection(
        self, data: Any, labels: Any, weights: Any, num_features: int, method: str
    ) -> Indices:
        """Return the columns of `data` that this method picks."""
        given = WeightedData(
            np.asarray(data), np.asarray(labels, float), np.asarray(weights, float)
        )
        return np.array(_select(given, Moments.of(given), num_features, method), dtype=np.intp)

    def forward_selection(self, data: Any, labels: Any, weights: Any, num_features: int) -> Indices:
        """Return the columns of `data` that forward selection picks."""
        return self.feature_selection(data, labels, weights, num_features, "forward_selection")

    def _weights(self, distances: Any, count: int) -> Floats:
        weights = np.asarray(self.kernel_fn(distances), dtype=float)
        if weights.shape != (count,) or not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
            raise SettingError(
                "The kernel must give one finite weight from 0 up for each distance, and not "
                "all of them 0. Check `kernel` and `kernel_width`."
            )
        return weights


def check_selection(method: str, count: int) -> None:
    """Raise a `SettingError` for a selection that lime lacks, or a count that is under 1."""
    if method not in SELECTIONS:
        raise unknown_choice("feature_selection", method, SELECTIONS)
    if method != "none":
        check_count("num_features", count, least=1)


def _select(data: WeightedData, moments: Moments, count: int, method: str) -> list[int]:
    check_selection(method, count)
    every = list(range(len(moments.cross)))
    if method == "none":
        return every
    if method == "auto":
        method = package_selection(count).replace("-", "_")
    if method == "forward_selection":
        return forward_selection(moments, [count])[0]
    if method == "lasso_path":
        knots = lasso_knots(moments.gram, moments.cross, len(data.rows))
        # A model that never moves has no path, and lime then keeps every feature.
        return next(knot for knot in knots if len(knot) <= count) if len(knots) > 1 else every
    _, weights = moments.solve(every, RANKING_RIDGE)
    return list(top_indices(np.abs(weights * data.rows[0]), count).tolist())
