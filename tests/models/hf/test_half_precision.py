"""Edits that are scored with 16-bit linear layers."""

import json

import numpy as np
import pytest
import torch

import whyso
from tests.tiny import deep, softmax_of, tiny
from whyso.models.hf import classifier, kernels
from whyso.models.hf.kernels import HalfPrecision

pytestmark = pytest.mark.integration

SENTENCE = "the plot is thin , but the cast is a joy to watch all night"


def own_scores(pair, texts):
    return np.array([*map(softmax_of(pair), texts)])


@pytest.fixture
def bfloat16(monkeypatch):
    """Every processor can do bfloat16, slowly. Here, small layers use it too."""
    monkeypatch.setattr(classifier, "faster_dtype", lambda network: torch.bfloat16)
    monkeypatch.setattr(kernels, "_SMALLEST_WEIGHT", 1)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_edits_run_in_16_bits_and_all_that_is_shown_does_not(bfloat16, family):
    pair = tiny(family, initializer_range=0.2)
    why = whyso.explain(pair, SENTENCE, budget=200)
    full = whyso.explain(whyso.model(pair, full_precision=True), SENTENCE, budget=200)
    assert (why.run.precision, why.model.precision) == ("bfloat16", "float32")
    assert full.run.precision == "float32"
    assert "edits in bfloat16" in " ".join(str(why).split())
    assert why.scores == full.scores
    assert why.calls <= 200
    shown = own_scores(pair, [why.edited(edit) for edit in why.evidence])
    np.testing.assert_allclose([edit.scores for edit in why.evidence], shown, atol=1e-5)
    assert 0 < np.linalg.norm(why.weights - full.weights) < 2 * np.linalg.norm(full.stderr)


def test_an_audit_keeps_full_precision(bfloat16, tmp_path):
    whyso.audit(
        tiny("gpt2", initializer_range=0.2), [SENTENCE], budget=200, export=tmp_path / "a.jsonl"
    )
    assert (
        json.loads((tmp_path / "a.jsonl").read_bytes())["explanation"]["run"]["precision"]
        == "float32"
    )


def test_16_bits_are_refused_where_they_make_another_model(bfloat16, monkeypatch):
    class Coarse(HalfPrecision):
        def compute(self, call):
            return super().compute(call).round()

    monkeypatch.setattr(classifier, "HalfPrecision", Coarse)
    why = whyso.explain(deep("gpt2"), SENTENCE, budget=200)
    full = whyso.explain(whyso.model(deep("gpt2"), full_precision=True), SENTENCE, budget=200)
    assert why.run.precision == "float32"
    np.testing.assert_allclose(why.weights, full.weights, atol=1e-3)


def test_16_bits_are_undone_where_the_sampling_error_turns_out_smaller(bfloat16, monkeypatch):
    used, own = [], HalfPrecision.compute
    monkeypatch.setattr(
        HalfPrecision, "compute", lambda self, call: used.append(call.number) or own(self, call)
    )
    text = " ".join(SENTENCE.split()[:11])
    why = whyso.explain(deep("gpt2"), text, budget=2_040)
    assert used.count(0) > 20  # More batches than the trial takes.
    exact = whyso.explain(deep("gpt2"), text, budget=2_048)
    assert (why.run.precision, exact.run.precision) == ("float32", "float32")
    assert (np.abs(why.weights - exact.weights) < 3 * why.stderr).all()
    assert why.stderr.max() < 0.02 * np.abs(exact.weights).max()


def test_presets_and_other_methods_keep_full_precision(bfloat16):
    methods = ["lime", "lime-package", "shapley"]
    together = whyso.compare(deep("gpt2"), SENTENCE, methods=methods, budget=200).explanations
    assert [why.run.precision for why in together.values()] == ["bfloat16", "float32", "float32"]
    alone = whyso.explain(deep("gpt2"), SENTENCE, method="lime-package", budget=200)
    np.testing.assert_allclose(together["lime-package"].weights, alone.weights, atol=1e-5)
