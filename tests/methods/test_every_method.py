"""What every black-box method promises."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whyso
from tests.support import Recorder, chances, rendered, words
from tests.tiny import deep

WEIGHING = ("lime", "lime-paper", "lime-package", "occlusion", "shapley", "interactions")
METHODS = (*WEIGHING, "anchor", "counterfactual", "sufficient")


def uneven(inputs):
    return chances([np.sin(sum(map(ord, str(item)))) * 3 + 0.5 for item in inputs])


@pytest.mark.parametrize("method", METHODS[4:])
@settings(max_examples=40)
@given(st.integers(1, 14), st.integers(1, 300), st.integers(0, 9), st.booleans())
def test_it_keeps_to_its_budget_and_its_seed(method, size, budget, seed, with_reasons):
    model, reasons = (
        Recorder(uneven),
        whyso.PoorReasons(groups=["w0", "x"]) if with_reasons else None,
    )
    options = {"method": method, "budget": budget, "seed": seed, "poor_reasons": reasons}
    try:
        why = whyso.explain(model, words(size), **options)
    except whyso.BudgetError as error:
        assert "Give at least" in str(error)
        assert not model.inputs
        return
    assert len(model.inputs) == why.calls <= budget
    assert whyso.explain(model, words(size), **options) == why
    for edit in why.evidence:
        assert why.edited(edit) in model.inputs
        np.testing.assert_allclose(edit.scores, uneven([why.edited(edit)])[0])


@pytest.mark.parametrize("method", METHODS[4:])
@pytest.mark.parametrize(
    "given",
    [
        "word",
        ("A dog.", "It sleeps"),
        {"review": "so <b>good</b>\x1b[2J", "stars": 4},
        "לא רע בכלל",
    ],
    ids=["one word", "pair", "fields", "right to left"],
)
def test_it_takes_every_form_of_input_to_every_view(method, given, tmp_path):
    why = whyso.explain(uneven, given, method=method)
    why.save(tmp_path / "why.json")
    assert whyso.load(tmp_path / "why.json") == why
    shown = [rendered(why, format) for format in ("txt", "text", "html", "csv")]
    shown += [rendered(why, format, audience="subject") for format in ("txt", "html")]
    assert not any(b"\x1b" in each for each in shown)
    assert b"<b>" not in shown[2] + shown[-1]
    assert len(why.to_frame()) == len(why.features) + len(why.pairs or ())


@pytest.mark.parametrize("method", METHODS[4:])
@pytest.mark.integration
def test_it_takes_an_image(method):
    regions = np.arange(4).reshape(2, 2).repeat(8, 0).repeat(8, 1)

    def bright_corners(images):
        return chances((images[:, 0, 0] > 200) * (images[:, -1, -1] > 200) * 6.0 - 3)

    why = whyso.explain(
        bright_corners, np.full((16, 16), 255, np.uint8), unit=regions, method=method
    )
    named = why.body.chosen if why.chosen else [each.index for each in why.top(2)]
    assert set(named) <= {0, 3}
    assert f"region {named[0]}" in why.describe()
    assert rendered(why, "png").startswith(b"\x89PNG")
    assert b"data:image/jpeg" in rendered(why, "html", audience="subject")


@pytest.mark.parametrize("method", METHODS[4:])
def test_it_stops_when_time_is_up(method):
    why = whyso.explain(
        lambda ts: chances([len(t) - 60 for t in ts]) * 0.98 + 0.01,
        words(40),
        method=method,
        seconds=1e-9,
    )
    assert why.run.stopped == "seconds"


def three_labels(texts):
    logits = np.array([["a" in t, 2.0 * ("b" in t), -1.0 * ("c" in t)] for t in texts])
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


@pytest.mark.parametrize("method", [*WEIGHING, "gradient-x-input", "integrated-gradients"])
def test_swapping_the_two_labels_of_a_contrast_negates_the_weights(method):
    model = three_labels if method in WEIGHING else deep("bert")
    first, second = whyso.explain(model, "a b c", method="occlusion").labels[:2]
    one, other = (
        whyso.explain(model, "a b c", method=method, target=target, versus=versus)
        for target, versus in ((first, second), (second, first))
    )
    assert one.weights.any()
    np.testing.assert_allclose(one.weights, -other.weights, atol=1e-6)
    if model is three_labels and one.scale == "log-odds":
        np.testing.assert_allclose(one.weights, [1, -2, 0], atol=1e-9)


@pytest.mark.parametrize(
    "make",
    [
        lambda: whyso.Anchor(precision=95),
        lambda: whyso.Sufficient(confidence=float("nan")),
        lambda: whyso.Counterfactual(candidates=0),
        lambda: whyso.Interactions(pairs=1.5),
        lambda: whyso.Shapley(scale="logit"),
    ],
)
def test_a_wrong_setting_is_refused_at_once(make):
    with pytest.raises(whyso.SettingError):
        make()
