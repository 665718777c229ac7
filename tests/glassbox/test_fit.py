"""Reading rows, holding some out, and imitating a model."""

import json

import numpy as np
import pandas as pd
import pytest

import whyso
from tests.glassbox.boxes import KEYWORDS, reviews
from tests.support import codes, whyso_says


@pytest.mark.parametrize("labels", [(False, True), ("0", "1"), (3, 5)])
def test_labels_keep_their_type(labels):
    found = whyso.fit_glassbox(reviews(100, labels=labels), size=5).labels
    assert (found, [*map(type, found)]) == (labels, [*map(type, labels)])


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
