"""The default on a short text: pairs, against games that are known on every mask."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import comb, expit

import whyso
from benchmarks.tables import Table, all_masks, exact_weights
from tests.support import SENTIMENT, chances, rugged_game, words, xor


def with_products(singles, products):
    def model(texts):
        kept = [{int(word[1:]) for word in text.split()} for text in texts]
        return [
            sum(singles[at] for at in own)
            + sum(w for pair, w in products.items() if own >= {*pair})
            for own in kept
        ]

    return model


def pairs_of(why):
    return {(pair.first.index, pair.second.index): pair.weight for pair in why.pairs}


def true_fit(game, why):
    """On every mask, weighted as LIME weighs them."""
    masks = all_masks(game.size)[1:-1]
    kept = masks.sum(axis=1)
    weights = np.exp(-((100 * (1 - np.sqrt(kept / game.size))) ** 2) / 1_250) / comb(
        game.size, kept
    )
    both = np.array([game.values("log-odds")[1:-1], why.surrogate.predict(masks)])
    actual, predicted = expit(both) + both / 1_000
    variance = np.cov(actual, aweights=weights, bias=True)
    return 1 - np.average((actual - predicted) ** 2, weights=weights) / variance


@given(st.integers(4, 24), st.integers(0, 99))
@settings(max_examples=12)
def test_planted_pairs_are_recovered_and_predict_every_edit(size, seed):
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.permutation(size)[:4].tolist()
    products = {tuple(sorted((a, b))): 8.0, tuple(sorted((c, d))): -6.0}
    singles = rng.normal(0, 0.2, size)
    singles[[a, b, c, d]] += -5, -5, 4, 4
    model = with_products(singles, products)
    why = whyso.explain(model, words(size), seed=seed)
    assert len(why.features) == size
    assert pairs_of(why) == pytest.approx(products, abs=0.25)
    gone = rng.permutation(size)[: size // 3].tolist()
    edit = " ".join(f"w{at}" for at in range(size) if at not in gone)
    assert why.predict(without=gone) == pytest.approx(model([edit])[0], abs=0.25)


@pytest.mark.parametrize("size", [3, 6, 15, 40])
def test_xor_is_mended_by_its_pair(size):
    why = whyso.explain(xor("w0", "w1"), words(size), target=1)
    assert pairs_of(why) == pytest.approx({(0, 1): -12}, abs=1.5)
    assert why.trust.fits.figure > 0.99
    assert "weights and pairs" in why.trust.fits.detail


def test_pairs_leave_the_weights_as_they_are():
    game = rugged_game(9, 3)
    why = whyso.explain(game, game.text)
    assert why.pairs
    assert len(why.to_frame()) == 9
    truth = exact_weights(game.values("log-odds"), blended=True)
    np.testing.assert_allclose(why.weights, truth, atol=1e-5)


def test_the_fit_with_pairs_is_that_on_all_edits():
    gaps, gains = [], []
    for seed in range(8):
        game = rugged_game(14, seed)
        why = whyso.explain(game, game.text, seed=seed)
        gaps.append(why.trust.fits.figure - true_fit(game, why))
        gains.append(
            true_fit(game, why) - true_fit(game, whyso.explain(game, game.text, unit="word"))
        )
    assert abs(np.mean(gaps)) < 0.03
    assert np.mean(gains) > 0.1


@pytest.mark.parametrize("seed", range(4))
def test_noise_gets_no_pairs_and_no_fit(seed):
    game = Table(14, chances(np.random.default_rng(seed).normal(size=2**14)))
    why = whyso.explain(game, game.text, seed=seed)
    assert (why.pairs, why.trust.fits.passed) == ([], False)


def test_an_additive_model_has_no_pairs_and_a_named_unit_seeks_none():
    assert whyso.explain(SENTIMENT, "a great but dull film").pairs == []
    assert whyso.explain(xor("a", "b"), "a b c d", unit="word").pairs is None
    assert whyso.explain(xor("a", "b"), "a b c d", method="lime").pairs is None


def test_a_failed_check_gets_more_calls_but_never_more_than_a_budget():
    noise = np.random.default_rng(0).normal(size=2**14)
    game = Table(14, chances(0.1 * all_masks(14).sum(axis=1) + noise))
    plain, mended = (whyso.explain(game, game.text, unit=unit) for unit in ("word", "auto"))
    assert plain.trust.stable.passed is False
    assert mended.calls > 1.4 * plain.calls
    assert np.linalg.norm(mended.stderr) < 0.8 * np.linalg.norm(plain.stderr)
    assert whyso.explain(game, game.text, budget=400).calls <= 400


def test_the_record_repeats_the_run():
    game = rugged_game(14, 1)
    why = whyso.explain(game, game.text)
    method = whyso.Lime(refine=why.run.settings["refine"])
    assert whyso.explain(game, game.text, method=method, unit=why.run.unit).body == why.body


@pytest.mark.parametrize("parts", [{"refine": "yes"}, {"refine": True, "surrogate": "tree"}])
def test_refine_is_refused_where_it_means_nothing(parts):
    with pytest.raises(whyso.SettingError, match="refine"):
        whyso.Lime(**parts)
