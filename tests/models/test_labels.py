"""The names that a user gives a model's labels are matched to the model's own."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import whyso


def fitted(*labels, texts=("awful soup", "lovely soup", "plain soup")):
    return make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts[: len(labels)], labels)


SOUP = fitted("negative", "positive")
THREE = fitted("negative", "positive", "neutral")


@given(
    st.permutations(["negative", "positive", "neutral"]),
    st.sampled_from([str, str.upper, str.title]),
)
def test_the_models_own_names_are_matched_in_any_order_and_case(names, spelt):
    why = whyso.explain(whyso.model(THREE, labels=[*map(spelt, names)]), "lovely soup")
    own = zip(THREE.classes_, THREE.predict_proba(["lovely soup"])[0], strict=True)
    assert why.prediction == pytest.approx({spelt(name): score for name, score in own})
    assert why.target == spelt("positive")


@pytest.mark.parametrize(
    "labels", [["good", "bad"], ["bad", "good"], ["Pos", "Neg"], ["Positive", "other"]]
)
def test_other_names_for_sorted_labels_must_be_paired_with_them(labels):
    with pytest.raises(whyso.SettingError, match=r"'negative', 'positive'.*negative=NAME"):
        whyso.model(SOUP, labels=labels)


@pytest.mark.parametrize(
    ("model", "labels", "target"),
    [
        (SOUP, {"positive": "good", "NEGATIVE": "bad"}, "good"),
        (SOUP, {"negative": "bad"}, "positive"),
        (SOUP, ["negative", "good"], "good"),
        (SOUP, ["neg", "pos"], "pos"),
        (SOUP, [1, 2], 2),
        (fitted(0, 1), ["bad", "good"], "good"),
        (fitted(False, True), ["bad", "good"], "good"),
        (fitted(0, 1), [1, 2], 2),
    ],
)
def test_labels_are_renamed_where_it_is_clear_which_is_which(model, labels, target):
    assert whyso.explain(whyso.model(model, labels=labels), "lovely soup").target == target


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (fitted(0, 1), {"labels": [1, 0]}, "not clear"),
        (SOUP, {"labels": {"nice": "good"}}, "no label 'nice'"),
        (SOUP, {"labels": {"negative": "positive"}}, "only once"),
        (SOUP, {"labels": ["positive", "negative"], "threshold": 0.2}, "second of two"),
        (len, {"labels": {0: "bad"}}, "as a list"),
    ],
)
def test_names_that_could_be_misread_are_refused(model, options, message):
    with pytest.raises(whyso.SettingError, match=message):
        whyso.model(model, **options)
