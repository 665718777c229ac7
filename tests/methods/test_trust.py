from dataclasses import replace

import numpy as np
import pytest

import whyso
from tests.support import SENTIMENT, additive, chances, codes, words, xor


def passed(why):
    return why.trust.stable.passed, why.trust.fits.passed, why.trust.matters.passed


@pytest.mark.parametrize("size", [2, 3, 4, 8, 12, 40, 200])
def test_an_additive_model_passes_all_three(size):
    weights = np.random.default_rng(size).normal(size=size) / size**0.5
    why = whyso.explain(additive({f"w{j}": w for j, w in enumerate(weights)}), words(size))
    assert passed(why) == (True, True, True)
    assert why.trust.level == "reliable"
    assert not why.warnings


@pytest.mark.parametrize(
    "model",
    [
        lambda texts: [len(text.split()) for text in texts],
        lambda texts: [
            [1 - p, p] for p in (0.1 + 0.5 * ("w1" in t) + 0.3 * ("w2" in t) for t in texts)
        ],
        lambda texts: [
            [1 - p, p] for p in (0.75 * ("w1" in t) + 0.25 * ("w2" in t) for t in texts)
        ],
    ],
    ids=["equal weights", "in probability", "from 0 to 1"],
)
def test_other_kinds_of_additive_model_pass_too(model):
    assert passed(whyso.explain(model, words(10), budget=300)) == (True, True, True)


@pytest.mark.parametrize("size", [2, 3, 4, 6, 10, 15, 40, 150])
def test_xor_fails_the_fit_check_with_advice(size):
    why = whyso.explain(xor("w0", "w1"), words(size), unit="word")
    assert why.trust.fits.passed is False
    assert why.trust.level in ("doubtful", "unreliable")
    assert "act together" in why.trust.verdict
    assert 'the surrogate "tree"' in why.trust.verdict


def test_few_calls_on_a_rough_model_are_not_stable():
    def rough(texts):
        return [np.random.default_rng(list(text.encode())).normal() for text in texts]

    why = whyso.explain(rough, words(30), budget=120)
    assert passed(why)[:2] == (False, False)
    assert why.trust.level == "unreliable"
    assert "random-model" not in codes(why)


def test_wrong_weights_fail_the_removal_check():
    class Backwards(whyso.Occlusion):
        def estimate(self, game, run):
            right = super().estimate(game, run)
            return replace(right, values=right.values[:, ::-1])

    model = additive({f"w{j}": 2.0**-j for j in range(16)})
    assert whyso.explain(model, words(16), method=Backwards()).trust.matters.passed is False
    assert whyso.explain(model, words(16), method="occlusion").trust.matters.passed


def test_a_check_that_was_not_made_says_so():
    why = whyso.explain(SENTIMENT, f"great {words(19)}", budget=50)
    assert why.trust.matters.status == "not checked"
    assert "budget" in why.trust.matters.detail
    assert why.trust.level == "partly checked"


@pytest.mark.parametrize("method", ["lime", "occlusion"])
def test_evidence_is_what_the_model_really_says(method):
    why = whyso.explain(SENTIMENT, f"a great but dull film {words(12)}", method=method)
    assert {edit.kind for edit in why.evidence} >= {"top-removed", "random-removed", "top-kept"}
    for edit in why.evidence:
        kept = [f.text for index, f in enumerate(why.features) if index not in edit.removed]
        assert why.edited(edit) == " ".join(kept)
        assert edit.scores == pytest.approx(SENTIMENT([why.edited(edit)])[0])


@pytest.mark.parametrize("method", ["lime", "occlusion"])
@pytest.mark.parametrize("size", [1, 2, 3, 8, 30])
def test_a_model_that_answers_at_random_is_reported(size, method):
    rng = np.random.default_rng(0)
    why = whyso.explain(
        lambda texts: chances(rng.normal(size=len(texts))), words(size), method=method
    )
    assert codes(why) == ["random-model"]
    assert why.trust.level == "unreliable"
    assert why.stderr is None or why.stderr.all()


def test_an_output_that_never_moves_is_reported():
    why = whyso.explain(lambda texts: [[0.3, 0.7]] * len(texts), words(20))
    assert codes(why) == ["constant-output"]
    assert not why.weights.any()
    assert passed(why) == (None, None, None)


def test_small_units_are_not_taken_for_no_movement():
    why = whyso.explain(lambda texts: [1e-12 * ("w1" in text) for text in texts], words(4))
    assert not why.warnings
    assert why.weights[1] == pytest.approx(1e-12, abs=1e-20)


@pytest.mark.parametrize("budget", [None, 60])
def test_a_model_that_draws_its_label_is_caught_on_a_short_text(budget):
    rng = np.random.default_rng(0)
    model = whyso.model(lambda texts: [rng.choice(["a", "b"]) for _ in texts], labels=["a", "b"])
    for why in whyso.explain_many(model, ["one two three"] * 50, budget=budget):
        assert "random-model" in codes(why)
        assert why.calls <= (budget or 20)


def test_a_region_that_its_removal_leaves_alone_is_shown_as_not_tested():
    image = np.random.default_rng(0).integers(0, 200, (8, 8, 3), dtype=np.uint8)
    image[:4] = 255
    regions = np.arange(8)[:, None].repeat(8, axis=1) // 2

    def brightness(images):
        return images.reshape(len(images), -1).max(axis=1) + images[:, 7].std(axis=(1, 2))

    why = whyso.explain(brightness, image, unit=regions, removal="mean")
    assert (why.trust.level, codes(why)) == ("partly checked", ["untested"])
    assert "region(s) 0, 1." in why.warnings[0].message
    assert codes(whyso.explain(brightness, image, unit=regions)) == []
