"""The decision that whyso tells is the one that the model's `predict` makes."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC, OneClassSVM

import whyso
from tests.support import chances, codes, rendered
from whyso.views.explanation.decisions import name_decision

RNG = np.random.default_rng(0)
WORDS = ["paid", "early", "late", "rent", "loan", "missed", "job", "again"]
TEXTS = [" ".join(RNG.choice(WORDS, 4, replace=False)) for _ in range(80)]
RISKS = np.array([("late" in t) + ("missed" in t) - ("early" in t) for t in TEXTS])
LABELS = np.where(RISKS + RNG.normal(0, 0.8, len(TEXTS)) > 0.9, "refer", "accept")


def piped(final):
    return make_pipeline(CountVectorizer(), final)


def fixed(inner=None, **settings):
    return FixedThresholdClassifier(inner or LogisticRegression(), **settings)


def tuned(positive):
    scoring = make_scorer(f1_score, pos_label=positive)
    return TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, cv=2, thresholds=12)


THRESHOLDED = {
    "low": lambda: piped(fixed(MultinomialNB(), threshold=0.2)),
    "first label": lambda: piped(fixed(threshold=0.85, pos_label="accept")),
    "margin": lambda: piped(fixed(LinearSVC(), threshold=-0.6)),
    "first margin": lambda: piped(
        fixed(threshold=1.5, pos_label="accept", response_method="decision_function")
    ),
    "tied votes": lambda: piped(fixed(KNeighborsClassifier(4), threshold=0.75, pos_label="accept")),
    "tuned": lambda: piped(tuned("refer")),
    "tuned first": lambda: piped(tuned("accept")),
    "outside": lambda: fixed(piped(LogisticRegression()), threshold=0.2),
    "searched": lambda: piped(GridSearchCV(fixed(), {"threshold": [0.2]}, cv=2)),
    "frozen": lambda: FrozenEstimator(piped(fixed(threshold=0.2)).fit(TEXTS, LABELS)),
    "platt": lambda: piped(SVC(probability=True, random_state=0)),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", THRESHOLDED)
def test_a_tuned_threshold_decides(name):
    model = THRESHOLDED[name]().fit(TEXTS, LABELS)
    assert len({*model.predict(TEXTS[:16])}) == 2
    for text in TEXTS[:16]:
        why = whyso.explain(model, text, method="occlusion")
        (own,) = model.predict([text])
        assert (why.target, codes(why)) == (own, codes(why) and ["constant-output"])
        assert f"answer for this text is “{own}”" in why.describe()
        told = [name_decision(why, edit.scores).name for edit in why.evidence]
        assert told == [model.predict([why.edited(edit)])[0] for edit in why.evidence]


def test_the_notice_tells_a_threshold_and_so_does_a_bound_method():
    model = piped(fixed(MultinomialNB(), threshold=0.2))
    model.fit(["paid early", "paid late"], ["accept", "refer"])
    for source in (model, model.predict_proba):
        told = whyso.explain(source, "paid early").describe()
        assert "is “refer”. It rates “refer” as 33.3% likely, and needs 20.0% to say so." in told


def test_a_score_just_under_its_threshold_does_not_read_as_reaching_it():
    model = whyso.model(
        lambda ts: [[0.80001, 0.19999] for _ in ts], labels=["a", "b"], threshold=0.2
    )
    assert "as 19.999% likely, and needs 20.000%" in whyso.explain(model, "x y").describe()


class Cautious(LogisticRegression):
    def predict(self, rows):
        return self.classes_[(self.predict_proba(rows)[:, 1] >= 0.1).astype(int)]


def test_a_rule_that_cannot_be_read_is_refused_until_it_is_declared():
    model = piped(Cautious()).fit(TEXTS, LABELS)
    text = next(t for t in TEXTS if 0.1 < model.predict_proba([t])[0, 1] < 0.5)
    with pytest.raises(whyso.ModelError, match=r"does not follow.*threshold="):
        whyso.explain(model, text)
    assert whyso.explain(whyso.model(model, threshold=0.1), text).target == "refer"
    assert whyso.explain(model.predict, text).target == "refer"


def test_a_tie_in_a_multi_label_model_goes_as_in_scikit_learn():
    tags = np.column_stack([LABELS == "refer", RNG.random(len(TEXTS)) < 0.5]).astype(int)
    forest = RandomForestClassifier(2, random_state=0)
    model = piped(MultiOutputClassifier(forest)).fit(TEXTS, tags)
    text = next(t for t in TEXTS if model.predict_proba([t])[1][0, 1] == 0.5)
    assert model.predict([text])[0, 1] == 0
    told = whyso.explain(model, text, target=1, method="occlusion").describe()
    assert "is not “label 1”. It rates “label 1” as 50.0% likely, and needs more than 50.0%" in told


def test_an_outlier_detector_decides_as_its_predict_and_a_cluster_is_no_score():
    model = piped(OneClassSVM()).fit(TEXTS)
    targets = [whyso.explain(model, text, method="occlusion").target for text in TEXTS[:8]]
    assert targets == model.predict(TEXTS[:8]).tolist()
    assert {*targets} == {-1, 1}
    with pytest.raises(whyso.ModelError, match="neither a classifier"):
        whyso.model(piped(KMeans(3, random_state=0)).fit(TEXTS))


def labelling(texts):
    return ["refer" if "late" in text else "accept" for text in texts]


@pytest.mark.parametrize(
    "model",
    [
        lambda: whyso.model(labelling, labels=["accept", "refer"]),
        lambda: (
            lambda texts: [
                {"accept": x == "accept", "refer": x != "accept"} for x in labelling(texts)
            ]
        ),
        lambda: piped(LinearSVC()).fit(TEXTS, labelling(TEXTS)).predict,
    ],
)
@pytest.mark.parametrize("method", ["lime", "counterfactual", "occlusion"])
def test_a_model_that_returns_labels_is_given_no_probability(model, method):
    why = whyso.explain(model(), "paid late again", method=method, poor_reasons=["again"])
    pages = why.describe(), str(why), rendered(why, "txt", audience="subject").decode()
    for page in pages:
        assert "refer" in page
        assert not [word for word in ("likely", "probability", "rating") if word in page]


def test_probabilities_that_are_smoothed_past_one_are_still_probabilities():
    def smoothed(texts):
        return chances([30 if "good" in text else -2 for text in texts]) + 1e-5

    why = whyso.explain(smoothed, "good soup")
    assert why.scores == pytest.approx([0.00001, 1.00001])
    assert (why.scale, why.model.output, why.top(1)[0].text) == ("log-odds", "probability", "good")


@pytest.mark.parametrize("method", ["lime", "sufficient"])
@pytest.mark.parametrize(
    ("value", "stand_ins"), [(0, {"vip": 0}), (None, None), ("no", {"vip": "no"})]
)
def test_a_field_that_holds_its_stand_in_is_shown_as_not_tested(method, value, stand_ins):
    def deny(rows):
        return chances([3 * (row["vip"] == value) + ("late" in row["text"]) - 3.5 for row in rows])

    model = whyso.model(deny, stand_ins=stand_ins)
    why = whyso.explain(model, {"text": "my parcel came late", "vip": value}, method=method)
    assert (why.trust.level, codes(why)) == ("partly checked", ["untested"])
    assert "Not tested: 'vip'" in str(why)
    assert "never changed “vip”" in why.describe()
