"""Scoring masks without their texts gives what the texts give, or is declined."""

import re

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import whyso
from tests.models.sklearn.support import LIKED, MOODS, TEXT, fitted
from tests.support import by_text, corpus
from whyso.core.document import Document
from whyso.core.segments import Removal
from whyso.models.sklearn.mask_scoring import MaskVectoriser
from whyso.units.segment import Segmenter

PIECES = "ab B c1 the not 3.5 don't é e\u0301 — , ! _ \0 ™ ΑΣ 我 喜欢 अच्छी ²".split()  # noqa: SIM905


def test_logistic_regression_on_counts_gives_back_its_coefficients():
    model = fitted(CountVectorizer(), LogisticRegression(), labels=LIKED)
    why = whyso.explain(model, TEXT, unit="bag", target=True)
    coefficient = dict(zip(model[0].get_feature_names_out(), model[1].coef_[0], strict=True))
    expected = {f.text: len(f.spans) * coefficient.get(f.text.lower(), 0) for f in why.features}
    assert by_text(why) == pytest.approx(expected)
    assert why.run.path == "coefficients"


@pytest.mark.parametrize(
    "steps",
    [
        (TfidfVectorizer(), LogisticRegression()),
        (TfidfVectorizer(ngram_range=(1, 2), stop_words="english"), MultinomialNB()),
        (CountVectorizer(), TfidfTransformer(), TruncatedSVD(3), LogisticRegression()),
        (
            make_pipeline(TfidfVectorizer(), "passthrough"),
            RandomForestClassifier(10, random_state=0),
        ),
    ],
)
def test_the_count_path_gives_what_the_strings_give(steps):
    model = fitted(*steps)
    fast = whyso.explain(model, TEXT, budget=4_096)
    slow = whyso.explain(
        lambda texts: model.predict_proba(texts),
        TEXT,
        budget=4_096,
        method=whyso.Lime(scale=fast.scale),
    )
    assert fast.run.path in ("coefficients", "count-vectors")
    assert slow.run.path == "texts"
    assert fast.prediction == dict(zip(model.classes_, model.predict_proba([TEXT])[0], strict=True))
    np.testing.assert_allclose(fast.values, slow.values, atol=1e-10)


@given(
    text=st.lists(st.sampled_from([*PIECES, " ", " ", "\n"]), min_size=2, max_size=12).map("".join),
    unit=st.sampled_from(["word", "word", "bag", "char", "sentence", r"\w+", r"\w"]),
    kind=st.sampled_from([CountVectorizer, TfidfVectorizer]),
    options=st.fixed_dictionaries(
        {
            "ngram_range": st.sampled_from([(1, 1), (1, 3), (2, 2)]),
            "stop_words": st.sampled_from([None, ["the", "not"]]),
            "strip_accents": st.sampled_from([None, None, "ascii", "unicode"]),
            "token_pattern": st.sampled_from([r"(?u)\b\w\w+\b", r"\w+", r"\S+"]),
            "binary": st.booleans(),
            "lowercase": st.booleans(),
        }
    ),
)
@settings(max_examples=600)
def test_mask_vectors_are_exact_or_declined(text, unit, kind, options):
    if unit.startswith("\\"):
        unit = [match.span() for match in re.finditer(unit, text)]
    assume(text.strip() and unit)
    segments = Segmenter(Document.of(text)).cut(unit)
    masks = np.random.default_rng(0).random((40, len(segments))) < 0.6
    texts = segments.build(masks)
    vectoriser = kind(**options).fit([*texts, "some other words"])
    if vectorise := MaskVectoriser.of(vectoriser, segments):
        expected = vectoriser.transform(texts).toarray()
        np.testing.assert_allclose(vectorise(masks).toarray(), expected, atol=1e-12)


@given(
    words=st.lists(st.sampled_from([*TEXT.split(), "unheard", "\n"]), min_size=1, max_size=12),
    unit=st.sampled_from(["word", "bag", "line"]),
    token=st.sampled_from([None, "good", "unheard"]),
    labels=st.sampled_from([LIKED, MOODS]),
    options=st.fixed_dictionaries(
        {
            "norm": st.sampled_from(["l2", "l1", None]),
            "use_idf": st.booleans(),
            "sublinear_tf": st.booleans(),
            "binary": st.booleans(),
        }
    ),
)
@settings(max_examples=60)
def test_the_coefficients_score_masks_and_switches_as_the_pipeline_does(
    words, unit, token, labels, options
):
    text = " ".join(word.strip(",;") for word in words)
    assume(text.strip())
    pipeline = fitted(TfidfVectorizer(**options), LogisticRegression(), labels=labels)
    segments = Segmenter(Document.of(text), removal=Removal("mask", token)).cut(unit)
    size, scorer = len(segments), whyso.model(pipeline).mask_scorer(segments)
    masks = np.random.default_rng(0).random((4, size)) < np.linspace(0, 1, 4)[:, None]
    switched = (masks[:, None] ^ np.eye(size, dtype=bool)).reshape(-1, size)
    expected = pipeline.predict_proba(segments.build(switched))
    np.testing.assert_allclose(scorer.score(switched), expected, atol=1e-12)
    np.testing.assert_allclose(scorer.switched(masks), expected.reshape(4, size, -1), atol=1e-12)


@pytest.mark.parametrize(
    ("vectoriser", "text", "options"),
    [
        (TfidfVectorizer(analyzer="char_wb"), TEXT, {}),
        (TfidfVectorizer(preprocessor=lambda text: text.replace("not ", "not_")), TEXT, {}),
        (TfidfVectorizer(), "good 我喜欢这部电影因为很好看", {}),
        (TfidfVectorizer(), "good film", {"unit": "char"}),
        (TfidfVectorizer(), TEXT, {"removal": "mask"}),
    ],
)
def test_strings_are_used_where_counts_could_differ(vectoriser, text, options):
    assert (
        whyso.explain(fitted(vectoriser, LogisticRegression()), text, **options).run.path == "texts"
    )


def test_a_difference_that_only_shows_in_the_answers_is_caught_too():
    model = fitted(CountVectorizer(), LogisticRegression())
    model[0].build_analyzer = lambda: lambda text: text.lower().split()[:2]
    why = whyso.explain(model, TEXT, budget=200)
    assert why.run.path == "texts"
    for edit in why.evidence:
        assert edit.scores == pytest.approx(model.predict_proba([why.edited(edit)])[0])


@pytest.mark.integration
def test_real_posts_take_the_count_path_and_score_the_same():
    posts = corpus("20news/train")[::4]
    texts = [post["text"] for post in posts]
    vectoriser = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)).fit(texts)
    taken = 0
    for text in texts[:20]:
        segments = Segmenter(Document.of(text)).cut("word")
        if vectorise := MaskVectoriser.of(vectoriser, segments):
            masks = np.random.default_rng(0).random((20, len(segments))) < 0.6
            assert abs(vectorise(masks) - vectoriser.transform(segments.build(masks))).max() < 1e-12
            taken += 1
    assert taken >= 18
