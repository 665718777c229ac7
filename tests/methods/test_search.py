import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import whyso
from benchmarks.tables import Table, all_masks
from tests.support import SENTIMENT, Recorder, additive, chances, rugged_game, words

SEARCHES = ("anchor", "counterfactual", "sufficient")


def bits(why):
    return sum(1 << index for index in why.body.chosen)


def chosen(why):
    return [feature.text for feature in why.chosen]


def topics(texts):
    counts = [[text.count("a") * 1.5, text.count("b") * 1.0, 0.5] for text in texts]
    return np.exp(counts) / np.exp(counts).sum(axis=1, keepdims=True)


TOPICS = whyso.model(topics, labels=["A", "B", "C"])


@settings(max_examples=120)
@given(st.integers(1, 10), st.integers(0, 999), st.integers(25, 200), st.booleans())
def test_what_a_search_claims_is_true(size, seed, budget, flipping):
    game = Table(size, chances(np.random.default_rng(seed).normal(2, 1, 2**size)))
    values, kept = game.values("probability"), all_masks(size).sum(axis=1)
    # Both are indexed by the set that is chosen.
    works = values[::-1] < 0.5 if flipping else (values > 0.5) & (values >= 0.99 * values[-1])
    method = "counterfactual" if flipping else whyso.Sufficient(confidence=0.99)
    model = Recorder(game)
    why = whyso.explain(model, game.text, method=method, budget=budget)
    assert len(model.inputs) == why.calls <= budget
    assert not works[kept < why.body.at_least].any()
    if why.chosen is None:
        assert flipping
        assert (why.run.stopped == "complete") <= (not works.any())
        assert budget <= 2**size or not works.any()
        return
    assert works[bits(why)]
    assert why.edited() in model.inputs
    if why.trust.matters.passed:
        assert not any(works[bits(why) ^ 1 << index] for index in why.body.chosen)
    if why.trust.stable.passed or budget > 2**size:
        assert len(why.chosen) == kept[works].min()


def test_the_least_change_is_found_without_trying_all():
    right = []
    for seed in range(20):
        game = rugged_game(13, seed)
        why = whyso.explain(game, game.text, method="counterfactual", budget=500)
        least = (~all_masks(13)).sum(axis=1)[game.values("log-odds") < 0].min()
        right.append(len(why.chosen) == least and why.trust.matters.passed)
    assert np.mean(right) >= 0.9


@pytest.mark.integration
def test_a_long_text_needs_many_edits_and_none_is_needless():
    weights = np.random.default_rng(0).normal(0.05, 0.3, 150)
    model = additive({f"w{j}": weight for j, weight in enumerate(weights)})
    why = whyso.explain(model, words(150), method="counterfactual")
    assert len(why.chosen) == np.argmax(np.cumsum(np.sort(weights)[::-1]) > weights.sum()) + 1 > 10
    assert why.trust.matters.passed
    assert why.trust.level == "partly checked"


@pytest.mark.parametrize(("size", "claim"), [(4, "every one was run"), (30, "there may be one")])
def test_none_found_is_an_answer(size, claim):
    why = whyso.explain(additive({"w0": 1}, bias=1), words(size), method="counterfactual")
    assert why.chosen is None
    assert claim in why.trust.verdict
    assert "None found" in str(why)
    with pytest.raises(whyso.Error, match="no counterfactual"):
        why.edited()


def test_a_tie_is_decided_as_scikit_learn_decides_it():
    texts = ["he is applying", "she is applying"]
    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, ["hire", "deny"])
    why = whyso.explain(model, texts[0], method="counterfactual", poor_reasons=["he"])
    assert model.predict([why.input, why.edited()]).tolist() == ["hire", "deny"]
    assert why.poor_reasons.survives is False


def test_a_claim_about_one_label_names_it():
    why = whyso.explain(TOPICS, "a x b", method="counterfactual", target="C")
    assert "gives 'C', and there is no smaller one" in why.trust.verdict
    assert "No smaller change of this kind would give “C”" in why.describe()


def test_fixed_text_is_not_called_left_out():
    why = whyso.explain(
        additive({"he": 4, "is": 0.1}, -1), "he is here", method="sufficient", fixed=[(0, 2)]
    )
    assert "besides the fixed text" in why.describe()
    assert "at least 90% as sure" in why.describe()


@pytest.mark.parametrize(("method", "most"), [("anchor", 100), ("counterfactual", 310)])
def test_past_its_time_a_search_makes_only_the_calls_that_it_needs(method, most):
    model = additive(dict.fromkeys(words(300).split(), 0.02), -1)
    assert whyso.explain(model, words(300), method=method, seconds=1e-9).calls <= most


@pytest.mark.parametrize(
    ("options", "removed", "label"),
    [({}, ["a"], "B"), ({"versus": "C"}, ["a", "b"], "C"), ({"target": "C"}, ["a", "b"], "C")],
)
def test_a_counterfactual_can_aim_at_a_label(options, removed, label):
    why = whyso.explain(TOPICS, "a x b", method="counterfactual", **options)
    assert chosen(why) == removed
    assert f"flips the decision to {label}" in str(why)


def test_a_label_can_be_held_against_one_rival():
    method = whyso.Sufficient(confidence=0)
    assert chosen(whyso.explain(TOPICS, "a b x", method=method, target="B", versus="C")) == ["b"]
    for name in ("anchor", "sufficient"):
        with pytest.raises(whyso.InputError, match=r"prefers 'A' to 'B'.*counterfactual"):
            whyso.explain(TOPICS, "a b x", method=name, target="B")


def test_replacements_come_from_a_language_model_and_are_really_run(sst2):
    text = "The cast is Charming."
    why = whyso.explain(sst2, text, method="counterfactual", removal="fill", budget=200)
    (word,), (new,) = why.chosen, why.body.replacements
    assert why.edited() == text.replace(word.text, new)
    assert sst2(why.edited())[0]["label"] == "NEGATIVE"
    assert f"[-{word.text}-] {{+{new}+}}" in str(why)
    with pytest.raises(whyso.InputError, match="single words"):
        whyso.explain(sst2, text, method="counterfactual", removal="fill", unit="sentence")


@pytest.mark.integration
def test_several_words_are_replaced_where_one_is_not_enough():
    def either(pairs):
        return chances(
            [3 * ("warm" in a.split()) + 3 * ("kind" in b.split()) - 1 for a, b in pairs]
        )

    given = ("a warm day", "a kind man")
    for budget in (16, 40, None):
        why = whyso.explain(either, given, method="counterfactual", removal="fill", budget=budget)
        assert why.calls <= (budget or why.run.cap)
    assert chosen(why) == ["warm", "kind"]
    assert why.edited() == tuple(
        f"a {w} {n}" for w, n in zip(why.body.replacements, ("day", "man"), strict=True)
    )
    assert why.trust.stable.passed is None


def test_the_empty_set_may_suffice():
    why = whyso.explain(additive({"a": 0.1}, bias=4), "a b c", method="sufficient")
    assert why.chosen == ()
    assert "With every word left out" in str(why)


@settings(max_examples=25)
@given(st.integers(1, 7), st.integers(0, 999))
def test_an_exact_anchor_is_the_smallest(size, seed):
    game, subsets = rugged_game(size, seed), np.arange(2**size)
    stays = game.values("log-odds") > 0
    precision = np.array([stays[subsets & held == held].mean() for held in subsets])
    why = whyso.explain(game, game.text, method=whyso.Anchor(precision=0.9))
    assert why.body.precision == why.body.lower_bound == pytest.approx(precision[bits(why)])
    assert len(why.chosen) == all_masks(size).sum(axis=1)[precision >= 0.9].min()


def test_an_anchors_bound_holds_and_is_the_exact_binomial_one():
    held = []
    for seed in range(30):
        game, subsets = rugged_game(14, seed), np.arange(2**14)
        why = whyso.explain(game, game.text, method=whyso.Anchor(precision=0.8), budget=300)
        body, truth = (
            why.body,
            (game.values("log-odds") > 0)[subsets & bits(why) == bits(why)].mean(),
        )
        held.append(body.lower_bound <= truth)
        if not body.exact:
            test = stats.binomtest(
                round(body.precision * body.samples), body.samples, alternative="greater"
            )
            assert body.lower_bound == pytest.approx(test.proportion_ci(0.95).low)
    assert np.mean(held) >= 0.9


def test_an_anchor_is_found_in_a_long_text_and_measured_on_new_edits():
    needed = {"w3", "w40", "w77"}
    model = Recorder(lambda texts: chances([3 if needed <= set(t.split()) else -3 for t in texts]))
    why = whyso.explain(model, words(100), method="anchor")
    assert set(chosen(why)) == needed
    assert why.body.lower_bound == pytest.approx(0.05 ** (1 / why.body.samples))
    assert all(needed <= set(text.split()) for text in model.inputs[-why.body.samples :])


def test_an_anchor_that_falls_short_says_so():
    def fragile(texts):
        return chances([3 if len(text.split()) > 55 else -3 for text in texts])

    why = whyso.explain(fragile, words(60), method="anchor", budget=150)
    assert why.trust.fits.passed is False
    assert why.trust.level in ("doubtful", "unreliable")


@pytest.mark.parametrize("method", SEARCHES)
def test_a_regression_needs_a_threshold(method):
    def stars(texts):
        return [2 + ("good" in text) + 0.5 * ("fine" in text) for text in texts]

    with pytest.raises(whyso.ModelError, match="threshold=N"):
        whyso.explain(stars, "good and fine", method=method)
    method = whyso.Sufficient(confidence=0) if method == "sufficient" else method
    why = whyso.explain(whyso.model(stars, threshold=3), "good and fine", method=method)
    assert chosen(why) == ["good"]
    assert "at least 3" in why.describe()


def test_each_label_of_several_is_decided_alone():
    def tags(texts):
        return [[0.9, 0.2 if "no" in text else 0.8] for text in texts]

    model = whyso.model(tags, labels=["x", "y"], task="multi-label")
    why = whyso.explain(model, "no way", method="counterfactual", target="y")
    assert chosen(why) == ["no"]
    assert "is not “y”" in why.describe()


def test_a_threshold_decides_as_scikit_learns_does():
    inner = FixedThresholdClassifier(LogisticRegression(), threshold=0.7)
    pipeline = make_pipeline(CountVectorizer(), inner).fit(
        ["good fine", "bad poor"] * 4, [1, 0] * 4
    )
    model = whyso.model(pipeline)
    why = whyso.explain(model, "good fine", method="counterfactual")
    assert pipeline.predict([why.input, why.edited()]).tolist() == [1, 0]
    assert pipeline.predict_proba([why.edited()])[0, 1] > 0.5
    assert whyso.explain(model, why.edited()).target == 0


@pytest.mark.parametrize(("model", "threshold"), [(topics, 0.5), (SENTIMENT, 50), (SENTIMENT, "x")])
def test_a_threshold_that_cannot_decide_is_refused(model, threshold):
    with pytest.raises(whyso.SettingError, match="threshold"):
        whyso.explain(whyso.model(model, threshold=threshold), "a b")


@pytest.mark.parametrize("method", SEARCHES)
def test_a_search_has_no_weights_and_says_so(method):
    why = whyso.explain(SENTIMENT, "great but dull", method=method)
    assert why.to_frame().query("chosen").text.tolist() == chosen(why) == ["great"]
    for use in (lambda: why.weights, why.top, lambda: whyso.pick([why], 1)):
        with pytest.raises(whyso.Error, match="weights"):
            use()


@pytest.mark.parametrize("method", SEARCHES)
def test_a_random_model_is_not_to_be_relied_on(method):
    rng = np.random.default_rng(0)
    why = whyso.explain(
        lambda texts: chances(rng.normal(1, 1, len(texts))), words(8), method=method
    )
    assert why.trust.level == "unreliable"
