"""A prediction can be worked out from an overview's page, by readers with none of whyso's code."""

import json
import math
import re
import unicodedata
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, Normalizer
from sklearn.svm import LinearSVC

import whyso
from tests.glassbox.boxes import WORD, box, page_of, reviews, run_page
from tests.support import SAMPLES
from whyso.glassbox import LinearClassifier
from whyso.glassbox.inference import folded_words
from whyso.glassbox.report import OVERVIEWS

TEXTS = ["Not GREAT.Dull,  wéak film", "a fine fine fine plot", "unseen", "so very stale a story"]


def fitted(*steps):
    rows = reviews(200)
    return make_pipeline(*steps).fit([row["text"] for row in rows], [row["label"] for row in rows])


def listed(page, title):
    """The lines under a heading, as terms with their figures."""
    lines = page.partition(f"\n{title}\n")[2].partition("\n\n")[0]
    found = re.findall(rf"^ +([-+\d.e]*) *({WORD})$", lines, re.MULTILINE)
    return {json.loads(term): float(figure or 0) for figure, term in found}


def terms_of(text, prose, page):
    text = text.lower() if "in lower case" in prose else text
    if "Take the accents off" in prose:
        text = "".join(
            c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
        )
    span = re.search(r"A term is any (\d)(?: to (\d))?", prose)
    lengths = range(int(span[1]), int(span[2] or span[1]) + 1) if span else [1]
    if "characters in a row" in prose:
        whole = [re.sub(r"\s\s+", " ", text)]
        pieces = [f" {each} " for each in text.split()] if "such a piece" in prose else whole
        short = [p for p in pieces if len(p) < lengths[0] and "shorter is a term" in prose]
        return short + [
            p[at : at + n] for p in pieces for n in lengths for at in range(len(p) - n + 1)
        ]
    pattern = re.search(r"the expression (\S+) \.", prose)
    words = re.findall(pattern[1] if pattern else r"\w{2,}", text)
    words = [word for word in words if word not in listed(page, "Stop words")]
    return [" ".join(words[at : at + n]) for n in lengths for at in range(len(words) - n + 1)]


def score_by_hand(page, text):
    page = page.replace("−", "-")
    prose, weights = " ".join(page.split()), listed(page, "The whole model")
    tables = {name: listed(page, f"Each term's {name}") for name in ("IDF", "scale factor")}
    known = {*weights, *listed(page, "All terms"), *tables["IDF"], *tables["scale factor"]}
    values = {t: n for t, n in Counter(terms_of(text, prose, page)).items() if t in known}
    for step in re.split(r"\. ", prose.split("listed below. ")[-1].split("The whole model")[0]):
        own = [*values.values()]
        if above := re.search(r"above (\S+) by 1", step):
            values = {t: float(x > float(above[1])) for t, x in values.items()}
        elif "1 + ln v" in step:
            values = {t: 1 + math.log(x) for t, x in values.items()}
        elif table := re.search(r"its term's (IDF|scale factor)", step):
            values = {t: x * tables[table[1]][t] for t, x in values.items()}
        elif step.startswith("Divide") and own:
            total = (
                math.hypot(*own) if "squares" in step else sum(own) if "sum" in step else max(own)
            )
            values = {t: x / total for t, x in values.items()}
    start = float(re.search(r"Start at (\S+)\. Add", prose)[1])
    return start + sum(weights.get(term, 0) * value for term, value in values.items())


@pytest.mark.parametrize(
    "front",
    [
        lambda: [TfidfVectorizer()],
        lambda: [TfidfVectorizer(ngram_range=(1, 2), stop_words="english", sublinear_tf=True)],
        lambda: [TfidfVectorizer(strip_accents="unicode", norm="l1"), SelectKBest(k=5)],
        lambda: [TfidfVectorizer(lowercase=False, use_idf=False, token_pattern=r"\S+")],
        lambda: [TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 5), binary=True)],
        lambda: [CountVectorizer(analyzer="char", ngram_range=(2, 3)), MaxAbsScaler()],
        lambda: [CountVectorizer(), SelectKBest(k=8), TfidfTransformer()],
        lambda: [CountVectorizer(), Normalizer("max"), SelectKBest(k=8)],
    ],
)
def test_a_pipelines_score_can_be_worked_out_from_its_page(front, tmp_path):
    model = fitted(*front(), LogisticRegression())
    whyso.overview(model).save(tmp_path / "a.json")
    page = page_of(whyso.load(tmp_path / "a.json"))
    by_hand = [score_by_hand(page, text) for text in TEXTS]
    assert by_hand == pytest.approx(model.decision_function(TEXTS), abs=3e-3)


@pytest.mark.parametrize("final", [MultinomialNB(), BernoulliNB(), BernoulliNB(binarize=0.4)])
def test_so_can_that_of_naive_bayes(final):
    model = fitted(TfidfVectorizer(), final)
    bad, good = model.predict_log_proba(TEXTS).T
    by_hand = [score_by_hand(page_of(whyso.overview(model)), text) for text in TEXTS]
    assert by_hand == pytest.approx(good - bad, abs=3e-3)


@pytest.mark.parametrize(
    ("final", "method"),
    [(LogisticRegression(), "predict_proba"), (LinearSVC(), "decision_function")],
)
def test_a_threshold_is_given_as_a_sum_of_weights(final, method):
    model, texts = fitted(TfidfVectorizer(), final), [row["text"] for row in reviews(60, 5)]
    page = page_of(whyso.overview(whyso.model(model, threshold=0.3)))
    cutoff = float(re.search(r"From\s(\S+)\sup", page)[1].replace("−", "-"))
    decided = getattr(model, method)(texts).reshape(60, -1)[:, -1] >= 0.3
    assert [score_by_hand(page, text) >= cutoff for text in texts] == [*decided]
    assert (decided != (model.predict(texts) == "good")).any()


@pytest.mark.parametrize("kind", ["tree", "rules"])
def test_a_leafs_answer_follows_the_threshold(kind):
    model, texts = whyso.model(box(kind), threshold=0.3), [row["text"] for row in reviews(60, 5)]
    probabilities = model.score(texts).scores[:, 1]
    page = page_of(whyso.overview(model))
    said = [run_page(page, text.split(), ("bad", "good")) for text in texts]
    assert said == ["good" if p >= 0.3 else "bad" for p in probabilities]
    assert ((probabilities > 0.3) & (probabilities < 0.5)).any()


@pytest.mark.parametrize(
    "steps",
    [
        lambda: [CountVectorizer(preprocessor=str.upper), LogisticRegression()],
        lambda: [FunctionTransformer(list), CountVectorizer(), LogisticRegression()],
        lambda: [make_union(CountVectorizer(), TfidfVectorizer()), LogisticRegression()],
        lambda: [FunctionTransformer(list), LinearClassifier(size=5)],
    ],
)
def test_a_page_that_lacks_a_step_does_not_say_that_it_can_be_run(steps):
    judgement = whyso.overview(fitted(*steps())).card.simulatable
    assert judgement.degree == "unknown" and "cannot run it from this page" in judgement.reason


def test_a_rule_gives_the_chance_of_its_own_answer():
    rows = [
        {"text": f"t{n} {'down' * (n < 99)}", "label": "urgent" if n < 99 else "routine"}
        for n in range(600)
    ]
    page = page_of(whyso.fit_glassbox(rows, "rules", size=1))
    assert 'if has "down":  urgent 99%' in page and "else:  routine 99.8%" in page


@settings(max_examples=400)
@given(st.text("aB1 .,:;'\"!?-_@/$", max_size=12))
def test_a_glass_box_cuts_words_as_its_page_says(text):
    page = " ".join(page_of(box("linear")).split())
    letters = re.search(r"A lone (.*?) between two letters", page)[1].replace(" or", "").split()
    digits = re.search(r"does a lone (.*?) between two digits", page)[1].replace(" or", "").split()
    joint = rf"(?<=[a-z])[{''.join(letters)}](?=[a-z])|(?<=\d)[{''.join(digits)}](?=\d)"
    sign = r"[^\w\s'\"]|(?<!\w)_(?!\w)"
    assert folded_words(text) == re.findall(rf"(?:{sign})+|(?:\w|{joint})+|['\"]", text.lower())


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_overview_saves_again_unchanged_and_claims_only_what_it_holds(version):
    path = SAMPLES / f"overview-v{version}.json"
    found = whyso.load(path)
    assert json.loads(OVERVIEWS.render(found, "json")) == json.loads(path.read_bytes())
    assert ("How it reads a text" in page_of(found)) == (version == 2)
    assert ("cannot run it" in " ".join(page_of(found).split())) == (version == 1)
