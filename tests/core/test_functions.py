import numpy as np
import pandas as pd
import pytest
import torch

import whyso
from tests.support import SENTIMENT, Recorder, additive, by_text, codes, words
from whyso.core.context import RunContext
from whyso.core.errors import Cancelled
from whyso.core.progress import Progress
from whyso.core.runner import Runner


def named(texts):
    return [dict(zip(("bad", "good"), row, strict=True)) for row in SENTIMENT(texts)]


def sorted_records(texts):
    rows = (sorted(row.items(), key=lambda pair: -pair[1]) for row in named(texts))
    return [[{"label": label, "score": score} for label, score in row] for row in rows]


@pytest.mark.parametrize(
    ("function", "label"),
    [
        (SENTIMENT, 1),
        (lambda texts: SENTIMENT(texts).tolist(), 1),
        (lambda texts: iter(SENTIMENT(texts)), 1),
        (lambda texts: torch.tensor(SENTIMENT(texts), requires_grad=True), 1),
        (lambda texts: pd.DataFrame(named(texts)), "good"),
        (named, "good"),
        (sorted_records, "good"),
    ],
)
def test_scores_can_come_in_many_forms(function, label):
    why = whyso.explain(function, "great dull film")
    assert why.target == label
    assert why.prediction[label] == SENTIMENT(["great dull film"])[0, 1]
    assert by_text(why) == pytest.approx({"great": 3, "dull": -1, "film": 0.5})


def test_tags_are_explained_alone_without_renormalising():
    def tags(texts):
        return [[0.9 if "a" in t else 0.5, 0.8 if "b" in t else 0.5, 0.1] for t in texts]

    why = whyso.explain(tags, "a b c")
    assert why.prediction == {0: 0.9, 1: 0.8, 2: 0.1}
    assert why.model.task == "multi-label"
    np.testing.assert_allclose(why.values, np.diag([np.log(9), np.log(4), 0]), atol=1e-9)


def test_a_confident_model_keeps_its_log_odds():
    why = whyso.explain(additive({"a": 30, "b": 20}), "a b c")
    assert why.prediction[1] == 1.0
    np.testing.assert_allclose(why.weights, [30, 20, 0], atol=1e-8)


def test_the_kind_of_output_is_judged_on_all_answers():
    def logits(texts):
        return [[0.25, 0.75] if "a" in text else [3.0, -2.0] for text in texts]

    why = whyso.explain(logits, "a b c")
    assert (why.scale, why.model.output) == ("score", "score")
    assert why.weights[0] == pytest.approx(2.75)


def test_hard_decisions_need_their_labels():
    def decide(texts):
        return ["spam" if "win" in text else "ham" for text in texts]

    with pytest.raises(whyso.ModelError, match="labels="):
        whyso.explain(decide, "you win")
    why = whyso.explain(whyso.model(decide, labels=["ham", "spam"]), "you win now")
    assert (why.target, why.scale) == ("spam", "probability")
    assert by_text(why) == pytest.approx({"you": 0, "win": 1, "now": 0})
    flags = whyso.model(lambda texts: ["win" in text for text in texts], labels=[False, True])
    assert whyso.explain(flags, "you win now").prediction == {False: 0, True: 1}


@pytest.mark.parametrize("limit", [64, 5, 1])
def test_a_function_that_fails_on_large_batches_still_works(limit):
    def fussy(texts):
        if len(texts) > limit:
            raise MemoryError
        return SENTIMENT(texts)

    text = f"great {words(20)}"
    model = Recorder(fussy)
    assert by_text(whyso.explain(model, text, budget=400))["great"] == pytest.approx(3)
    assert sum(len(batch) > limit for batch in model.batches) <= (0 if limit == 64 else 6)


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: np.nan])
def test_a_function_that_cannot_take_an_empty_text_gets_a_stated_stand_in(failure):
    def model(texts):
        return [2.0 * ("fool" in text) if text else failure() for text in texts]

    why = whyso.explain(model, "you fool")
    assert by_text(why) == pytest.approx({"you": 0, "fool": 2})
    assert codes(why) == ["empty-input"]
    assert "'.'" in why.warnings[0].message
    assert not whyso.explain(model, "you utter fool").warnings


def test_a_failure_names_the_edit_that_caused_it():
    def model(texts):
        if "w1 w3" in texts:
            raise KeyError("boom")
        return [len(text) for text in texts]

    with pytest.raises(whyso.ModelError, match=r"edited input 'w1 w3'.*boom") as error:
        whyso.explain(model, words(6))
    assert isinstance(error.value.__cause__, KeyError)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda texts: [np.nan] * len(texts), "NaN, infinity.*'a b c'"),
        (lambda texts: [1 if "b" in t else np.inf for t in texts], "NaN, infinity.*'[ac]"),
        (lambda texts: [None] * len(texts), "NaN"),
        (lambda texts: [0.2, 0.8], r"1 input.*shape \(2, 1\)"),
        (lambda texts: [[0.2, 0.8]], r"shape \(1, 2\)"),
        (lambda texts: np.zeros((len(texts), 2, 2)), "shape"),
        (lambda texts: np.zeros((len(texts), 0)), "shape"),
        (lambda texts: [[1] * len(text) for text in texts], "one shape"),
        (lambda texts: np.zeros((len(texts), len(texts))), "labels changed"),
        (lambda texts: None, "None"),
        (lambda texts: 0.5, "one row of scores"),
        (lambda texts: [{"label": "a", "score": 0.9} for _ in texts], "top_k=None"),
        (lambda text: text.lower(), "called with a list"),
    ],
)
def test_an_answer_that_cannot_be_used_is_refused(function, message):
    with pytest.raises(whyso.ModelError, match=message):
        whyso.explain(function, "a b c")


def test_labels_must_match_the_scores():
    with pytest.raises(whyso.ModelError, match=r"2 score.*3 label"):
        whyso.explain(whyso.model(SENTIMENT, labels=["a", "b", "c"]), "great")
    why = whyso.explain(whyso.model(named, labels=["good", "bad"]), "great")
    assert why.prediction["good"] > 0.9


def test_the_runner_reports_progress_and_can_be_cancelled():
    reported = []

    class Cancelling(Progress):
        def advance(self, calls):
            reported.append(calls)
            if calls >= 20:
                raise Cancelled("Enough.")

    runner = Runner(whyso.model(Recorder(), batch_size=10), RunContext(progress=Cancelling()))
    with pytest.raises(Cancelled):
        runner.score(words(50).split())
    assert reported == [10, 20]
