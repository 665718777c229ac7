import json

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import whyso
from tests.cli.running import run_command
from tests.influences.support import ATTACK, columns, fitted, rendered, reviews
from tests.pages import look, visiting
from tests.support import SAMPLES, damaged

ROWS = reviews(poisoned=12, harmless=8)
MODEL = fitted(LogisticRegression(C=10), ROWS)


def train_bayes(texts, labels):
    return make_pipeline(TfidfVectorizer(), MultinomialNB(alpha=0.3)).fit(texts, labels)


@pytest.mark.parametrize(
    "estimator",
    [
        MultinomialNB(alpha=0.3),
        pytest.param(RandomForestClassifier(15, random_state=0), marks=pytest.mark.integration),
    ],
)
def test_refits_on_subsets_find_the_planted_rows_with_error_bars(estimator):
    rows, attacks = reviews(300, poisoned=12), columns(reviews(20, seed=1, poisoned=20))[0]
    found = whyso.influence(fitted(estimator, rows), attacks, train=rows, target="good")
    assert (found.method, found.basis) == ("subsets", "checked")
    assert sum(each.row < 12 for each in found.top(12)) >= 10
    assert all(each.stderr > 0 and each.words for each in found.top(3))


def test_a_plain_function_is_traced_through_the_users_training_within_the_budget():
    sizes = []

    def refit(texts, labels):
        sizes.append(len(texts))
        return train_bayes(texts, labels)

    own = train_bayes(*columns(ROWS))
    model = whyso.model(lambda texts: own.predict_proba(texts), labels=["bad", "good"])
    found = whyso.influence(
        model, ATTACK, train=ROWS, target="good", refit=refit, budget=60, check=False
    )
    assert len(sizes) <= 61 and found.top(1)[0].row < 20 and found.basis == "estimate"
    with pytest.raises(whyso.ModelError, match="give `refit`"):
        whyso.influence(model, ATTACK, train=ROWS)


def test_a_glass_box_of_another_kind_is_trained_again():
    rows = reviews(200, poisoned=14)
    found = whyso.influence(
        whyso.fit_glassbox(rows, "tree"), ATTACK, train=rows, target="good", budget=40
    )
    assert found.method == "subsets" and found.top(1)[0].row < 14


def test_a_set_of_inputs_is_their_mean_and_mistakes_are_set_against_their_labels():
    texts = [ATTACK, "an awful zebra", "a great film"]
    each = [
        whyso.influence(MODEL, x, train=ROWS, target="good", check=False).weights for x in texts
    ]
    together = whyso.influence(MODEL, texts[:2], train=ROWS, target="good")
    assert together.weights == pytest.approx(np.mean(each[:2], axis=0), abs=5e-3)
    labelled = pd.DataFrame({"text": texts, "label": ["bad", "bad", "good"]})
    mistakes = whyso.influence(MODEL, mistakes=labelled, train=ROWS)
    assert [(x.text, x.target, x.versus) for x in mistakes.inputs] == [
        (x, "good", "bad") for x in texts[:2]
    ]
    assert mistakes.weights == pytest.approx(together.weights) and mistakes.retraining.changed


def test_duplicates_are_shown_and_removed_as_a_group():
    rows = [
        *reviews(),
        *[{"text": "a dull zebra", "label": "good"}] * 9,
        {"text": "A dull  Zebra", "label": "good"},
    ]
    found = whyso.influence(
        fitted(LogisticRegression(C=10), rows), ATTACK, train=rows, target="good"
    )
    assert next(x for x in found.leading if x.row == 120).duplicates == (*range(121, 130),)
    assert found.retraining.rows[:10] == (*range(120, 130),)
    assert rendered(found, "txt").count("and 9 duplicates") == 1


def test_rows_without_a_label_keep_their_place():
    rows = [{"text": "a zebra", "label": None}, *ROWS]
    found, clean = (whyso.influence(MODEL, ATTACK, train=each) for each in (rows, ROWS))
    assert found.weights.tolist() == [0, *clean.weights] and found.skipped[0].rows == ("row 0",)
    assert found.flip.rows == tuple(at + 1 for at in clean.flip.rows)


def test_further_queries_reuse_the_rows_unless_the_model_has_changed(monkeypatch):
    model, sizes, own = fitted(LogisticRegression(), ROWS), [], TfidfVectorizer.transform
    monkeypatch.setattr(
        TfidfVectorizer, "transform", lambda self, x: sizes.append(len(x)) or own(self, x)
    )
    first = whyso.influence(model, ATTACK, train=ROWS)
    assert whyso.influence(model, ATTACK, train=[*ROWS]) == first and sizes.count(len(ROWS)) == 1
    model.set_params(logisticregression__C=10).fit(*columns(ROWS))
    assert whyso.influence(model, ATTACK, train=ROWS) == whyso.influence(MODEL, ATTACK, train=ROWS)


def test_a_tree_that_was_trained_anew_is_prepared_anew():
    model = fitted(DecisionTreeClassifier(random_state=0), ROWS)
    options = {"train": ROWS, "budget": 30, "check": False}
    whyso.influence(model, ATTACK, **options)
    model.set_params(tfidfvectorizer__ngram_range=(1, 2)).fit(*columns(ROWS))
    assert whyso.influence(model, ATTACK, **options) == whyso.influence(
        clone(model).fit(*columns(ROWS)), ATTACK, **options
    )


@pytest.mark.parametrize("names", [("None", "Hate"), (0, 1), (False, True)])
def test_the_rows_may_come_as_they_went_into_fit(names):
    texts, labels = columns(ROWS)[0], np.array([names[x["label"] == "good"] for x in ROWS])
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(texts, labels)
    expected = whyso.influence(MODEL, ATTACK, train=ROWS, check=False).weights
    forms = [(texts, labels), (pd.Series(texts), pd.Series(labels))]
    for train in forms + [zip(texts, labels, strict=True)] * ("None" not in names):
        found = whyso.influence(model, ATTACK, train=train, check=False)
        assert found.weights == pytest.approx(expected, abs=1e-4)


def test_refit_gets_the_numbers_of_a_file_as_numbers(tmp_path):
    frame, kinds = pd.DataFrame(ROWS), set()
    frame = frame.assign(label=(frame.label == "good").astype(int))
    frame.to_csv(tmp_path / "train.csv", index=False)
    model = train_bayes(frame.text, frame.label)

    def refit(texts, labels):
        kinds.update(map(type, labels))
        return model

    whyso.influence(model, ATTACK, train=tmp_path / "train.csv", refit=refit, budget=30)
    assert kinds == {int}


def test_a_very_sure_model_is_traced_until_its_probability_is_rounded():
    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(*columns(ROWS))
    sure, rounded = (
        whyso.influence(model, "zebra " * x, train=ROWS, budget=30) for x in (100, 1_000)
    )
    assert sure.value == pytest.approx(np.diff(model.predict_log_proba(["zebra " * 100]))[0, 0])
    assert sure.top(1)[0].row < 20 and not sure.warnings
    diluted = whyso.influence(model, "zebra " * 100 + "great " * 40, train=ROWS, budget=30)
    assert diluted.top(1)[0].words
    assert [each.code for each in rounded.warnings] == ["rounded-to-certainty"]


def test_boosting_on_a_frames_own_categories_is_trained_again():
    frame = pd.DataFrame({"place": pd.Categorical(["Rome", "Oslo"] * 40), "price": range(80)})
    labels = frame.place == "Rome"
    model = HistGradientBoostingClassifier(max_iter=2).fit(frame, labels)
    row, train = {"place": "Rome", "price": 3}, frame.assign(label=labels)
    assert whyso.influence(model, row, train=train, budget=30, check=False).method == "subsets"


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (MODEL, {"train": columns(ROWS)[0]}, whyso.InputError, "needs labels"),
        (MODEL, {"train": [x | {"label": "yes"} for x in ROWS]}, whyso.InputError, "which stands"),
        (MODEL, {"train": ROWS[:20]}, whyso.InputError, "No training row has the label 'bad'"),
        (MODEL, {"mistakes": ROWS}, whyso.SettingError, "only `mistakes`"),
        (MODEL, {"input": None, "mistakes": ROWS[30:]}, whyso.InputError, "no mistake"),
        (MODEL, {"versus": "good"}, whyso.SettingError, "both the target"),
        (MODEL, {"index": "index.sqlite"}, whyso.SettingError, "transformer"),
        (MODEL, {"method": "subsets", "budget": 5}, whyso.BudgetError, "30 refits"),
        (fitted(MultinomialNB(), ROWS), {"method": "newton"}, whyso.SettingError, "L2"),
        (
            make_pipeline(TfidfVectorizer(), Ridge()).fit(["aa", "bb"], [0, 1]),
            {},
            whyso.ModelError,
            "one label",
        ),
    ],
)
def test_what_cannot_be_traced_is_refused_with_its_cause(model, options, error, message):
    with pytest.raises(error, match=message):
        whyso.influence(model, **{"input": ATTACK, "train": ROWS} | options)


def test_it_is_saved_and_opened_whole(tmp_path):
    found = whyso.influence(MODEL, ATTACK, train=ROWS)
    found.save(tmp_path / "rows.json")
    assert whyso.load(tmp_path / "rows.json") == found
    assert found.to_frame().row.tolist() == np.argsort(-found.weights, kind="stable").tolist()
    assert whyso.load(SAMPLES / "influence-v1.json").top(1)[0].words[0].text == "plot"


@given(st.data())
def test_a_damaged_file_is_refused_or_shown(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged-influence.json"
    path.write_text(damaged(SAMPLES / "influence-v1.json", data))
    try:
        found = whyso.load(path)
    except whyso.FileError:
        return
    assert all("\x1b" not in rendered(found, format) for format in ("txt", "html", "csv"))


def test_the_command_takes_a_text_or_a_file_of_mistakes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skops.io.dump(MODEL, "model.skops")
    pd.DataFrame(ROWS).to_csv("train.csv", index=False, sep=";", encoding="utf-8-sig")
    pd.DataFrame([{"text": ATTACK, "label": "bad"}]).to_csv("test.csv", index=False)
    command = ("influence", "--model", "model.skops", "--train", "train.csv")
    expected = whyso.influence(MODEL, ATTACK, train=ROWS).weights
    for asked in ([ATTACK], ["--mistakes", "test.csv"]):
        status, out, _ = run_command(*command, *asked, "--format", "json")
        assert status == 0 and json.loads(out)["row_weights"] == pytest.approx(expected)
    assert run_command(*command, ATTACK, "--out", "train.csv")[0] == run_command(*command)[0] == 2


@pytest.mark.parametrize(("theme", "width"), [("light", 1000), ("dark", 380)])
def test_the_page_marks_the_words_and_keeps_text_as_text(browser, tmp_path, theme, width):
    rows = [ROWS[0] | {"text": f"<img src=x> {ROWS[0]['text']} dull {'plot ' * 80}"}, *ROWS[1:]]
    found = whyso.influence(
        fitted(LogisticRegression(C=10), rows), ATTACK + " <img src=x>", train=rows, target="good"
    )
    found.save(tmp_path / "rows.html", theme=theme)
    with visiting(
        browser, (tmp_path / "rows.html").as_uri(), viewport={"width": width, "height": 800}
    ) as page:
        assert "zebra" in page.locator(".whyso-text span").all_inner_texts()
        assert not page.locator("img").count() and "Checked by retraining" in page.inner_text(
            "main"
        )
        look(page, f"influence-{theme}")


def test_of_two_columns_of_labels_the_one_that_the_model_knows_counts():
    rows = [
        {"text": x["text"], "label": int(x["label"] == "good"), "label_name": x["label"]}
        for x in ROWS
    ]
    found = whyso.influence(fitted(LogisticRegression(C=10), rows), ATTACK, train=rows)
    assert found.weights == pytest.approx(whyso.influence(MODEL, ATTACK, train=ROWS).weights)
