"""`evaluate`: its methods, its rows and its refusals."""

from importlib.metadata import EntryPoint

import pandas as pd
import pytest

import whyso
from tests.evaluation.helpers import TEXTS
from tests.glassbox.boxes import box, reviews
from tests.models.hosted.support import CLASSIFYING, chat
from tests.servers import scripted
from tests.support import SENTIMENT, codes
from whyso.core import entry_points


def test_a_glass_box_is_also_read_exactly_which_is_what_auto_means():
    given = {"model": box("linear"), "data": reviews(3, 5), "measures": ["faithfulness"]}
    usual = whyso.evaluate(**given, budget=100).results
    assert [*usual] == ["exact", "lime", "shapley", "occlusion", "random"]
    auto = whyso.evaluate(**given, methods=["auto"], budget=100).results["auto"]
    assert (auto.scores, auto.calls) == (usual["exact"].scores, usual["exact"].calls)


@pytest.mark.parametrize("method", ["occlusion", lambda case: [1, 3, 2]])
def test_a_hosted_classifier_warns_and_a_row_with_no_answer_is_left_out(method):
    def reply(body, number):
        text = body["messages"][0]["content"]
        return chat({}, "Sure" if "odd" in text else "positive" if "great" in text else "negative")

    with scripted(reply) as server:
        model = whyso.model(whyso.Endpoint(f"{server.url}/chat/completions"), **CLASSIFYING)
        texts = ["a great film", "an odd film"]
        found = whyso.evaluate(model, texts, [method], measures=["faithfulness"])
    assert "compared-outputs" in codes(found)
    assert ["no answer for 'an odd film'" in each.reason for each in found.unscored] == [True]


def test_a_plug_in_method_is_accepted_by_name(monkeypatch):
    declared = EntryPoint("mine", "whyso:Occlusion", "whyso.methods")
    monkeypatch.setattr(entry_points, "_installed", lambda: [declared])
    found = whyso.evaluate(SENTIMENT, TEXTS, ["mine", "occlusion"])
    assert found.results["mine"].scores == found.results["occlusion"].scores


def test_every_row_that_is_left_out_is_counted_and_named():
    rows = [{"text": text, "rationales": [[2, 7]]} for text in TEXTS]
    rows += [
        {"text": "great film", "rationales": []},
        {"text": "great film", "rationales": [[5, 99]]},
        {"text": "great film", "rationales": "yes"},
        {"text": " ", "id": "blank"},
        {"text": "great"},
        {"txt": "great film"},
    ]
    found = whyso.evaluate(SENTIMENT, rows, ["lime"], measures=["faithfulness", "plausibility"])
    reasons = {row: each.reason for each in found.unscored for row in each.rows}
    expected = ("empty", "out of range", "not a list", "empty", "one feature", "no text")
    names = ("row 6", "row 7", "row 8", "row 9 (blank)", "row 10", "row 11")
    assert sorted(reasons) == sorted(names)
    assert all(part in reasons[name] for name, part in zip(names, expected, strict=True))
    scores = found.results["lime"].scores
    assert (scores["faithfulness"].rows, scores["auprc"].rows) == (9, 6)
    assert all(
        name in view
        for name in names
        for view in (found._repr_html_(), " ".join(str(found).split()))
    )


def test_methods_are_compared_on_the_same_rows():
    weights = [{"great": 1}] * 5 + [{"absent": 1}]
    found = whyso.evaluate(
        SENTIMENT, TEXTS, {"lime": "lime", "other": weights, "none": "attention"}
    )
    assert {result.scores["faithfulness"].rows for result in found.results.values()} == {5}
    assert codes(found) == ["method-failed", "few-rows"]
    assert "'absent', which the text does not hold" in found.unscored[-1].reason


def test_a_method_that_mostly_fails_does_not_cost_the_others_their_rows():
    methods = {"loo": "occlusion", "few": [{"great": 1}] * 2 + [None] * 4}
    found = whyso.evaluate(SENTIMENT, TEXTS, methods, measures="faithfulness")
    assert found.results["loo"].scores["faithfulness"].rows == 6
    assert "few explained 2 of 6 rows" in found.warnings[0].message


def test_a_truth_that_the_model_has_not_learnt_is_not_scored():
    rows = [{"text": text, "label": n % 2} for n, text in enumerate(TEXTS * 3)]
    found = whyso.evaluate(SENTIMENT, whyso.plant(rows, share=1), ["occlusion"], measures="truth")
    assert not found.results["occlusion"].scores and "of only 72%" in found.unmeasured["truth"]
    named = [row | {"label": "maybe"} for row in whyso.plant(rows, share=1)]
    found = whyso.evaluate(SENTIMENT, named, ["occlusion"], measures="truth")
    assert len(found.unscored[0].rows) == 18


def test_the_same_seed_draws_the_same_rows_and_scores():
    frame = pd.DataFrame({"Review": TEXTS * 3})
    one, other = (whyso.evaluate(SENTIMENT, frame, sample=7, seed=3).to_frame() for _ in range(2))
    pd.testing.assert_frame_equal(one.drop(columns="seconds"), other.drop(columns="seconds"))
    assert set(one.method) == {"lime", "shapley", "occlusion", "random"}
    assert set(one.rows) == {7}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": []}, "at least one method"),
        ({"methods": ["lme"]}, "no method 'lme'"),
        ({"methods": {"other": [[1, 2]]}}, "each of the 6 rows"),
        ({"methods": {"random": "lime"}}, "baseline"),
        ({"methods": ["attention"]}, "No row could be scored.*transformers"),
        ({"methods": [lambda case: 1 / 0]}, "ZeroDivisionError"),
        ({"methods": [lambda case: [1]]}, "1 weights for 5 features"),
        ({"measures": ["speed"]}, "no kind of measure"),
        ({"sample": 0}, "from 1 up"),
        ({"text": "body"}, "no column 'body'"),
        ({"budget": 3}, "too small"),
    ],
)
def test_a_wrong_request_is_refused(options, message):
    with pytest.raises(whyso.Error, match=message):
        whyso.evaluate(SENTIMENT, TEXTS, **options)
