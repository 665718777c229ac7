"""Glass boxes as scikit-learn classifiers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import whyso
from tests.glassbox.boxes import (
    CLASSIFIERS,
    columns,
    reviews,
)
from whyso import glassbox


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
    for restored in (glassbox.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(search))):
        np.testing.assert_array_equal(restored.predict_proba(texts), search.predict_proba(texts))
        assert [*restored.classes_] == ["bad", "good"]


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
