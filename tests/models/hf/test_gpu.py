"""On a GPU, every kind of model gives what it gives on a processor. No weights are downloaded."""

import copy

import numpy as np
import pytest
import torch
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    pipeline,
)

import whyso
from tests.tiny import saved, small

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
TEXT = "the soup was very good , the rain was very cold . why ?"


def both(head=AutoModelForSequenceClassification, family="bert"):
    network, tokenizer = small(head, family)
    return (network, tokenizer), (copy.deepcopy(network).cuda(), tokenizer)


def assert_same(on_cpu, on_gpu):
    assert on_gpu.model.device.startswith("cuda")
    np.testing.assert_allclose(on_gpu.scores, on_cpu.scores, atol=1e-4)
    np.testing.assert_allclose(on_gpu.weights, on_cpu.weights, atol=2e-3)


@pytest.mark.parametrize("family", ["bert", "llama"])
@pytest.mark.parametrize("method", ["occlusion", "saliency", "integrated-gradients", "alti"])
def test_a_classifier(family, method):
    assert_same(*(whyso.explain(model, TEXT, method=method) for model in both(family=family)))


def test_the_default_agrees_within_its_errors_whatever_its_precision():
    on_cpu, on_gpu = (whyso.explain(model, TEXT) for model in both())
    assert (abs(on_gpu.weights - on_cpu.weights) < 4 * np.hypot(on_gpu.stderr, on_cpu.stderr)).all()


def test_16_bit_edits_agree_with_full_precision():
    sizes = {"hidden_size": 256, "intermediate_size": 256, "initializer_range": 0.1}
    network, tokenizer = small(AutoModelForSequenceClassification, **sizes)
    model = whyso.model((network.cuda(), tokenizer)).new_session()
    texts = [" ".join(TEXT.split()[start:]) for start in range(10)] * 2
    half = model.low_precision_copy()
    assert half.info.runtime.precision == "float16"
    assert 0 < np.abs(half.score(texts).scores - model.score(texts).scores).max() < 0.01


def test_a_folder_and_a_pipeline(tmp_path):
    pair = both()[0]
    folder, on_cpu = str(saved(tmp_path, *pair)), whyso.explain(pair, TEXT, method="occlusion")
    for model in (folder, pipeline("text-classification", folder, device="cuda")):
        assert_same(on_cpu, whyso.explain(model, TEXT, method="occlusion"))


def test_windows():
    models = (whyso.model(pair, windows=True) for pair in both())
    text = " ".join([TEXT] * 50)
    assert_same(*(whyso.explain(m, text, method="occlusion", unit="sentence") for m in models))


@pytest.mark.parametrize(
    ("head", "family", "target"),
    [
        (AutoModelForCausalLM, "llama", whyso.Output(" hot rain")),
        (AutoModelForTokenClassification, "bert", whyso.Span(4, 8)),
    ],
)
def test_a_writer_and_a_tagger(head, family, target):
    models = both(head, family)
    assert_same(*(whyso.explain(m, TEXT, method="occlusion", target=target) for m in models))


def test_an_audit_and_its_gate(tmp_path):
    rng, (on_cpu, on_gpu) = np.random.default_rng(0), both()
    texts = [" ".join(rng.choice(TEXT.split(), 6)) for _ in range(40)]
    settings = {"method": "occlusion", "poor_reasons": ["soup"], "limit": 0}
    expected = whyso.audit(on_cpu, texts, **settings).gate
    for model in (on_gpu, str(saved(tmp_path, *on_cpu))):
        result = whyso.audit(model, texts, **settings)
        assert (result.model.device[:4], result.gate, result.failures) == ("cuda", expected, ())
