"""Weights from other tools, in each form that they come in."""

import numpy as np
import pytest
from lime.lime_text import LimeTextExplainer

import whyso
from tests.evaluation.helpers import TEXTS, faithfulness
from tests.support import SENTIMENT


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


def test_pairs_have_their_own_rationales():
    row = {"premise": "a great cat", "hypothesis": "so dull", "hypothesis_highlights": [[3, 7]]}
    methods = {"right": [[(1, 3, 7, 1.0)]], "wrong": [[(0, 2, 7, 1.0)]]}
    found = whyso.evaluate(lambda pairs: SENTIMENT(map(" ".join, pairs)), [row], methods)
    assert [found.results[name].scores["token-f1"].value for name in methods] == [1, 0]
