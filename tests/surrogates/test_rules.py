from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.surrogates.support import SEEDS, random_data
from whyso.surrogates.data import WeightedData
from whyso.surrogates.losses import ABSOLUTE, LOG, SQUARED
from whyso.surrogates.rules import fit_rule_lists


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
