import runpy
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import comb
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

import whyso
from benchmarks.tables import all_masks, exact_weights
from tests.support import (
    ROOT,
    SENTIMENT,
    Recorder,
    additive,
    by_text,
    chances,
    good_and_not_bad,
    lime,
    rendered,
    rugged_game,
    words,
    xor,
)

LONG = "the plot is good and the cast is bad " + words(16)


def text_of(why, mask):
    return " ".join(feature.text for feature, keep in zip(why.features, mask, strict=True) if keep)


@pytest.mark.parametrize("model", [good_and_not_bad, xor("good", "bad")], ids=["and-not", "xor"])
@pytest.mark.parametrize(
    "surrogate", ["tree", pytest.param("rules", marks=pytest.mark.integration)]
)
def test_words_that_act_together_are_fitted_where_weights_fail(model, surrogate):
    why = lime(model, LONG, target=1, surrogate=surrogate)
    linear = lime(model, LONG, target=1, scale="probability")
    fresh = np.random.default_rng(5).random((500, len(why.features))) < 0.6
    truth = model([text_of(why, mask) for mask in fresh])[:, 1]
    assert r2_score(truth, why.surrogate.predict(fresh)) > 0.999
    assert r2_score(truth, linear.surrogate.predict(fresh)) < 0.8
    assert why.trust.fits.figure > 0.999 > 0.8 > linear.trust.fits.figure
    assert {why.features[index].text for index in why.surrogate.used} == {"good", "bad"}
    assert why.trust.level == "reliable"


@pytest.mark.parametrize("parts", [{"surrogate": "tree", "complexity": 8}, {"complexity": 25}])
def test_the_fit_is_held_out_so_noise_is_not_fitted(parts):
    def scrambled(texts):
        return [np.random.default_rng(list(text.encode())).random() for text in texts]

    why = lime(scrambled, words(30), budget=200, **parts)
    (chosen,) = (size for size in why.tradeoff if size.chosen)
    assert chosen.loss < 0.9
    assert why.trust.fits.figure < 0.05
    assert why.trust.level == "unreliable"


def test_the_surrogate_answers_for_any_subset():
    why = lime(good_and_not_bad, LONG, target=1, surrogate="tree")
    low, high = chances([-3, 3])[:, 1]
    assert why.predict() == pytest.approx(low)
    assert why.predict(without="bad") == pytest.approx(high)
    assert why.predict(without=[why.top(1)[0], 0, "the"]) == pytest.approx(high)
    assert why.predict(without=["bad", "good"]) == pytest.approx(low)
    assert whyso.explain(SENTIMENT, "a great film").predict(without="great") == pytest.approx(0.5)
    with pytest.raises(whyso.SettingError, match="no feature 'awful'"):
        why.predict(without="awful")
    with pytest.raises(whyso.Error, match="fits no surrogate"):
        whyso.explain(SENTIMENT, "a great film", method="occlusion").predict()


def test_a_phrase_takes_the_weight_that_its_words_have_only_together():
    def model(texts):
        return [
            2.0 * ("fine" in t) - 5 * ("not" in t and "very" in t and "fine" in t) for t in texts
        ]

    why = lime(model, "it is, sadly, not very fine", unit="phrase")
    assert {k: v for k, v in by_text(why).items() if v} == pytest.approx(
        {"not very fine": -5, "fine": 2}
    )
    assert why.top(1)[0].spans == ((14, 27),)
    assert why.predict(without="very") == pytest.approx(2)
    assert "not very fine" not in by_text(lime(model, why.input, unit="phrase:2"))


@pytest.mark.parametrize("selection", ["k-lasso", "forward-selection", "highest-weights"])
def test_a_cap_keeps_the_features_that_matter(selection):
    model = additive({"w2": 3, "w7": -2, "w11": 1.5, "w4": 0.05, "w9": -0.02})
    why = lime(model, words(20), target=1, complexity=3, selection=selection)
    kept = {text: weight for text, weight in by_text(why).items() if weight}
    assert kept == pytest.approx({"w2": 3, "w7": -2, "w11": 1.5}, abs=0.02)


@given(
    st.integers(0, 50),
    st.sampled_from([0.002, 0.03, 0.2]),
    st.sampled_from(["linear", "tree", "rules"]),
)
@settings(max_examples=15)
def test_a_penalty_picks_the_size_with_the_least_loss_plus_cost(seed, penalty, surrogate):
    game, masks = rugged_game(6, seed), all_masks(6)[1:]
    kept, values = masks.sum(axis=1), game.values("probability")[1:]
    weights = np.exp(-((100 * (1 - np.sqrt(kept / 6))) ** 2) / 1_250) / comb(6, kept)
    weights[-1] = 6 / 5_000

    def total(**size):
        found = lime(game, game.text, surrogate=surrogate, scale="probability", **size).surrogate
        return (
            1 - r2_score(values, found.predict(masks), sample_weight=weights) + penalty * found.size
        )

    best = min(1, *(total(complexity=cap) for cap in range(1, 7)))
    assert total(penalty=penalty, complexity=6) == pytest.approx(best)


def test_your_own_complexity_is_obeyed():
    game = rugged_game(8, seed=1)
    why = lime(game, game.text, complexity=lambda size: 0 if size in (1, 4) else np.inf)
    assert why.surrogate.size == 4


@pytest.mark.integration
def test_intervals_of_a_capped_fit_cover_the_enumerated_weights():
    covered = []
    for game in (rugged_game(12, seed) for seed in range(4)):
        truth = lime(game, game.text, budget=4_096, complexity=12).weights
        for seed in range(6):
            why = lime(game, game.text, budget=400, seed=seed, complexity=12)
            covered.extend(np.abs(why.weights - truth) <= 1.96 * why.stderr)
    assert 0.88 <= np.mean(covered) <= 0.99


def test_absolute_error_ignores_a_rare_outlier():
    def model(texts):
        return [2.0 * ("w1" in t) + 500 * (t == "w0 w1 w2 w4 w6") for t in texts]

    robust = lime(model, words(8), fidelity="absolute-error")
    np.testing.assert_allclose(robust.weights, 2 * (np.arange(8) == 1), atol=1e-3)
    assert np.abs(lime(model, words(8)).weights - robust.weights).max() > 0.5


def test_log_loss_recovers_a_logistic_model():
    why = lime(SENTIMENT, "a great but dull film", fidelity="log-loss")
    assert why.scale == "log-odds"
    np.testing.assert_allclose(why.weights, [0, 3, 0, -1, 0.5], atol=1e-3)


@pytest.mark.parametrize(
    ("parts", "width"),
    [
        ({"width": 10}, 10),
        ({"proximity": lambda original, edits: np.ones(len(edits))}, np.inf),
        ({"proximity": ("cosine", "cosine")}, 25 / 2**0.5),
        ({"surrogate": LinearRegression()}, 25),
        ({"fidelity": "squared-error"}, 25),
        ({"fidelity": lambda values, predicted: 7 * (values - predicted) ** 2}, 25),
    ],
)
def test_each_part_gives_the_closed_form(parts, width):
    game = rugged_game(6, seed=4)
    blended = not {"surrogate", "fidelity"} & {*parts}
    expected = exact_weights(game.values("log-odds"), width=width, blended=blended)
    np.testing.assert_allclose(lime(game, game.text, **parts).weights, expected, atol=1e-4)


def test_your_own_tree_is_fitted_on_a_copy():
    own = DecisionTreeRegressor(max_depth=2, random_state=0)
    why = lime(good_and_not_bad, LONG, target=1, surrogate=own)
    assert why.predict(without="bad") == pytest.approx(chances([3])[0, 1])
    assert not hasattr(own, "tree_")


@pytest.mark.integration
def test_the_embedding_proximity_is_the_encoders_own_cosine():
    import torch
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    network, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)

    def own(original, edits):
        encoded = tokenizer([original, *edits], padding=True, return_tensors="pt")
        with torch.no_grad():
            states = network(**encoded).last_hidden_state * encoded["attention_mask"][..., None]
        vectors = torch.nn.functional.normalize(states.sum(dim=1)).numpy()
        return np.exp(-((100 * (1 - vectors[1:] @ vectors[0])) ** 2) / (2 * 25**2))

    text, model = "a good cast, bad jokes", xor("good", "bad")
    why = lime(model, text, proximity="embedding")
    np.testing.assert_allclose(why.weights, lime(model, text, proximity=own).weights, atol=1e-4)
    assert not np.allclose(why.weights, lime(model, text).weights, atol=0.05)


def test_metadata_is_perturbed_reaches_the_model_and_sets_the_neighbourhood():
    asked = Recorder(lambda rows: [("good" in row["text"]) * (row["stars"] - 3.0) for row in rows])
    model = whyso.model(asked, stand_ins={"stars": 1, "shop": "unknown"})
    given = {"text": "good enough for me", "stars": 5, "shop": "corner store"}
    near = lime(model, given, proximity="metadata", width=10)
    assert {(row["stars"], row["shop"]) for row in asked.inputs} == set(
        product((1, 5), ("unknown", "corner store"))
    )
    # A narrow kernel counts only the edits that keep five stars, where "good" adds two.
    assert by_text(near)["good"] == pytest.approx(2, abs=0.01)
    assert by_text(lime(model, given, proximity="metadata", width=500))["good"] < 1
    with pytest.raises(whyso.InputError, match="needs a field that is not text"):
        lime(SENTIMENT, "only text", proximity="metadata")


@pytest.mark.integration
def test_filling_in_uses_the_language_models_likeliest_other_word():
    from transformers import pipeline

    asked, text = Recorder(), "the capital of france is paris ."
    whyso.explain(asked, text, method="occlusion", removal="fill")
    peer = pipeline("fill-mask", "distilbert/distilbert-base-uncased", device="cpu")
    for word in ("capital", "france", "paris"):
        guesses = (each["token_str"] for each in peer(text.replace(word, "[MASK]")))
        assert (
            text.replace(word, next(g for g in guesses if g != word and g.isalnum()))
            in asked.inputs
        )
    assert {len(each.split()) for each in asked.inputs} == {7}


def own_closeness(original, edits):
    return edits.masks.mean(axis=1)


CHOICES = {
    "unit": ["word", "bag", "phrase", "char", "sentence", lambda text: [(0, 4), (5, 9)]],
    "removal": ["delete", "mask", "fill"],
    "surrogate": ["linear", "tree", "rules", DecisionTreeRegressor(random_state=0)],
    "complexity": ["auto", 2, "penalty", lambda size: size**2 / 99],
    "selection": ["auto", "auto", "k-lasso", "highest-weights"],
    "proximity": ["cosine", "embedding", "metadata", own_closeness, ("cosine", "metadata")],
    "fidelity": ["squared-error", "absolute-error", "log-loss", lambda a, b: (a - b) ** 4],
}


@given(st.fixed_dictionaries({name: st.sampled_from(each) for name, each in CHOICES.items()}))
@settings(max_examples=30)
@pytest.mark.integration
def test_any_combination_works_or_is_refused_when_built(tmp_path_factory, parts):
    def model(rows):
        return chances(
            [3 * ("good" in r["text"]) - ("sad" in r["text"]) + bool(r["n"]) for r in rows]
        )

    selects = parts["selection"] != "auto" and parts["surrogate"] != "linear"
    if selects or (parts["unit"], parts["removal"]) == ("char", "fill"):
        with pytest.raises(whyso.SettingError):
            whyso.Lime(**parts)
        return
    why = lime(model, {"text": "good cast. So sad.", "n": 1}, budget=200, **parts)
    assert why.trust.fits.figure > 0.2
    path = tmp_path_factory.mktemp("parts") / "why.json"
    why.save(path)
    assert whyso.load(path) == why
    assert all(b"label 1" in rendered(why, name) for name in ("txt", "html", "csv"))


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"surrogate": "forest"}, "no surrogate 'forest'"),
        ({"surrogate": RandomForestRegressor(2)}, "cannot be read or stored"),
        ({"surrogate": PoissonRegressor()}, "would mislead"),
        ({"surrogate": "tree", "selection": "k-lasso"}, "picks its own"),
        ({"surrogate": "tree", "complexity": "unlimited"}, "most levels"),
        ({"surrogate": "tree", "complexity": 40}, "No one can read"),
        ({"complexity": 0}, "from 1 up"),
        ({"complexity": 0.1}, "penalty=0.1"),
        ({"complexity": lambda size: size, "penalty": 1}, "is the penalty"),
        ({"proximity": own_closeness, "width": 3}, "no kernel"),
        ({"proximity": "embedding", "unit": "superpixel"}, "not for superpixels"),
        ({"unit": "superpixel", "removal": "fill"}, "is for text"),
        ({"unit": "phrase:99"}, "from 2 to 8"),
        ({"fidelity": "log-loss", "scale": "probability"}, "log-odds"),
        ({"fidelity": "log-loss", "surrogate": LinearRegression()}, "its own loss"),
        ({"fidelity": lambda a, b: -np.abs(a - b)}, "from 0 up"),
        ({"fidelity": lambda a, b: 1 - np.abs(a - b)}, "the lower, the better"),
        ({"width": -1}, "above 0"),
    ],
)
def test_nonsense_is_refused_with_the_reason(parts, reason):
    with pytest.raises(whyso.SettingError, match=reason):
        whyso.Lime(**parts)


def test_faults_that_only_a_run_can_show_are_named():
    with pytest.raises(whyso.SettingError, match="proximity function returned"):
        lime(SENTIMENT, words(5), proximity=lambda original, edits: [1.0])
    with pytest.raises(whyso.BudgetError, match="widen the kernel"):
        lime(SENTIMENT, words(5), width=0.01)
    with pytest.raises(whyso.ModelError, match="needs probabilities"):
        lime(Recorder(), words(5), fidelity="log-loss")
    with pytest.raises(whyso.SettingError, match="Leave one out"):
        whyso.explain(SENTIMENT, "a b", unit="char", method=whyso.Lime(unit="bag"))


def test_a_word_that_another_can_replace_gets_exactly_no_weight():
    def model(texts):
        return [[0.1, 0.9] if "good" in t or "plot" in t else [0.9, 0.1] for t in texts]

    why = lime(model, "good plot , bad cast", surrogate="tree")
    assert not why.weights.any()
    assert why.predict(without=["good", "plot"]) == pytest.approx(0.1)
    with pytest.raises(whyso.SettingError, match="each of the 5 features"):
        why.surrogate.predict(np.ones((1, 9), dtype=bool))


def test_metadata_that_is_at_its_stand_in_is_no_obstacle():
    model = whyso.model(lambda rows: [len(row["text"]) for row in rows], stand_ins={"stars": 3})
    why = lime(model, {"text": "fine thing here", "stars": 3}, proximity="metadata")
    np.testing.assert_allclose(why.weights, [5, 6, 5])


@pytest.mark.integration
def test_the_example_adds_a_proximity_in_under_15_lines(capsys):
    path = ROOT / "examples" / "own_proximity.py"
    assert len(path.read_text().splitlines()) < 15
    why = runpy.run_path(str(path))["why"]
    assert why.run.settings["proximity"] not in ("cosine", None)
    assert "Verdict" in capsys.readouterr().out
