"""What each kind learns."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import whyso
from benchmarks.glassboxes import in_order
from tests.glassbox.boxes import (
    CLASSIFIERS,
    KINDS,
    THREE,
    box,
    columns,
    page_of,
    reviews,
    run_page,
)
from tests.support import codes, corpus
from whyso import glassbox
from whyso.glassbox.inference import folded_words


@pytest.mark.slow
def test_on_sst2_the_targets_are_met_and_the_pages_run():
    train, dev = corpus("sst2/train"), corpus("sst2/dev")
    sizes = {"linear": 500, "automaton": 500, "tree": 15, "rules": 8}
    found = {k: whyso.fit_glassbox(train, k, size=n, test=dev) for k, n in sizes.items()}
    accuracy = {}
    for kind, model in found.items():
        page, texts = page_of(model), [row["text"] for row in dev]
        said = glassbox.load(model).predict(texts)
        assert [run_page(page, folded_words(t), model.labels) for t in texts[::8]] == [*said[::8]]
        accuracy[kind] = np.mean(said == [row["label_name"] for row in dev])
        assert model.trial.accuracy.value == accuracy[kind]
    assert accuracy["automaton"] >= accuracy["linear"] >= 0.74


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_automaton_learns_an_order(kind):
    train, test = (in_order(columns(reviews(600, seed))[0], seed) for seed in (0, 1))
    model = whyso.fit_glassbox(train, kind, test=test)
    low, high = (0.98, 1) if kind == "automaton" else (0.42, 0.58)
    assert low <= model.trial.accuracy.value <= high
    assert ("no-better" in codes(model)) == (kind != "automaton")


@pytest.mark.parametrize("labels", [("bad", "good"), THREE])
def test_the_automaton_learns_negation(labels):
    model = box("automaton", labels)
    assert model.trial.accuracy.value >= 0.98 > 0.9 > box("linear", labels).trial.accuracy.value
    assert any(pattern.arcs[0].word == "not" for pattern in model.body.patterns)
    assert len({pattern.weights for pattern in model.body.patterns}) == len(model.body.patterns)


def test_the_automaton_learns_an_order_of_three():
    rng = np.random.default_rng(0)
    texts = [" x ".join(rng.permutation([*"abcdef"])) for _ in range(900)]
    labels = [text.index("a") < text.index("b") < text.index("c") for text in texts]
    model = glassbox.AutomatonClassifier(12).fit(texts[:700], labels[:700])
    assert model.score(texts[700:], labels[700:]) >= 0.98


def test_labels_that_are_noise_give_no_pattern():
    texts = columns(reviews())[0]
    labels = np.random.default_rng(0).integers(2, size=len(texts))
    assert glassbox.AutomatonClassifier().fit(texts, labels).model_.body.patterns == ()


def test_the_weights_are_those_of_logistic_regression_on_its_words():
    texts, labels = columns(reviews())
    body = glassbox.LinearClassifier(6).fit(texts, labels).model_.body
    assert set(body.weights) == {"dull", "weak", "stale", "great", "fine", "moving"}
    peer = LogisticRegression().fit([[w in t.split() for w in body.weights] for t in texts], labels)
    np.testing.assert_allclose([*body.weights.values()], peer.coef_.T, atol=0.01)


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 12), st.sampled_from(["bad", "good"]))
def test_the_rates_of_rules_are_the_datas_and_never_rise(seed, size, positive):
    left = reviews(200, seed)
    rules = glassbox.RulesClassifier(size, positive).fit(*columns(left)).model_.body.rules
    assert 2 <= len(rules) <= size + 1
    assert all(one.chance >= other.chance for one, other in pairwise(rules))
    for rule in rules:
        sets = [set(row["text"].split()) for row in left]
        fits = [own >= set(rule.has) and not own & set(rule.lacks) for own in sets]
        caught = [row["label"] == positive for row, fit in zip(left, fits, strict=True) if fit]
        assert (rule.rows, rule.chance) == (len(caught), (sum(caught) + 1) / (len(caught) + 2))
        left = [row for row, fit in zip(left, fits, strict=True) if not fit]


def test_words_of_any_script_and_spelling_are_learnt():
    texts = ["这部电影很好看", "这部电影很无聊", "L’ÉTÉ est beau", "यह फ़िल्म बुरी है"] * 5
    model = glassbox.LinearClassifier(20).fit(texts, [1, 0, 1, 0] * 5)
    assert folded_words(texts[2]) == ["l'été", "est", "beau"]
    assert all(len(word) < 6 for word in model.model_.body.weights)
    assert [*model.predict([*texts[:2], "l'e\u0301te\u0301 est beau"])] == [1, 0, 1]


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("texts", [["same"] * 12, [f"w{n}" for n in range(12)]])
def test_texts_that_tell_nothing_give_the_commoner_label(kind, texts):
    model = kind().fit(texts, ["a", "b", "b"] * 4)
    assert [*model.predict(["same", ""])] == ["b", "b"]
    assert run_page(page_of(model.model_), ["same"], ("a", "b")) == "b"
