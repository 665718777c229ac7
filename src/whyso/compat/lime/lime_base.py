"""The replacement for `lime.lime_base`: a sparse linear fit to a given neighbourhood."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge, lars_path

from whyso.compat.lime._arguments import as_random_state, check_columns, check_selection
from whyso.core.errors import InputError, SettingError, cause, quote
from whyso.core.types import Floats, Indices
from whyso.methods.lime.presets import package_selection
from whyso.surrogates.data import WeightedData, top_indices
from whyso.surrogates.losses import SQUARED
from whyso.surrogates.sparse import RANKING_RIDGE, Moments, forward_selection, lasso_knots

__all__ = ["LimeBase"]


class LimeBase:
    """Fits a sparse linear model to dense data.

    Args:
        kernel_fn: A function from distances to sample weights.
        verbose: Whether to print each fit's intercept and prediction.
        random_state: A seed or a `numpy.random.RandomState`. The fits draw nothing from it.

    Examples:
        >>> import numpy as np
        >>> from whyso.compat.lime.lime_base import LimeBase
        >>> rows = np.array([[1, 1], [1, 0], [0, 1], [0, 0]])
        >>> LimeBase(np.exp).forward_selection(rows, rows[:, 1], np.ones(4), 1).tolist()
        [1]
    """

    def __init__(
        self, kernel_fn: Callable[[Floats], Any], verbose: bool = False, random_state: Any = None
    ) -> None:
        self.kernel_fn = kernel_fn
        self.verbose = verbose
        self.random_state = as_random_state(random_state)

    @staticmethod
    def generate_lars_path(weighted_data: Any, weighted_labels: Any) -> tuple[Floats, Floats]:
        """Return the penalties at the knots of the lasso path, and the weights at each."""
        penalties, _, weights = lars_path(weighted_data, weighted_labels, method="lasso")
        return penalties, weights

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
        rows = _dense(neighborhood_data)
        values = np.asarray(neighborhood_labels, dtype=float)[:, label]
        proximities = self._weights(distances, len(rows))
        used = self.feature_selection(rows, values, proximities, num_features, feature_selection)
        design = rows[:, used].astype(float)
        data = WeightedData(design, values, proximities)
        if model_regressor is None:
            intercept, weights = _ridge(data, 1.0)
            predicted = intercept + design @ weights
            score, local = SQUARED.explained(values, predicted, proximities), predicted[:1]
        else:
            intercept, weights = _fit(model_regressor, data)
            score = model_regressor.score(design, values, sample_weight=proximities)
            local = model_regressor.predict(design[:1])
        if self.verbose:
            print(f"Intercept {intercept}\nPrediction_local {local}\nRight: {values[0]}")
        pairs = [(int(used[at]), weights[at]) for at in top_indices(np.abs(weights), len(used))]
        return intercept, pairs, score, local

    def feature_selection(
        self, data: Any, labels: Any, weights: Any, num_features: int, method: str
    ) -> Indices:
        """Return the columns of `data` that this method picks."""
        check_selection(method, num_features)
        given = _weighted(data, labels, weights)
        every = np.arange(given.rows.shape[1])
        if method == "none":
            return every
        if method == "auto":
            method = package_selection(num_features).replace("-", "_")
        if method == "forward_selection":
            return self.forward_selection(data, labels, weights, num_features)
        if method == "highest_weights":
            return top_indices(
                np.abs(_ridge(given, RANKING_RIDGE)[1] * given.rows[0]), num_features
            )
        moments = Moments.of(given)
        knots = lasso_knots(moments.gram, moments.cross, len(given.rows))
        if len(knots) == 1:  # A model that never moves has no path, and lime then keeps all.
            return every
        return np.array(next(knot for knot in knots if len(knot) <= num_features), dtype=np.intp)

    def forward_selection(self, data: Any, labels: Any, weights: Any, num_features: int) -> Indices:
        """Return the columns of `data` that forward selection picks."""
        check_selection("forward_selection", num_features)
        moments = Moments.of(_weighted(data, labels, weights))
        return np.array(forward_selection(moments, [num_features])[0], dtype=np.intp)

    def _weights(self, distances: Any, count: int) -> Floats:
        try:
            weights = np.asarray(self.kernel_fn(distances), dtype=float)
        except TypeError as error:
            raise SettingError(
                f"The kernel failed ({cause(error)}). It is called as kernel(distances, "
                "kernel_width=kernel_width), with an array of distances."
            ) from error
        if weights.shape != (count,) or not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
            raise SettingError(
                "The kernel must give one finite weight from 0 up for each distance, and not "
                "all of them 0. Check `kernel` and `kernel_width`."
            )
        return weights


def fit_labels(
    result: Any,
    base: LimeBase,
    samples: tuple[Any, Any, Floats],
    labels: Iterable[int],
    top: int,
    num_features: int,
    options: Mapping[str, Any],
) -> None:
    """Fill in an explanation with a fit for each of `labels`, or for the `top` highest if not 0.

    `samples` are the masks, their scores and their distances.
    """
    untouched = samples[1][0]
    if top:
        labels = np.argsort(untouched)[-top:]
        result.top_labels = list(labels)[::-1]
    for label in check_columns(labels, len(untouched)):
        fit = base.explain_instance_with_data(*samples, label, num_features, **options)
        result.intercept[label], result.local_exp[label], result.score, result.local_pred = fit


def _dense(rows: Any) -> Any:
    if sparse.issparse(rows):
        raise InputError("LimeBase fits dense data, not a sparse matrix. Pass its toarray().")
    return np.asarray(rows)


def _weighted(rows: Any, values: Any, weights: Any) -> WeightedData:
    return WeightedData(_dense(rows), np.asarray(values, float), np.asarray(weights, float))


def _ridge(data: WeightedData, penalty: float) -> tuple[float, Floats]:
    rows, features = data.rows.shape
    if features > rows:  # scikit-learn then solves for a square of rows, not of features.
        return _fit(Ridge(penalty), data)
    return Moments.of(data).solve(range(features), penalty)


def _fit(regressor: Any, data: WeightedData) -> tuple[float, Floats]:
    try:
        regressor.fit(data.rows, data.values, sample_weight=data.weights)
        return regressor.intercept_, regressor.coef_
    except (AttributeError, TypeError, ValueError) as error:
        raise SettingError(
            f"The model_regressor {quote(regressor)} gave no weights ({cause(error)}). Give a "
            "linear regressor whose fit takes sample_weight, such as sklearn.linear_model.Ridge()."
        ) from error
