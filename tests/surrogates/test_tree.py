import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

from benchmarks.tables import all_masks
from tests.surrogates.support import SEEDS, error, random_data
from whyso.surrogates.data import WeightedData
from whyso.surrogates.losses import SQUARED
from whyso.surrogates.rules import fit_rule_lists
from whyso.surrogates.tree import fit_tree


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
