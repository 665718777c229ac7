"""An audit matches the data's labels to the model's by name, or by numbers that it declares."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import whyso
from tests.audits.audited import quickly
from tests.servers import scripted
from tests.support import whyso_says

TEXTS, NAMES = ["goal", "vote", "chip"], ["sport", "world", "tech"]
TAGS = ["rain", "wind", "fog"]
WEATHER = ["rain today", "wind today", "rain and wind", "fog today"]


def fitted(labels, final=None):
    return make_pipeline(CountVectorizer(), final or MultinomialNB()).fit(
        TEXTS[: len(labels)], labels
    )


def rows(labels, texts=TEXTS, column="label"):
    return [{"text": text, column: label} for text, label in zip(texts, labels, strict=False)]


def tags(texts):
    return [[0.9 if tag in text else 0.1 for tag in TAGS] for text in texts]


def test_numbers_are_asked_about_where_the_names_are_only_sorted():
    with pytest.raises(whyso.InputError, match=r"'0', '1', '2'.*'sport', 'tech', 'world'.*order"):
        quickly(fitted(NAMES), rows([0, 1, 2]))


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
def test_labels_match_once_it_is_known_which_is_which(fitted_on, labels, given):
    assert quickly(whyso.model(fitted(fitted_on), labels=labels), rows(given)).accuracy == 1


@pytest.mark.parametrize("given", [[1, 2, 3], [0, 1, 1], [1, 2, 2, 3]])
def test_another_numbering_is_refused(given):
    model = whyso.model(fitted([0, 1, 2]).predict_proba, labels=NAMES)
    with pytest.raises(whyso.InputError, match="which stands for which"):
        quickly(model, rows(given, [*TEXTS, "goal again"]))


def test_the_command_line_renames_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whyso.fit_glassbox(rows(NAMES * 9, [f"{t} {n}" for n in range(9) for t in TEXTS])).save(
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
        result = quickly(f"{server.url}/predict", rows([0, 1], ["win now", "see you"]))
    assert (result.labels, result.accuracy) == (("spam", "ham"), 1)


def test_a_tuned_threshold_decides_in_an_audit():
    model = fitted(["a", "b"], FixedThresholdClassifier(MultinomialNB(), threshold=0.2))
    texts = ["goal", "vote", "goal goal goal"]
    assert model.predict(texts).tolist() == ["b", "b", "a"]
    assert quickly(model, rows(model.predict(texts), texts)).accuracy == 1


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
def test_a_column_of_tags_is_read_in_one_way(cells, column):
    model = whyso.model(tags, labels=TAGS, task="multi-label")
    assert quickly(model, rows(cells, WEATHER, column), target="rain").accuracy == 1


def test_lone_zeros_and_ones_could_be_tags_or_answers():
    model = whyso.model(tags, labels=TAGS, task="multi-label")
    with pytest.raises(whyso.InputError, match="name the column 'rain'"):
        quickly(model, rows([0, 1], WEATHER), target="rain")
