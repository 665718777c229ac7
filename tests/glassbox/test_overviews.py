"""Cards, global views, accuracy against size, and their command."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import whyso
from tests.glassbox.boxes import KINDS, box, page_of, reviews
from tests.support import SAMPLES, additive, codes, damaged, whyso_says
from tests.tiny import tiny
from whyso import glassbox
from whyso.evaluation.intervals import paired
from whyso.glassbox.report import OVERVIEWS, TRADEOFFS

KEYWORDS = additive({"great": 2, "fine": 2, "moving": 2}, -1)


def fitted(*steps, labels=("bad", "good")):
    rows = reviews(labels=labels)
    return make_pipeline(*steps).fit([row["text"] for row in rows], [row["label"] for row in rows])


def degrees(card):
    return card.transparent.degree, card.decomposable.degree, card.simulatable.degree


def test_a_large_logistic_regression_is_decomposable_but_not_simulatable():
    texts = [" ".join(f"w{n}x{k}" for k in range(500)) for n in range(100)]
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, [0, 1] * 50)
    found = whyso.overview(model, ["w1x1 w2x2 w2x2 new", "w3x3"])
    assert degrees(found.card) == ("yes", "yes", "no")
    assert (found.card.parts, found.card.steps) == (50_001, 1.5)
    assert page_of(found).count('"w') == 50_000 > 100 > str(found).count('"w')


@pytest.mark.parametrize("labels", [("bad", "good"), ("bad", "good", "odd")])
@pytest.mark.parametrize(
    "steps",
    [
        lambda: (TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression()),
        lambda: (CountVectorizer(), SelectKBest(k=9), LinearSVC()),
        lambda: (CountVectorizer(), MultinomialNB()),
        lambda: (CountVectorizer(), ComplementNB()),
        lambda: (CountVectorizer(binary=True), BernoulliNB()),
        lambda: (CountVectorizer(), MaxAbsScaler(), GridSearchCV(LinearSVC(), {"C": [1]})),
        lambda: (CountVectorizer(binary=True), RidgeClassifier()),
        lambda: (CountVectorizer(), OneVsRestClassifier(LogisticRegression())),
    ],
)
def test_a_linear_pipelines_view_gives_its_predictions(steps, labels):
    model, texts = fitted(*steps(), labels=labels), [row["text"] for row in reviews(80, 5, labels)]
    body, values = whyso.overview(model).body, model[:-1].transform(texts).toarray()
    weights = [body.weights[term] for term in model[:-1].get_feature_names_out()]
    scores = np.column_stack([np.zeros(80), values @ weights + body.bias])[:, -len(labels) :]
    assert [labels[at] for at in scores.argmax(axis=1)] == [*model.predict(texts)]


def test_a_trees_view_gives_its_predictions():
    model = fitted(TfidfVectorizer(), DecisionTreeClassifier(max_depth=3, random_state=0))
    texts = [row["text"] for row in reviews(80, 5)]
    found, steps = whyso.overview(model, texts), 0
    for text, expected in zip(texts, model.predict_proba(texts), strict=True):
        node, values = found.body.nodes[0], model[0].transform([text])
        while node.word:
            above = values[0, model[0].vocabulary_[node.word]] > node.above
            node, steps = found.body.nodes[node.present if above else node.absent], steps + 1
        assert node.scores == pytest.approx(expected)
    terms = model[0].transform(texts).nnz
    assert degrees(found.card) == ("partly", "yes", "partly")
    assert found.card.parts == model[1].tree_.node_count + len(model[0].vocabulary_)
    assert found.card.steps == pytest.approx((steps + terms) / 80)
    assert "TF-IDF value" in str(found)


def test_models_that_cannot_be_read_get_a_card_alone():
    forest, pair = fitted(CountVectorizer(), RandomForestClassifier(20)), tiny("bert")
    cases = [
        (forest, ("partly", "partly", "no")),
        (fitted(HashingVectorizer(), LogisticRegression()), ("yes", "partly", "yes")),
        (fitted(CountVectorizer(), SVC()), ("yes", "partly", "no")),
        (pair, ("no", "no", "no")),
        (KEYWORDS, ("unknown",) * 3),
    ]
    found = [whyso.overview(model, ["a fine film"]) for model, _ in cases]
    assert [(degrees(each.card), each.body) for each in found] == [(own, None) for _, own in cases]
    assert found[0].card.parts == sum(tree.tree_.node_count for tree in forest[-1].estimators_)
    assert found[3].card.parts == pair[0].num_parameters()
    assert found[3].card.steps == 3 * pair[0].num_parameters(exclude_embeddings=True)


def test_a_regression_is_not_said_to_decide():
    page = page_of(whyso.overview(fitted(CountVectorizer(), Ridge(), labels=(1.0, 5.0))))
    assert '"great"' in page and "wins" not in page and "the answer" not in page


def test_the_tradeoff_scores_each_model_on_the_same_rows():
    train, test = reviews(), reviews(400, 1)
    model = fitted(CountVectorizer(), LogisticRegression())
    found = whyso.size_up(train, against=model, test=test, sizes=[2, 30])
    texts, truth = [row["text"] for row in test], np.array([row["label"] for row in test])
    own = np.mean(model.predict(texts) == truth)
    assert [entry.kind for entry in found.entries] == [*np.repeat(KINDS, 2), "yours"]
    assert found.entries[-1].trial.accuracy.value == own
    for entry in found.entries[1:-1:2]:
        accuracy = np.mean(glassbox.load(box(entry.kind)).predict(texts) == truth)
        assert (entry.trial.accuracy.value, entry.behind.value) == (accuracy, own - accuracy)
    assert found.verdict.startswith("Not for accuracy") and not found.warnings
    for format, mark in {"png": b"PNG", "svg": b"<svg", "csv": b"behind", "html": b"<poly"}.items():
        assert mark in TRADEOFFS.render(found, format)


def test_the_verdict_needs_evidence_either_way():
    def verdict(model, count):
        return whyso.size_up(
            reviews(), against=model, test=reviews(count, 1), kinds="linear"
        ).verdict

    assert verdict(box("automaton"), 400).startswith("The black box is more accurate")
    assert verdict(box("linear"), 20).startswith("These rows cannot tell")
    assert verdict(None, 400).startswith("The most accurate is a linear model")


def test_a_model_that_may_remember_the_rows_is_never_called_more_accurate():
    rows = [{"text": f"row{n} plain", "label": n % 3 == 0} for n in range(300)]
    texts, labels = zip(*(row.values() for row in rows), strict=True)
    memoriser = make_pipeline(CountVectorizer(), LinearSVC()).fit(texts, labels)
    found = whyso.size_up(rows, against=memoriser, kinds="linear", sizes=5)
    assert found.entries[0].behind.low > 0.1
    assert found.verdict.startswith(
        "These rows cannot tell, since your model may have been trained"
    )


def test_glass_boxes_that_the_rows_cannot_tell_apart_are_called_a_tie():
    def verdict(*sizes):
        return whyso.size_up(reviews(), test=reviews(400, 1), kinds="linear", sizes=sizes).verdict

    assert "That is a tie" in verdict(6, 30) and "tie" not in verdict(1, 30)


def test_a_rare_label_does_not_make_a_constant_good_enough():
    rows = [
        {"text": f"t{n} {'plain' if n % 80 else f'k{n}'}", "label": n % 80 == 0}
        for n in range(8_000)
    ]

    def model(texts):
        return [[0.0, 1.0] if " k" in text else [1.0, 0.0] for text in texts]

    rows = [row | {"text": row["text"].replace("plain", "")} for row in rows]
    found = whyso.size_up(
        rows[:4_000], against=model, test=rows[4_000:], sizes=np.array([2]), kinds="linear"
    )
    assert found.verdict.startswith("The black box is more accurate")


@pytest.mark.parametrize("labels", [(False, True), ("0", "1"), (3, 5)])
def test_labels_keep_their_type(labels):
    found = whyso.fit_glassbox(reviews(100, labels=labels), size=5).labels
    assert (found, [*map(type, found)]) == (labels, [*map(type, labels)])


def test_the_interval_of_a_difference_holds_it():
    rng = np.random.default_rng(0)
    cells = rng.choice(4, (2_000, 60), p=[0.2, 0.1, 0.03, 0.67])
    found = [paired(row % 2 == 1, row >= 2) for row in cells]
    assert 0.93 < np.mean([each.low <= 0.07 <= each.high for each in found]) < 0.99


def test_a_surrogate_learns_the_models_answers_and_not_the_labels():
    model, test = whyso.model(KEYWORDS, labels=["bad", "good"]), reviews(200, 1)
    found = whyso.fit_glassbox(reviews(), "rules", imitate=model, test=test, positive="good")
    said = np.array(model.info.labels)[KEYWORDS([row["text"] for row in test]).argmax(axis=1)]
    assert {rule.has for rule in found.body.rules} == {("great",), ("fine",), ("moving",), ()}
    assert found.trial.agreement.value == 1
    assert found.trial.accuracy.value == np.mean(said == [row["label"] for row in test]) < 0.8
    bare = whyso.size_up([row["text"] for row in reviews()], imitate=model, kinds=["tree"])
    assert [entry.trial.accuracy for entry in bare.entries] == [None] * 3
    assert "agrees with your model on 100.0%" in bare.verdict and "agreement" in str(bare)


def test_repeats_of_a_text_cannot_flatter_the_held_out_score():
    rows = [{"text": f"row{n}", "label": n % 2} for n in range(100)] * 4
    assert whyso.fit_glassbox(rows).trial.accuracy.value == 0.5
    with pytest.raises(whyso.InputError, match="400 of the 400 test rows are in the training data"):
        whyso.fit_glassbox(rows, test=rows)
    repeats = [row | {"text": row["text"].upper()} for row in rows[:30]]
    new = [{"text": f"new{n}", "label": n % 2} for n in range(20)]
    found = whyso.fit_glassbox(rows, test=repeats + new)
    assert (found.trial.accuracy.value, found.trial.accuracy.rows) == (0.5, 20)
    assert len(found.unscored[0].rows) == 30


def test_test_labels_in_another_spelling_are_refused_but_a_rare_one_is_an_error():
    with pytest.raises(whyso.InputError, match="never occur in the training data"):
        whyso.fit_glassbox(reviews(100), test=reviews(50, 1, ("bad", "fine")))
    test = [*reviews(50, 1), {"text": "an odd one", "label": "odd"}]
    assert "unknown-labels" in codes(whyso.fit_glassbox(reviews(100), test=test))


def test_rows_that_cannot_be_used_are_counted_and_labels_keep_one_spelling():
    rows = [*reviews(100), {"text": "fine", "label": " GOOD"}, {"text": "so", "label": ""}]
    found = whyso.fit_glassbox([*rows, {"text": " ", "label": "bad"}])
    assert (found.labels, found.rows) == (("bad", "good"), 101)
    assert [each.rows for each in found.unscored] == [("row 101",), ("row 102",)]
    assert "1 row, where it has no label" in str(found)


@pytest.mark.parametrize("kind", KINDS)
def test_a_page_shows_words_and_labels_as_text(kind, browser, tmp_path):
    labels = ("<img src=x onerror=alert(1)>\x1b[2J", "b")
    rows = [row | {"text": row["text"].replace("not", "<<")} for row in reviews(labels=labels)]
    found = whyso.fit_glassbox(rows, kind, size=30)
    found.save(tmp_path / "a.html")
    page = browser.new_page(viewport={"width": 380, "height": 800})
    page.goto((tmp_path / "a.html").as_uri())
    shown = page.inner_text("main")
    assert '"<<"' in shown and "<img src=x" in shown and not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert "\x1b" not in str(found)
    if kind == "automaton":
        ends = page.locator(".whyso-states circle[r='8']").count()
        assert ends == len(found.body.patterns) + 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_model_gives_the_answers_that_it_always_gave(kind):
    path = SAMPLES / f"glassbox-{kind}-v1.json"
    said = glassbox.load(path).predict(["a great film", "a dull film", "not so great"])
    assert [*said] == ["good", "bad", "bad" if kind in ("rules", "automaton") else "good"]
    assert json.loads(OVERVIEWS.render(whyso.load(path), "json")) == json.loads(path.read_bytes())


@settings(max_examples=250)
@given(st.data())
def test_a_damaged_file_is_refused_or_works(tmp_path_factory, data):
    kinds = (*(f"glassbox-{kind}" for kind in KINDS), "overview", "tradeoff", "probing", "account")
    path = tmp_path_factory.getbasetemp() / "damaged-box.json"
    path.write_text(damaged(SAMPLES / f"{data.draw(st.sampled_from(kinds))}-v1.json", data))
    try:
        found = whyso.load(path)
    except whyso.FileError as error:
        assert "damaged-box.json" in str(error)
        return
    assert "\x1b" not in str(found) + found._repr_html_()
    if isinstance(found, whyso.GlassBox):
        assert whyso.explain(found, "not so great a film").trust.fits.passed


def test_the_command_trains_explains_and_compares(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(reviews()).to_csv("a.csv", index=False)
    assert "held-out rows" in whyso_says("glassbox a.csv --kind automaton --size 30 --out m.json")
    assert whyso.load("m.json").rows == 600
    explained = whyso_says("explain great --model m.json --format json")
    assert json.loads(explained)["run"]["method"] == "exact"
    assert "Simulatable" in whyso_says("glassbox --model m.json")
    assert "your model" in whyso_says(
        "glassbox a.csv --compare --model m.json --size 5 --out c.json"
    )
    assert len(whyso.load("c.json").entries) == 5
    for line, message in {
        "glassbox": "Give a FILE",
        "glassbox a.csv --kind tree --model m.json": "Add --imitate",
        "glassbox --model m.json --out m.json": "would replace the input",
        "explain great --model c.json": "saved Tradeoff, not a model",
    }.items():
        with pytest.raises(whyso.Error, match=message):
            whyso_says(line)
