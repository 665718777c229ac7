"""The cards and listings of other models."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import (
    LogisticRegression,
    Perceptron,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import whyso
from tests.glassbox.boxes import KEYWORDS, fitted, page_of, reviews
from tests.tiny import tiny


def degrees(card):
    return card.transparent.degree, card.decomposable.degree, card.simulatable.degree


@pytest.mark.integration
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


@pytest.mark.parametrize(
    ("final", "transparent", "is_listed"),
    [
        (SGDClassifier(), "partly", True),
        (Perceptron(), "partly", True),
        (PoissonRegressor(), "yes", False),
        (SVC(kernel="linear"), "yes", False),
        (KNeighborsClassifier(), "yes", False),
        (CalibratedClassifierCV(LinearSVC(), cv=2), "yes", False),
        (type("OwnRegression", (LogisticRegression,), {})(), "unknown", False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_estimator_is_known_by_its_exact_class(final, transparent, is_listed):
    found = whyso.overview(fitted(CountVectorizer(), final, labels=(1, 2, 3)), ["a fine film"])
    assert (found.card.transparent.degree, found.body is not None) == (transparent, is_listed)


@pytest.mark.parametrize("copies", [1, 3])
def test_nearest_neighbours_count_each_stored_cell_and_say_so(copies):
    final = KNeighborsClassifier() if copies == 1 else OneVsRestClassifier(KNeighborsClassifier())
    model = fitted(CountVectorizer(), final, labels=(1, 2, 3))
    cells = copies * len(reviews(labels=(1, 2, 3))) * len(model[0].vocabulary_)
    card = whyso.overview(model, ["a fine film"]).card
    assert card.parts == card.steps == cells
    assert card.simulatable.reason.startswith(f"It has {cells:,} parts")
    assert card.simulatable.reason.endswith("each cell of its stored rows, zeros too.")


def test_a_regression_is_not_said_to_decide():
    page = page_of(whyso.overview(fitted(CountVectorizer(), Ridge(), labels=(1.0, 5.0))))
    assert '"great"' in page and "wins" not in page and "the answer" not in page
