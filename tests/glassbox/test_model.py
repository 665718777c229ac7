"""Explaining a glass box by its exact steps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit

import whyso
from tests.glassbox.boxes import CASES, KINDS, box, columns, reviews
from tests.support import by_text, rendered
from whyso import glassbox


@pytest.mark.parametrize(("kind", "labels"), CASES)
@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from(["word", "bag", "char", "sentence"]), st.booleans())
def test_the_steps_add_up_to_the_models_answer(kind, labels, seed, unit, contrast):
    model, text = box(kind, labels), ". ".join(columns(reviews(2, seed, labels))[0]).title()
    options = {"target": "good", "versus": "bad" if contrast else None, "unit": unit}
    why = whyso.explain(model, text, **options)
    levels = np.log(glassbox.load(model).predict_proba([text.lower()])[0])
    rival = levels[0] if contrast else np.delete(levels, 1).mean()
    steps = why.account.steps
    assert why.account.start + sum(s.amount for s in steps) == pytest.approx(levels[1] - rival)
    assert why.weights.sum() == pytest.approx(sum(s.amount for s in steps if s.features))
    assert why.trust.fits.passed and why.stderr is None
    assert whyso.explain(model, text, seed=1, budget=1, **options).body == why.body


def test_a_linear_models_weights_are_what_deleting_does():
    model, text = box("linear"), "a great film , not dull"
    exact, deleted = (whyso.explain(model, text, method=name) for name in ("auto", "occlusion"))
    np.testing.assert_allclose(exact.weights, deleted.weights, atol=1e-9)
    total = exact.account.start + exact.weights.sum()
    assert total == pytest.approx(logit(exact.prediction[exact.target]))
    twice = whyso.explain(model, "great GREAT film", target="good")
    assert by_text(twice)["GREAT"] == model.body.weights["great"][0] / 2
    assert (twice.trust.level, twice.evidence[0].removed) == ("reliable", (0, 1))


@pytest.mark.parametrize("kind", KINDS)
def test_the_steps_reach_every_view(kind, tmp_path):
    for text in ("<b>not</b> \x1b[2J great", "unheard of"):
        why = whyso.explain(box(kind), text)
        why.save(tmp_path / "why.json")
        assert whyso.load(tmp_path / "why.json") == why
        shown = [rendered(why, format) for format in ("txt", "html", "text", "csv")]
        assert all(b"before any word is read" in each for each in shown[:2])
        assert b"<b>" not in shown[1] and not any(b"\x1b" in each for each in shown)
        assert not why.warnings
    assert rendered(why, "png").startswith(b"\x89PNG")


def test_other_methods_and_models_keep_their_own_way():
    assert whyso.explain(box("tree"), "not so great", unit="phrase").run.method == "lime"
    found = whyso.compare(box("linear"), "a great film", methods=["auto", "lime"])
    assert [*found.explanations] == ["exact", "lime"]
    with pytest.raises(whyso.ModelError, match="reads a glass box"):
        whyso.explain(lambda texts: [*map(len, texts)], "a b", method="exact")
    with pytest.raises(whyso.InputError, match="one text"):
        whyso.explain(box("tree"), ("a", "b"))
