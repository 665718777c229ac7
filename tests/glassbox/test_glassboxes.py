import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.special import logit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from whyso.glassbox.learners.corpus import Corpus

import whyso
from benchmarks.glassboxes import in_order
from tests.glassbox.boxes import KINDS, box, page_of, reviews, run_page
from tests.support import by_text, codes, corpus, rendered
from whyso import glassbox
from whyso.glassbox.learners.patterns import Miner
from whyso.glassbox.structures import Arc, Automaton, Pattern
from whyso.units.folding import folded_words

CLASSIFIERS = [getattr(glassbox, f"{kind.title()}Classifier") for kind in KINDS]
THREE = ("bad", "good", "odd")
CASES = [(kind, ("bad", "good")) for kind in KINDS] + [(k, THREE) for k in KINDS if k != "rules"]


def columns(rows):
    return [row["text"] for row in rows], [row["label"] for row in rows]


@pytest.mark.parametrize(("kind", "labels"), CASES)
def test_the_printed_model_gives_every_prediction(kind, labels):
    model, rng = box(kind, labels), np.random.default_rng(0)
    texts = columns(reviews(150, 2, labels))[0]
    pool = " ".join(texts).split()
    texts += ["", *(" ".join(rng.choice(pool, size)) for size in rng.integers(1, 40, 150))]
    page = page_of(model)
    assert 0 < model.size <= 30
    assert [run_page(page, text.split(), labels) for text in texts] == [
        *glassbox.load(model).predict(texts)
    ]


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


def paths_through(arcs, classes, words):
    """By the product of the automaton's matrices. A state is an arc and the words passed over."""
    states = [(at, n) for at, arc in enumerate(arcs) for n in range((arc.gap or 0) + 1)]
    states.append((len(arcs), 0))
    reached = np.eye(len(states))[0]
    for word in words:
        moves = np.zeros((len(states), len(states)))
        moves[-1, -1] = 1
        for row, (at, passed) in enumerate(states[:-1]):
            if word == arcs[at].word or word in classes.get(arcs[at].among, ()):
                moves[row, states.index((at + 1, 0))] = 1
            if arcs[at].gap is None or passed < arcs[at].gap:
                moves[row, row + (arcs[at].gap is not None)] = 1
        reached = reached @ moves
    return reached[-1]


@given(
    st.lists(
        st.tuples(st.sampled_from("abc*"), st.sampled_from([None, 0, 1, 3])), min_size=1, max_size=4
    ),
    st.lists(st.lists(st.sampled_from("abcd"), max_size=12), min_size=1, max_size=8),
)
def test_a_pattern_matches_where_its_automaton_has_a_path(drawn, texts):
    classes = {"*": ("a", "d")}
    arcs = tuple(
        Arc(*((None, x) if x == "*" else (x, None)), gap if at else None)
        for at, (x, gap) in enumerate(drawn)
    )
    texts += [[*"abcd"]] * 5
    expected = [paths_through(arcs, classes, words) > 0 for words in texts]
    body = Automaton((-1.0,), {}, (Pattern(arcs, (2.0,)),), classes)
    model, joined = replace(box("linear"), body=body), [*map(" ".join, texts)]
    assert list(glassbox.load(model).predict(joined) == "good") == expected
    assert list(Miner(Corpus(joined), classes).table([arcs]).toarray()[:, 0] > 0) == expected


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


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_it_works_in_scikit_learn(kind, tmp_path):
    texts, labels = columns(reviews())
    assert clone(kind(size=7)).get_params()["size"] == 7
    with pytest.raises(NotFittedError):
        kind().predict(texts)
    scores = cross_val_score(kind(), pd.Series(texts), pd.Series(labels), cv=2, scoring="roc_auc")
    assert scores.min() > 0.6
    search = GridSearchCV(kind(), {"size": [1, 12]}, cv=2).fit(np.array(texts), labels)
    assert search.best_params_ == {"size": 12}
    for model in (search, search.best_estimator_, make_pipeline(search.best_estimator_)):
        assert whyso.explain(model, "a great film").run.method == "exact"
    search.best_estimator_.model_.save(tmp_path / "model.json")
    for twin in (glassbox.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(search))):
        np.testing.assert_array_equal(twin.predict_proba(texts), search.predict_proba(texts))
        assert [*twin.classes_] == ["bad", "good"]


@pytest.mark.parametrize(("kind", "labels"), CASES)
@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from(["word", "bag", "char", "sentence"]), st.booleans())
def test_the_working_adds_up_to_the_models_answer(kind, labels, seed, unit, contrast):
    model, text = box(kind, labels), ". ".join(columns(reviews(2, seed, labels))[0]).title()
    options = {"target": "good", "versus": "bad" if contrast else None, "unit": unit}
    why = whyso.explain(model, text, **options)
    levels = np.log(glassbox.load(model).predict_proba([text.lower()])[0])
    rival = levels[0] if contrast else np.delete(levels, 1).mean()
    steps = why.account.steps
    assert why.account.start + sum(s.amount for s in steps) == pytest.approx(levels[1] - rival)
    assert why.weights.sum() == pytest.approx(sum(s.amount for s in steps if s.features))
    assert why.trust.fits.passed and why.stderr is None
    assert whyso.explain(model, text, seed=1, budget=1, **options).body == why.body


def test_a_linear_models_weights_are_what_deleting_does():
    model, text = box("linear"), "a great film , not dull"
    exact, deleted = (whyso.explain(model, text, method=name) for name in ("auto", "occlusion"))
    np.testing.assert_allclose(exact.weights, deleted.weights, atol=1e-9)
    total = exact.account.start + exact.weights.sum()
    assert total == pytest.approx(logit(exact.prediction[exact.target]))
    twice = whyso.explain(model, "great GREAT film", target="good")
    assert by_text(twice)["GREAT"] == model.body.weights["great"][0] / 2
    assert (twice.trust.level, twice.evidence[0].removed) == ("reliable", (0, 1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_working_reaches_every_view(kind, tmp_path):
    for text in ("<b>not</b> \x1b[2J great", "unheard of"):
        why = whyso.explain(box(kind), text)
        why.save(tmp_path / "why.json")
        assert whyso.load(tmp_path / "why.json") == why
        shown = [rendered(why, format) for format in ("txt", "html", "text", "csv")]
        assert all(b"before any word is read" in each for each in shown[:2])
        assert b"<b>" not in shown[1] and not any(b"\x1b" in each for each in shown)
        assert not why.warnings
    assert rendered(why, "png").startswith(b"\x89PNG")


def test_other_methods_and_models_keep_their_own_way():
    assert whyso.explain(box("tree"), "not so great", unit="phrase").run.method == "lime"
    found = whyso.compare(box("linear"), "a great film", methods=["auto", "lime"])
    assert [*found.explanations] == ["exact", "lime"]
    with pytest.raises(whyso.ModelError, match="reads a glass box"):
        whyso.explain(lambda texts: [*map(len, texts)], "a b", method="exact")
    with pytest.raises(whyso.InputError, match="one text"):
        whyso.explain(box("tree"), ("a", "b"))


def test_words_of_any_script_and_spelling_are_learnt():
    texts = ["这部电影很好看", "这部电影很无聊", "L’ÉTÉ est beau", "यह फ़िल्म बुरी है"] * 5
    model = glassbox.LinearClassifier(20).fit(texts, [1, 0, 1, 0] * 5)
    assert folded_words(texts[2]) == ["l'été", "est", "beau"]
    assert all(len(word) < 6 for word in model.model_.body.weights)
    assert [*model.predict([*texts[:2], "l'e\u0301te\u0301 est beau"])] == [1, 0, 1]


@pytest.mark.parametrize(
    ("model", "texts", "labels", "message"),
    [
        (glassbox.TreeClassifier(), ["a b"] * 20, [1] * 20, "Every row has the label 1"),
        (glassbox.TreeClassifier(), ["a", "b"], [0, 1], "too few"),
        (glassbox.TreeClassifier(), ["a"] * 20, [0, 1], "20 texts and 2 labels"),
        (glassbox.TreeClassifier(), ["a"] * 20, np.linspace(0, 1, 20), "20 different labels"),
        (glassbox.TreeClassifier(), ["a", None] * 10, [0, 1] * 10, "Item 1 is None"),
        (glassbox.TreeClassifier(), ["a"] * 21, [0, 1, np.nan] * 7, "Item 2 has no label"),
        (glassbox.TreeClassifier(), ["a"] * 20, [0, "1"] * 10, "mix texts and numbers"),
        (glassbox.TreeClassifier(), np.ones((20, 3)), [0, 1] * 10, "no vectoriser"),
        (glassbox.TreeClassifier(), [" "] * 20, [0, 1] * 10, "no words"),
        (glassbox.TreeClassifier(0), ["a"] * 20, [0, 1] * 10, "from 1 up"),
        (glassbox.RulesClassifier(), ["a"] * 21, [0, 1, 2] * 7, 'use the kind "tree"'),
        (glassbox.RulesClassifier(positive=2), ["a"] * 20, [0, 1] * 10, "no label 2"),
    ],
)
def test_what_cannot_be_learnt_is_refused(model, texts, labels, message):
    with pytest.raises(whyso.Error, match=message):
        model.fit(texts, labels)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("texts", [["same"] * 12, [f"w{n}" for n in range(12)]])
def test_texts_that_tell_nothing_give_the_commoner_label(kind, texts):
    model = kind().fit(texts, ["a", "b", "b"] * 4)
    assert [*model.predict(["same", ""])] == ["b", "b"]
    assert run_page(page_of(model.model_), ["same"], ("a", "b")) == "b"
