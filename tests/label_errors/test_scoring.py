import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import Ridge

from tests.label_errors.support import planted
from whyso.label_errors import classifiers
from whyso.label_errors.features import all_features
from whyso.label_errors.noise import fit_noise_model
from whyso.label_errors.scoring import score_labels
from whyso.label_errors.terms import read_terms


def arrays(rows):
    names = [*dict.fromkeys(row["label"] for row in rows)]
    return [row["text"] for row in rows], np.array([names.index(row["label"]) for row in rows])


@pytest.mark.parametrize("view", [0, 1])
def test_out_of_fold_scores_are_those_of_scikit_learns_ridge(view, monkeypatch):
    monkeypatch.setattr(classifiers, "_TOLERANCE", 1e-5)
    texts, labels = arrays(planted(45, labels=3))
    features = all_features(read_terms(texts))[view]
    dense = features.times(np.diag(features.idf))
    assert np.linalg.norm(dense, axis=1) == pytest.approx(1, abs=1e-5)
    weights, folds = np.random.default_rng(0).uniform(0.2, 1, 45), np.arange(45) // 15
    targets = np.eye(3)[labels]
    found = classifiers.out_of_fold(features, targets * weights[:, None], folds)[0]
    for held in folds == np.arange(3)[:, None]:
        ridge = Ridge(classifiers._PENALTY).fit(dense[~held], targets[~held], weights[~held])
        usual = np.average(targets[~held], 0, weights[~held])
        assert found[held] + usual == pytest.approx(ridge.predict(dense[held]), abs=1e-4)


def test_a_known_noise_matrix_is_recovered_and_the_probabilities_hold():
    rng, matrix = np.random.default_rng(0), np.array([[0.8, 0.2, 0], [0, 1, 0], [0.05, 0, 0.95]])
    logits = 4 * rng.normal(size=(9_000, 3))
    true = (softmax(logits, axis=1).cumsum(1) < rng.random((9_000, 1))).sum(1)
    labels = (matrix[true].cumsum(1) < rng.random((9_000, 1))).sum(1)
    model = fit_noise_model(logits[None].astype(np.float32), np.eye(3)[labels])
    assert model.matrix == pytest.approx(matrix, abs=0.03)
    rows = np.arange(9_000)
    wrong = 1 - model.posterior(rows, labels)[rows, labels]
    for part in (wrong < 0.1, (wrong > 0.3) & (wrong < 0.7), wrong > 0.9):
        assert (labels != true)[part].mean() == pytest.approx(wrong[part].mean(), abs=0.08)


@pytest.mark.parametrize(("count", "labels"), [(30, 2), (120, 2), (120, 3)])
def test_just_the_planted_rows_are_flagged(count, labels):
    found = score_labels(*arrays(planted(count, (7, 20), labels)), labels, 0)
    assert sorted(found.flagged) == [7, 20]
    assert found.suggested[[7, 20]].tolist() == [7 % labels, 20 % labels]
    assert not len(score_labels(*arrays(planted(count, (), labels)), labels, 0).flagged)


@pytest.mark.parametrize("copies", [1, 4])
def test_random_labels_give_no_flags(copies):
    texts = arrays(planted(200 // copies))[0] * copies
    for seed in range(6):
        labels = np.random.default_rng(seed).integers(2 + seed % 2, size=200)
        assert not len(score_labels(texts, labels, 3, seed).flagged)


def test_duplicates_do_not_vouch_for_each_other():
    texts, labels = arrays(planted(flips=[3]))
    texts += [texts[3].upper(), f" {texts[3]}"] * 4
    found = score_labels(texts, np.r_[labels, [labels[3]] * 8], 2, 0)
    assert sorted(found.flagged) == [3, *range(120, 128)]


def test_copies_outvote_a_label_where_nothing_can_be_learnt():
    labels = np.repeat([0, 1, 0, 1], 10)
    labels[12] = 0
    assert score_labels([*np.repeat([*"abcd"], 10)], labels, 2, 0).flagged.tolist() == [12]


def test_a_rare_label_is_not_wrong_for_being_rare():
    texts, labels = arrays(planted(200, flips=[3]))
    texts += [row["text"] for row in planted(18, (), 3)[2::3]] + ["soup bread", "one of a kind"]
    labels = np.r_[labels, [2] * 6, 3, 4]
    labels[50:100:10] = 5  # Nothing sets these apart.
    found = score_labels(texts, labels, 7, 0)
    assert found.flagged.tolist() == [3]
    assert found.judged.tolist() == [True] * 3 + [False] * 4


def test_labels_that_the_text_only_hints_at_are_not_flagged():
    flips = np.flatnonzero(np.random.default_rng(0).random(600) < 0.35)
    assert len(score_labels(*arrays(planted(600, {*flips})), 2, 0).flagged) < 12


def test_the_true_labels_as_a_model_give_just_the_planted_flips():
    rng = np.random.default_rng(0)
    true, texts = rng.integers(3, size=150), [f"t{at}" for at in rng.permutation(150)]
    labels, scores = true.copy(), np.eye(3)[true]
    labels[:6], scores[5], scores[100] = (true[:6] + 1) % 3, np.nan, np.nan
    found = score_labels(texts, labels, 3, 0, scores)
    assert sorted(found.flagged) == [0, 1, 2, 3, 4]
    assert (found.suggested[:5] == true[:5]).all()


TEXTS = st.sampled_from(["", " ", "a b", "a c", "好吃", "\ud800", "b b c", "!"]) | st.text(
    max_size=6
)
VALUES = st.none() | st.booleans() | st.integers(-3, 3) | st.floats() | st.dates() | TEXTS
FORMS = [TEXTS, st.tuples(TEXTS, TEXTS), st.fixed_dictionaries({"a": TEXTS, "b": VALUES})]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.data())
@pytest.mark.filterwarnings("error")
def test_any_data_gives_probabilities(data):
    count, form = data.draw(st.integers(0, 24)), data.draw(st.sampled_from(FORMS))
    inputs = [data.draw(form) for _ in range(count)]
    labels = np.array([data.draw(st.integers(-1, 2)) for _ in range(count)], dtype=int)
    rng = np.random.default_rng(count)
    model = rng.choice([0, 0.3, 1, -2, np.nan], (count, 3)) if data.draw(st.booleans()) else None
    found = score_labels(inputs, labels, 3, 0, model)
    assert found.scores.shape == (count,) and ((found.scores >= 0) & (found.scores <= 1)).all()
    assert not found.scores[labels < 0].any()
    assert (found.suggested != labels)[labels >= 0].all()
    assert (np.diff(found.scores[found.flagged]) <= 0).all()
    assert (found.scores[found.flagged] > 0.5).all() and (found.suggested[found.flagged] >= 0).all()
    assert (score_labels(inputs, labels, 3, 0, model).scores == found.scores).all()
