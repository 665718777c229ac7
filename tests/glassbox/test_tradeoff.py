"""Accuracy against size, and its verdict."""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import whyso
from tests.glassbox.boxes import KINDS, box, fitted, reviews
from whyso import glassbox
from whyso.evaluation.intervals import paired_difference
from whyso.glassbox.report import TRADEOFFS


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


def test_the_interval_of_a_difference_holds_it():
    rng = np.random.default_rng(0)
    cells = rng.choice(4, (2_000, 60), p=[0.2, 0.1, 0.03, 0.67])
    found = [paired_difference(row % 2 == 1, row >= 2) for row in cells]
    assert 0.93 < np.mean([each.low <= 0.07 <= each.high for each in found]) < 0.99
