"""SetFit models, against their own `predict_proba` and `predict`."""

import pickle

import pytest
from setfit import SetFitHead
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.svm import LinearSVC

import whyso
from tests.libraries import CLASSES, LONG, NAMES, TEXT, TOPICS, setfit_model
from tests.models.libraries.support import Trap, assert_scored_as, unread

pytestmark = pytest.mark.integration


def own_scores(model):
    def own(text):
        scores = model.predict_proba(text, as_numpy=True)
        return (scores[:, 1] if scores.ndim == 2 else scores).tolist()

    return own


@pytest.mark.parametrize(
    ("settings", "labels"),
    [
        ({}, NAMES),
        ({"labels": None}, [0, 1, 2]),
        ({"targets": CLASSES, "labels": NAMES[::-1]}, NAMES),
        ({"targets": [0, 2] * 4}, ["bad", "other"]),
        ({"head": SetFitHead(16, 3, temperature=2.0)}, NAMES),
    ],
)
def test_a_single_label_model_gives_its_scores_and_its_label(settings, labels, tmp_path):
    model = setfit_model(tmp_path, **settings)
    for source in (model, tmp_path):
        why = assert_scored_as(source, own_scores(model), allow_pickle=True)
        assert ([*why.labels], why.model.task) == (labels, "single-label")
        assert why.target == model.predict(TEXT, as_numpy=True)


@pytest.mark.parametrize(
    "head",
    [
        OneVsRestClassifier(LogisticRegression()),
        MultiOutputClassifier(LogisticRegression()),
        ClassifierChain(LogisticRegression()),
        SetFitHead(16, 2, multitarget=True),
    ],
    ids=lambda head: type(head).__name__,
)
def test_a_multi_label_folder_gives_the_probability_of_each_label(head, tmp_path):
    model = setfit_model(tmp_path, head, TOPICS, ["soup", "cat"])
    why = assert_scored_as(tmp_path, own_scores(model), allow_pickle=True)
    assert (why.labels, why.model.task) == (("soup", "cat"), "multi-label")
    assert [score > 0.5 for score in why.scores] == model.predict(TEXT).tolist()


def test_unread_text_is_reported_and_the_model_is_left_as_found():
    model = setfit_model(head=SetFitHead(16, 3))
    model.model_body.train()
    why = whyso.explain(model, LONG, method="occlusion")
    assert unread(why) == ["mat . why was the rain very cold ?"]
    assert model.model_body.training
    assert model.model_head.training


def test_the_head_is_opened_only_when_pickles_are_allowed(tmp_path):
    setfit_model(tmp_path)
    (tmp_path / "model_head.pkl").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    with pytest.raises(whyso.ModelError, match=r"SetFit.*allow_pickle=True.*--allow-pickle"):
        whyso.model(tmp_path)
    assert not (tmp_path / "ran").exists()
    (tmp_path / "model_head.pkl").unlink()
    with pytest.raises(whyso.ModelError, match="lacks its head"):
        whyso.model(tmp_path, allow_pickle=True)


def test_a_head_that_gives_no_probabilities_is_refused():
    with pytest.raises(whyso.ModelError, match="not been trained"):
        whyso.model(setfit_model(targets=None))
    with pytest.raises(whyso.ModelError, match="LinearSVC, gives no probabilities"):
        whyso.model(setfit_model(head=LinearSVC()))
