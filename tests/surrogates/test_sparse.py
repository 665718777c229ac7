from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor

from tests.surrogates.support import SEEDS, error, random_data
from whyso.surrogates.losses import ABSOLUTE, LOG, Loss
from whyso.surrogates.sparse import Moments, forward_selection, refit


@given(SEEDS)
def test_forward_selection_adds_the_best_feature_each_time(seed):
    data = random_data(seed, rows=60, features=5)

    def loss(used):
        rows = data.rows[:, used]
        return error(data, LinearRegression().fit(rows, data.values, data.weights).predict(rows))

    for before, after in pairwise(forward_selection(Moments.of(data), range(4))):
        others = ([*before, *one] for one in combinations(set(range(5)) - set(before), 1))
        assert loss(after) == pytest.approx(min(map(loss, others)))


def fitted(data, loss):
    return refit(data, loss, *Moments.of(data).solve(range(data.rows.shape[1])))


@pytest.mark.parametrize("seed", range(5))
def test_absolute_error_reaches_the_linear_programs_optimum(seed):
    data = random_data(seed)
    exact = (
        QuantileRegressor(alpha=0).fit(1 * data.rows, data.values, data.weights).predict(data.rows)
    )
    intercept, weights = fitted(data, ABSOLUTE)
    ours, best = (
        ABSOLUTE.total(data.values, p, data.weights)
        for p in (intercept + data.rows @ weights, exact)
    )
    assert ours == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_log_loss_is_logistic_regression_on_soft_labels(seed):
    data = random_data(seed)
    peer = LogisticRegression(C=1e12, tol=1e-10, max_iter=1_000).fit(
        np.vstack([data.rows] * 2),
        np.repeat([1, 0], len(data.rows)),
        np.concatenate([data.weights * data.values, data.weights * (1 - data.values)]),
    )
    np.testing.assert_allclose(fitted(data, LOG)[1], peer.coef_[0], atol=1e-4)


def test_any_other_loss_is_minimised_too():
    data = random_data(0)
    pinball = Loss(
        lambda values, predicted: np.maximum(0.9 * (values - predicted), 0.1 * (predicted - values))
    )
    peer = QuantileRegressor(quantile=0.9, alpha=0).fit(1 * data.rows, data.values, data.weights)
    intercept, weights = fitted(data, pinball)
    ours = pinball.total(data.values, intercept + data.rows @ weights, data.weights)
    best = pinball.total(data.values, peer.predict(1 * data.rows), data.weights)
    assert ours == pytest.approx(best, rel=1e-3)
