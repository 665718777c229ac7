"""An audit matches the data's labels to the model's by name, or by numbers that it declares."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import whyso
from tests.audits.helpers import (
    EVEN,
    LABELS,
    lexicon,
    quick_audit,
    relied_on,
)
from tests.servers import scripted
from tests.support import whyso_says

TOPICS, NAMES = ["goal", "vote", "chip"], ["sport", "world", "tech"]
TAGS = ["rain", "wind", "fog"]
WEATHER = ["rain today", "wind today", "rain and wind", "fog today"]


def fitted(labels, final=None):
    return make_pipeline(CountVectorizer(), final or MultinomialNB()).fit(
        TOPICS[: len(labels)], labels
    )


def rows(labels, texts=TOPICS, column="label"):
    return [{"text": text, column: label} for text, label in zip(texts, labels, strict=False)]


def tags(texts):
    return [[0.9 if tag in text else 0.1 for tag in TAGS] for text in texts]


@pytest.mark.integration
def test_only_a_column_of_labels_stands_in_for_another():
    numbered = [row | {"label_name": "x", "label": LABELS.index(row["label"])} for row in EVEN]
    assert quick_audit(lexicon(), numbered).accuracy == 1
    with pytest.raises(whyso.InputError, match="column 'label'"):
        quick_audit(lexicon(), [row | {"label": "x", "category": 1} for row in EVEN])


@pytest.mark.integration
def test_one_label_of_a_multi_label_model_and_a_regression_with_a_threshold():
    def tags(texts):
        return [[0.9 if word in text else 0.2 for word in ("table", "great")] for text in texts]

    model = whyso.model(tags, labels=["furniture", "praise"], task="multi-label")
    data = [{"text": row["text"], "label": "great" in row["text"]} for row in EVEN]
    result = quick_audit(model, data, target="praise")
    assert (result.labels, result.accuracy) == (("not praise", "praise"), 1)
    assert {term: each.label for term, each in relied_on(result).items()} == {"great": "praise"}
    listed = [row | {"label": ["furniture", *["praise"] * row["label"]]} for row in data]
    apart = [{"text": row["text"], "praise": int(row["label"]), "label": "x"} for row in data]
    assert (
        quick_audit(model, listed, target="praise")
        == quick_audit(model, apart, target="praise")
        == result
    )
    with pytest.raises(whyso.SettingError, match=r"--target.*'furniture', 'praise'"):
        quick_audit(model, data)

    stars = [{"text": row["text"], "label": 1.5 + 3 * row["label"]} for row in data]
    rating = whyso.model(lambda ts: [1 + 4 * ("great" in t) for t in ts], threshold=3)
    assert quick_audit(rating, stars).accuracy == 1
    with pytest.raises(whyso.ModelError, match="threshold"):
        quick_audit(rating.source, stars)


@pytest.mark.parametrize("names", [("1", "2"), ("neg", "pos"), ("-1", "1"), ("awful", "good")])
def test_labels_that_are_not_the_models_are_refused(names):
    data = [row | {"label": names[row["label"] == "good"]} for row in EVEN]
    with pytest.raises(
        whyso.InputError, match=f"'{names[0]}', '{names[1]}'.*'bad', 'good'.*--labels"
    ):
        quick_audit(lexicon(), data)


def test_numbers_are_asked_about_where_the_names_are_only_sorted():
    with pytest.raises(whyso.InputError, match=r"'0', '1', '2'.*'sport', 'tech', 'world'.*order"):
        quick_audit(fitted(NAMES), rows([0, 1, 2]))


@pytest.mark.parametrize(
    ("fitted_on", "labels", "given"),
    [
        (NAMES, NAMES, [0, 1, 2]),
        (NAMES, {"sport": 1, "world": 2, "tech": 3}, [1, 2, 3]),
        (NAMES, {"sport": "games"}, NAMES),
        ([1, 2, 3], NAMES, [1, 2, 3]),
        ([-1, 1], NAMES[:2], [-1, 1]),
        (["no", "yes"], None, [0, 1]),
        (["yes", "no"], None, [True, False]),
    ],
)
@pytest.mark.integration
def test_labels_match_once_it_is_known_which_is_which(fitted_on, labels, given):
    assert quick_audit(whyso.model(fitted(fitted_on), labels=labels), rows(given)).accuracy == 1


@pytest.mark.parametrize("given", [[1, 2, 3], [0, 1, 1], [1, 2, 2, 3]])
def test_another_numbering_is_refused(given):
    model = whyso.model(fitted([0, 1, 2]).predict_proba, labels=NAMES)
    with pytest.raises(whyso.InputError, match="which stands for which"):
        quick_audit(model, rows(given, [*TOPICS, "goal again"]))


def test_the_command_line_renames_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whyso.fit_glassbox(rows(NAMES * 9, [f"{t} {n}" for n in range(9) for t in TOPICS])).save(
        "m.json"
    )
    told = whyso_says("explain goal --model m.json --labels sport=games,tech=IT --format text")
    assert "is “games”" in told


def test_a_server_declares_its_numbers():
    def answer(body, number):
        signs = [1 if "win" in text else -1 for (text,) in body["inputs"]]
        return [[{"label": "ham", "score": -x}, {"label": "spam", "score": x}] for x in signs]

    info = {"model_type": {"classifier": {"id2label": {"0": "spam", "1": "ham"}}}}
    with scripted(answer, info) as server:
        result = quick_audit(f"{server.url}/predict", rows([0, 1], ["win now", "see you"]))
    assert (result.labels, result.accuracy) == (("spam", "ham"), 1)


def test_a_tuned_threshold_decides_in_an_audit():
    model = fitted(["a", "b"], FixedThresholdClassifier(MultinomialNB(), threshold=0.2))
    texts = ["goal", "vote", "goal goal goal"]
    assert model.predict(texts).tolist() == ["b", "b", "a"]
    assert quick_audit(model, rows(model.predict(texts), texts)).accuracy == 1


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        (["0", "1", "0,1", "2"], "label"),
        (["0", "1", "1,0", "2"], "label"),
        ([[0], [1], [0, 1], [2]], "labels"),
        (["rain", "wind", "wind; rain", "fog"], "label"),
        (["1,0,0", "0,1,0", "1,1,0", "0,0,1"], "label"),
        ([np.array(x) for x in ([1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1])], "label"),
        (["yes", "no", "yes", "no"], "label"),
        (["rain", "not rain", "rain", "not rain"], "label"),
        ([1, 0, 1, 0], "rain"),
    ],
)
@pytest.mark.integration
def test_a_column_of_tags_is_read_in_one_way(cells, column):
    model = whyso.model(tags, labels=TAGS, task="multi-label")
    assert quick_audit(model, rows(cells, WEATHER, column), target="rain").accuracy == 1


def test_lone_zeros_and_ones_could_be_tags_or_answers():
    model = whyso.model(tags, labels=TAGS, task="multi-label")
    with pytest.raises(whyso.InputError, match="name the column 'rain'"):
        quick_audit(model, rows([0, 1], WEATHER), target="rain")
