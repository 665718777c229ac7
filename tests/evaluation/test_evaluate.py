import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lime.lime_text import LimeTextExplainer

import whyso
from tests.glassbox.boxes import box, reviews
from tests.models.hosted.test_hosted import CLASSIFYING, chat
from tests.servers import scripted
from tests.support import SAMPLES, SENTIMENT, codes, damaged, xor
from whyso.evaluation.advice import recommend
from whyso.evaluation.ledger import Ledger
from whyso.evaluation.report import EVALUATIONS as views
from whyso.evaluation.result import MethodScores

EVALUATION_SAMPLES = sorted(SAMPLES.glob("evaluation-*-v1.json"))
TEXTS = [f"a {'very ' * n}great but dull film" for n in range(6)]


def faithfulness(found):
    return {name: result.scores["faithfulness"].value for name, result in found.results.items()}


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


def test_weights_in_every_form_mean_the_same():
    text = "a great, dull film"
    forms = {
        "numbers": np.array([0, 3, 0, -1, 0.5]),
        "words": {"great": 3, "dull": -1, "Film": 0.5},
        "pairs": [("film", 0.5), ("great", 3), ("dull", -1)],
        "tokens": [
            ("", 9),
            ("a ", 0),
            ("gr", 1),
            ("eat", 2),
            (", ", 0),
            ("dull ", -1),
            ("film", 0.5),
        ],
        "spans": [(2, 7, 3), (9, 13, -1), (14, 18, 0.5)],
    }

    def model(texts):
        return SENTIMENT([text.replace(",", " ") for text in texts])

    forms["explanation"] = whyso.explain(model, text, unit="bag")
    found = whyso.evaluate(model, [text], {name: [form] for name, form in forms.items()})
    assert not found.warnings
    assert len({faithfulness(found)[name] for name in forms}) == 1
    assert "top/seed" not in found.results["words"].scores


def test_the_lime_package_can_be_entered_as_a_function():
    def by_lime(case):
        explainer = LimeTextExplainer(random_state=case.seed)
        found = explainer.explain_instance(case.input, case.predict, [case.column], num_samples=200)
        return found.as_list(case.column)

    found = whyso.evaluate(SENTIMENT, TEXTS, ["lime", by_lime])
    assert faithfulness(found)["by_lime"] == pytest.approx(faithfulness(found)["lime"], abs=0.02)
    assert 10 < found.results["by_lime"].calls < 200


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


@pytest.mark.parametrize(
    ("lead", "advice"), [(0.003, "Use lime, which takes the fewest calls"), (0.05, "Use shapley")]
)
def test_a_sure_but_trifling_lead_is_a_tie_that_the_cheaper_method_wins(lead, advice):
    ledger, rng = Ledger(0), np.random.default_rng(0)
    for row, own in enumerate(rng.normal(0.334, 0.1, 50)):
        for name, figure in {"shapley": own + lead, "lime": own, "random": own - 0.334}.items():
            ledger.add(name, row, {"faithfulness": figure + rng.normal(0, 0.001)})
    results = {"shapley": MethodScores({}, calls=520), "lime": MethodScores({}, calls=200)}
    recommended, verdict = recommend(ledger, results)
    assert advice in verdict and verdict.startswith("A tie") == (len(recommended) == 2)


def test_nothing_is_recommended_without_grounds():
    assert whyso.evaluate(SENTIMENT, TEXTS[:3], ["lime"]).recommended == ()
    assert whyso.evaluate(SENTIMENT, TEXTS, ["lime"], measures="stability").recommended == ()
    found = whyso.evaluate(xor("x", "y"), TEXTS, ["lime"])
    assert found.recommended == ()
    assert set(found.unmeasured) == {"truth", "randomisation", "plausibility"}


def test_the_same_seed_draws_the_same_rows_and_scores():
    frame = pd.DataFrame({"Review": TEXTS * 3})
    one, other = (whyso.evaluate(SENTIMENT, frame, sample=7, seed=3).to_frame() for _ in range(2))
    pd.testing.assert_frame_equal(one.drop(columns="seconds"), other.drop(columns="seconds"))
    assert set(one.method) == {"lime", "shapley", "occlusion", "random"}
    assert set(one.rows) == {7}


def test_pairs_have_their_own_rationales():
    row = {"premise": "a great cat", "hypothesis": "so dull", "hypothesis_highlights": [[3, 7]]}
    methods = {"right": [[(1, 3, 7, 1.0)]], "wrong": [[(0, 2, 7, 1.0)]]}
    found = whyso.evaluate(lambda pairs: SENTIMENT(map(" ".join, pairs)), [row], methods)
    assert [found.results[name].scores["token-f1"].value for name in methods] == [1, 0]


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


def test_the_report_keeps_faithfulness_apart_and_text_as_text(browser, tmp_path):
    found = whyso.evaluate(SENTIMENT, TEXTS, {"<b>mine</b>\x1b": "lime", "=loo": "occlusion"})
    found.save(tmp_path / "report.html")
    page = browser.new_page(viewport={"width": 380, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    text = page.inner_text("main")
    assert (
        text.index("UNDER MASKING")
        < text.index("Only faithfulness ranks")
        < text.index("STABILITY")
    )
    assert "<b>mine</b>\\x1b" in text
    assert page.locator("polyline").count() == 4 * 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert b"'=loo" in views.render(found, "csv")
    found.save(tmp_path / "report.json")
    assert whyso.load(tmp_path / "report.json") == found


def test_version_1_still_opens_whole():
    assert [whyso.load(sample).subject for sample in EVALUATION_SAMPLES] == ["attention", "methods"]
    for sample in EVALUATION_SAMPLES:
        assert json.loads(views.render(whyso.load(sample), "json")) == json.loads(
            sample.read_bytes()
        )


@settings(max_examples=150)
@given(data=st.data())
def test_whatever_loads_can_be_shown(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "evaluation.json"
    path.write_text(damaged(data.draw(st.sampled_from(EVALUATION_SAMPLES)), data))
    with suppress(whyso.FileError):
        loaded = whyso.load(path)
        assert not any(b"\x1b" in views.render(loaded, name) for name in ("txt", "html", "csv"))
