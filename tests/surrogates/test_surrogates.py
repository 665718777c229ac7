from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor
from sklearn.tree import DecisionTreeRegressor

from benchmarks.tables import all_masks
from whyso.surrogates.data import WeightedData
from whyso.surrogates.losses import ABSOLUTE, LOG, SQUARED, Loss
from whyso.surrogates.rules import fit_rule_lists
from whyso.surrogates.sparse import Moments, forward_selection, refit
from whyso.surrogates.tree import fit_tree

SEEDS = st.integers(0, 10_000)


def random_data(seed, rows=200, features=6):
    rng = np.random.default_rng(seed)
    masks = rng.random((rows, features)) < 0.6
    odds = masks @ rng.normal(size=features) + 3 * (masks[:, 0] & ~masks[:, 1])
    return WeightedData(
        masks, 1 / (1 + np.exp(rng.normal(size=rows) - odds)), rng.uniform(0.1, 3, rows)
    )


def error(data, predicted):
    return data.weights @ (data.values - predicted) ** 2


@given(SEEDS)
def test_a_stump_is_scikit_learns(seed):
    data = random_data(seed)
    peer = DecisionTreeRegressor(max_depth=1).fit(data.rows, data.values, data.weights)
    np.testing.assert_allclose(
        fit_tree(data, SQUARED, 1).predict(data.rows), peer.predict(data.rows)
    )


@given(st.lists(st.integers(0, 9), min_size=4, max_size=4), st.permutations(range(7)))
def test_two_levels_fit_any_function_of_two_features(table, order):
    masks = all_masks(7)
    values = np.array(table, dtype=float)[2 * masks[:, order[0]] + masks[:, order[1]]]
    tree = fit_tree(WeightedData(masks, values, np.ones(128)), SQUARED, 2)
    np.testing.assert_allclose(tree.predict(masks), values, atol=1e-12)
    assert set(tree.used) <= set(order[:2])


@given(SEEDS, st.sampled_from([SQUARED, ABSOLUTE, LOG]))
def test_a_rule_lists_rates_are_the_datas_own_and_never_rise(seed, loss):
    data = random_data(seed)
    for most, found in enumerate(fit_rule_lists(data, loss, 4)):
        left, rates = np.ones(len(data.rows), dtype=bool), []
        for rule in found.rules:
            holds = [
                all(row[list(rule.kept)]) and not any(row[list(rule.removed)]) for row in data.rows
            ]
            caught, left = left & holds, left & ~np.array(holds)
            values, weights = data.values[caught], data.weights[caught]
            order = np.argsort(values)
            median = values[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]
            rates.append(median if loss is ABSOLUTE else np.average(values, weights=weights))
            assert rule.share == pytest.approx(weights.sum() / data.weights.sum())
        assert [rule.value for rule in found.rules] == pytest.approx(rates)
        assert all(one >= following for one, following in pairwise(rates))
        assert found.size <= most
        assert not left.any()


def test_a_planted_rule_list_is_found():
    masks = np.random.default_rng(0).random((1_500, 30)) < 0.6
    conditions = [masks[:, 3] & ~masks[:, 20], masks[:, 7] & masks[:, 9], ~masks[:, 11]]
    values = np.select(conditions, [0.9, 0.6, 0.4], 0.1)
    found = fit_rule_lists(WeightedData(masks, values, np.ones(1_500)), SQUARED, 5)[-1]
    assert [(r.kept, r.removed) for r in found.rules] == [
        ((3,), (20,)),
        ((7, 9), ()),
        ((), (11,)),
        ((), ()),
    ]


@given(SEEDS)
def test_a_weight_of_two_is_the_row_twice(seed):
    data = random_data(seed, rows=30)
    counts = np.random.default_rng(seed).integers(1, 3, 30)
    weighted = WeightedData(data.rows, data.values, 1.0 * counts)
    repeated = WeightedData(data.rows, data.values, np.ones(30)).where(
        np.repeat(np.arange(30), counts)
    )
    for fit in (lambda d: fit_tree(d, SQUARED, 2), lambda d: fit_rule_lists(d, SQUARED, 2)[-1]):
        losses = [error(weighted, fit(each).predict(data.rows)) for each in (weighted, repeated)]
        assert losses[0] == pytest.approx(losses[1])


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
