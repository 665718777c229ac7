from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whyso
from benchmarks.tables import Table, all_masks, exact_shapley
from tests.support import Recorder, additive, chances, codes, rugged_game, words
from whyso.methods.shapley import OddKernel


def shapley(game, budget=None, seed=0):
    return whyso.explain(game, game.text, method="shapley", budget=budget, seed=seed)


@settings(max_examples=20)
@given(st.integers(1, 5), st.integers(0, 999))
def test_exact_values_are_the_mean_gain_over_all_orders(size, seed):
    game = Table(size, chances(np.random.default_rng(seed).normal(0, 2, 2**size)))
    values, gains = game.values("log-odds"), []
    for order in permutations(range(size)):
        along = values[np.cumsum([0, *(1 << j for j in order)])]
        gains.append(np.diff(along)[np.argsort(order)])
    why = shapley(game)
    np.testing.assert_allclose(why.weights, np.mean(gains, axis=0), atol=1e-8)
    assert why.body.exact
    assert not why.stderr.any()


@pytest.mark.parametrize(("size", "budget"), [(6, 50), (11, 64), (11, 2_047), (13, 4_500)])
def test_a_sample_adds_up_to_the_total_for_every_label(size, budget):
    game = rugged_game(size, 1)
    why, values = shapley(game, budget), game.values("log-odds")
    assert not why.body.exact
    assert why.weights.sum() == pytest.approx(values[-1] - values[0])
    np.testing.assert_allclose(why.values[0], -why.values[1], atol=1e-9)
    assert np.abs(why.weights - exact_shapley(values)).max() < 5 * why.stderr.max()
    assert why.predict() == pytest.approx(values[-1])


@pytest.mark.parametrize("size", [12, 60])
def test_an_additive_model_is_recovered_exactly(size):
    truth = np.random.default_rng(0).normal(0, 0.5, size) * (np.arange(size) % 3 > 0)
    model = additive({f"w{j}": weight for j, weight in enumerate(truth)})
    why = whyso.explain(model, words(size), method="shapley", target=1, budget=400)
    np.testing.assert_allclose(why.weights, truth, atol=1e-7)
    assert why.stderr.max() < 1e-7


@pytest.mark.parametrize(("size", "budget", "runs"), [(12, 300, 24), (13, 4_400, 4)])
@pytest.mark.integration
def test_the_intervals_cover_the_exact_values(size, budget, runs):
    scores = []
    for seed in range(runs):
        game = rugged_game(size, seed)
        why = shapley(game, budget, seed)
        scores.extend((why.weights - exact_shapley(game.values("log-odds"))) / why.stderr)
    assert np.mean(np.abs(scores) < 1.96) > 0.88
    assert 0.6 < np.std(scores) < 1.3


def test_the_intervals_cover_a_closed_form_in_a_long_text():
    # A term that needs all of some words is shared equally among them.
    rng, size, scores = np.random.default_rng(0), 50, []
    terms = [(rng.choice(size, 4, replace=False), rng.normal()) for _ in range(60)]
    truth = sum(np.isin(np.arange(size), group) * weight / 4 for group, weight in terms)

    def model(texts):
        kept = [{int(word[1:]) for word in text.split()} for text in texts]
        return [sum(w for group, w in terms if each.issuperset(group)) for each in kept]

    for seed in range(4):
        why = whyso.explain(model, words(size), method="shapley", budget=800, seed=seed)
        scores.extend((why.weights - truth) / why.stderr)
    assert 0.9 < np.mean(np.abs(scores) < 1.96) < 0.995


def test_the_closed_forms_of_the_proxy_match_enumeration():
    kernel, signs = OddKernel(np.array([0.1, 0.9, 0.4, 0.02, 1.5])), 2.0 * all_masks(5) - 1
    shares = np.array([exact_shapley(row) for row in kernel(signs, signs)])
    np.testing.assert_allclose(kernel.shapley_covariances(signs), shares)
    np.testing.assert_allclose(
        kernel.shapley_variances(), [exact_shapley(s)[j] for j, s in enumerate(shares.T)]
    )


def test_by_default_it_stops_once_stable():
    model = Recorder(additive({"w0": 2, "w1": -1}))
    why = whyso.explain(model, words(20), method="shapley")
    assert why.run.stopped == "stable"
    assert len(model.inputs) == why.calls < 300


def test_a_random_model_keeps_its_error_bars():
    rng = np.random.default_rng(0)
    why = whyso.explain(
        lambda texts: rng.normal(size=len(texts)), words(12), method="shapley", budget=300
    )
    assert codes(why) == ["random-model"]
    assert why.stderr.min() > 0.05
