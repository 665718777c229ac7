import re

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, LinearSVC

import whyso
from tests.support import by_text, codes, corpus
from whyso.core.document import Document
from whyso.models.sklearn.counts import MaskVectoriser
from whyso.units.segment import Segmenter

TEXTS = [
    "a good warm film",
    "good acting, not dull",
    "a dull cold film",
    "the food was not good",
    "plain film, plain food",
    "a plain story",
] * 2
MOODS = ["up", "up", "down", "down", "flat", "flat"] * 2
LIKED = [mood == "up" for mood in MOODS]
TAGS = np.array([["good" in text, "film" in text, "food" in text] for text in TEXTS], dtype=int)
PIECES = "ab B c1 the not 3.5 don't é e\u0301 — , ! _ ™ ΑΣ 我 喜欢 अच्छी ²".split()  # noqa: SIM905
TEXT = "The food was not good, a dull film; good acting"


def fitted(*steps, labels=MOODS):
    return make_pipeline(*steps).fit(TEXTS, labels)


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


@pytest.mark.parametrize("classifier", [LinearSVC(), RidgeClassifier(), SVC()])
@pytest.mark.parametrize("labels", [MOODS, LIKED])
def test_a_margin_is_explained_and_called_a_margin(classifier, labels):
    model = fitted(TfidfVectorizer(), classifier, labels=labels)
    why = whyso.explain(model, TEXT)
    margins = model.decision_function([TEXT])[0]
    assert why.scores == pytest.approx(margins if labels is MOODS else [-margins, margins])
    assert why.target == model.predict([TEXT])[0]
    assert why.scale == "margin"
    assert "margin" in str(why)
    assert "probability" not in str(why)


@pytest.mark.parametrize(
    ("classifier", "own"),
    [
        (OneVsRestClassifier(LogisticRegression()), lambda m, x: m.predict_proba(x)[0]),
        (OneVsRestClassifier(LinearSVC()), lambda m, x: m.decision_function(x)[0]),
        (RidgeClassifier(), lambda m, x: m.decision_function(x)[0]),
        (ClassifierChain(LogisticRegression()), lambda m, x: m.predict_proba(x)[0]),
        (
            MultiOutputClassifier(LogisticRegression()),
            lambda m, x: np.array(m.predict_proba(x))[:, 0, 1],
        ),
        (
            RandomForestClassifier(random_state=0),
            lambda m, x: np.array(m.predict_proba(x))[:, 0, 1],
        ),
        (
            MultiOutputClassifier(LinearSVC()),
            lambda m, x: [e.decision_function(m[0].transform(x))[0] for e in m[1].estimators_],
        ),
    ],
)
def test_multi_label_pipelines(classifier, own):
    model = fitted(CountVectorizer(), classifier, labels=TAGS)
    text = "a good film with warm food"
    why = whyso.explain(whyso.model(model, labels=["good", "film", "food"]), text)
    assert why.model.task == "multi-label"
    assert why.scores == pytest.approx(own(model, [text]))
    assert [why.features[row.argmax()].text for row in why.values] == ["good", "film", "food"]


def test_regressors_searches_methods_and_bare_decisions():
    ridge = fitted(TfidfVectorizer(), Ridge(), labels=np.arange(12.0))
    why = whyso.explain(ridge, TEXT)
    assert (why.model.task, why.scores) == ("regression", (ridge.predict([TEXT])[0],))

    base = make_pipeline(TfidfVectorizer(), LogisticRegression())
    search = GridSearchCV(base, {"logisticregression__C": [1, 9]}, cv=2).fit(TEXTS, MOODS)
    why = whyso.explain(search, TEXT)
    assert why.scores == pytest.approx(search.predict_proba([TEXT])[0])
    assert whyso.explain(search.best_estimator_.predict_proba, TEXT) == why

    coded = fitted(
        TfidfVectorizer(), OutputCodeClassifier(LinearSVC(), code_size=4, random_state=0)
    )
    assert whyso.explain(coded, TEXT).target == coded.predict([TEXT])[0]


def test_named_fields_reach_the_pipeline_as_a_frame():
    frame = pd.DataFrame({"title": TEXTS, "body": TEXTS[::-1]})
    columns = make_column_transformer((CountVectorizer(), "title"), (CountVectorizer(), "body"))
    model = make_pipeline(columns, LogisticRegression()).fit(frame, MOODS)
    why = whyso.explain(model, frame.iloc[0].to_dict())
    assert why.scores == pytest.approx(model.predict_proba(frame[:1])[0])


def test_tokens_are_the_vectorisers_own():
    why = whyso.explain(fitted(CountVectorizer(), LinearSVC()), "I don't, good", unit="token")
    assert list(by_text(why)) == ["don", "good"]


def test_words_outside_the_vocabulary_give_a_warning():
    model = fitted(TfidfVectorizer(), LogisticRegression())
    assert codes(whyso.explain(model, "völlig unbekannte Wörter")) == ["constant-output"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(TfidfVectorizer(), LogisticRegression()), "not fitted"),
        (fitted(TfidfVectorizer(), LogisticRegression())[1], "with its vectoriser"),
        (TfidfVectorizer().fit(TEXTS), "makes no predictions"),
        (fitted(TfidfVectorizer(), SVC(decision_function_shape="ovo")), "per pair"),
    ],
)
def test_an_estimator_that_cannot_be_explained_says_why(model, message):
    with pytest.raises(whyso.ModelError, match=message):
        whyso.explain(model, TEXT)


def test_a_skops_file_opens_only_with_its_types_trusted(tmp_path):
    path = tmp_path / "model.skops"
    model = fitted(FunctionTransformer(list), TfidfVectorizer(), LogisticRegression())
    model.steps[0] = ("own", FunctionTransformer(lower_all))
    skops.io.dump(model, path)
    with pytest.raises(whyso.ModelError, match=r"lower_all.*--trust"):
        whyso.model(path)
    why = whyso.explain(whyso.model(path, trusted=[f"{__name__}.lower_all"]), TEXT)
    assert why.scores == pytest.approx(model.predict_proba([TEXT])[0])

    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(whyso.ModelError, match="Cannot open"):
        whyso.model(path)


def lower_all(texts):
    return [text.lower() for text in texts]
