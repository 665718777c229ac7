from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whyso
from benchmarks.interactions import planted
from benchmarks.tables import Table
from tests.support import additive, chances, lime, words, xor


def positions(why):
    return [(pair.first.index, pair.second.index) for pair in why.pairs]


@settings(max_examples=20)
@given(st.integers(2, 6), st.integers(0, 999))
def test_exact_pairs_follow_the_definition(size, seed):
    game = Table(size, chances(np.random.default_rng(seed).normal(0, 2, 2**size)))
    values, subsets = game.values("log-odds"), np.arange(2**size)
    truth = {}
    for i, j in combinations(range(size), 2):
        a, b = 1 << i, 1 << j
        rest = subsets[subsets & (a | b) == 0]
        truth[i, j] = np.mean(
            values[rest | a | b] - values[rest | a] - values[rest | b] + values[rest]
        )
    why = whyso.explain(game, game.text, method=whyso.Interactions(pairs=3))
    assert positions(why) == sorted(truth, key=lambda pair: -abs(truth[pair]))[: len(why.pairs)]
    assert [pair.weight for pair in why.pairs] == pytest.approx(
        [truth[at] for at in positions(why)]
    )
    singles = [np.mean(values[subsets | 1 << j] - values[subsets & ~(1 << j)]) for j in range(size)]
    np.testing.assert_allclose(why.weights, singles, atol=1e-8)


@pytest.mark.parametrize(("size", "budget"), [(30, 2_000), (30, 500), (120, 2_000)])
def test_a_planted_pair_is_found(size, budget):
    model, text, pair = planted(size, 2, seed=1_000)
    why = whyso.explain(model, text, method="interactions", budget=budget)
    assert positions(why) == [pair]
    assert abs(why.pairs[0].weight - 2) < 4 * why.pairs[0].stderr
    assert {edit.removed for edit in why.evidence} >= {pair, pair[:1], pair[1:]}


def test_no_pair_is_made_up():
    models = [planted(30, 0, seed)[0] for seed in range(1_000, 1_010)]
    found = [whyso.explain(m, words(30), method="interactions", budget=400).pairs for m in models]
    assert sum(map(bool, found)) <= 1
    why = whyso.explain(additive({"w1": 2, "w2": 1}), words(40), method="interactions")
    assert why.pairs == []
    assert "No pair stands out" in str(why)


def test_two_words_with_no_weight_of_their_own_are_a_reliable_pair():
    why = whyso.explain(xor("w3", "w17"), words(25), method="interactions", target=1)
    assert positions(why) == [(3, 17)]
    assert why.pairs[0].weight == pytest.approx(-12)
    assert why.trust.level == "reliable"


def test_not_acts_with_bad_on_distilbert(sst2):
    why = whyso.explain(
        sst2, "the food was not bad today", method="interactions", target="POSITIVE"
    )
    assert (why.pairs[0].first.text, why.pairs[0].second.text) == ("not", "bad")
    assert why.pairs[0].weight > 5
    by_word = whyso.explain(sst2, "it is not bad", unit="word")
    assert "“not” and “bad” act together" in by_word.trust.verdict
    pair = whyso.explain(sst2, "it is not bad").pairs[0]
    assert (pair.first.text, pair.second.text) == ("not", "bad")


@pytest.mark.parametrize("size", [2, 5, 30])
@pytest.mark.parametrize("parts", [{}, {"complexity": 2}])
def test_a_poor_fit_names_the_pair_to_blame(size, parts):
    why = lime(xor("w0", f"w{size - 1}"), words(size), **parts)
    assert why.trust.fits.passed is False
    assert f"“w0” and “w{size - 1}” act together" in why.trust.verdict


@pytest.mark.parametrize("size", [6, 20])
@pytest.mark.parametrize("shape", [lambda kept: kept % 2, lambda kept: (kept - 3.5) ** 2 % 40])
def test_no_pair_is_blamed_where_all_act_alike(size, shape):
    why = lime(lambda texts: [shape(len(text.split())) for text in texts], words(size), budget=600)
    assert why.trust.fits.passed is False
    assert "“" not in why.trust.verdict
