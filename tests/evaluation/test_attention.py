"""The tests of attention, and the replaced attention that they rest on."""

import numpy as np
import pytest
import torch
from torch import nn

import whyso
from examples.bilstm import AttentiveLstm
from tests.tiny import deep, direct_logits, eager_copy
from whyso.core.document import Document
from whyso.evaluation.attention.interventions import (
    AttentionInterventions,
    js_divergence,
    total_variation,
)
from whyso.models.torch import pooling as torch_pooling

TEXT = "a fine cast , but a dull and endless film"
WORDS = ["good", "bad", *(f"x{n}" for n in range(8))]


@pytest.fixture(autouse=True)
def fewer_steps(monkeypatch):
    monkeypatch.setattr(torch_pooling, "_STEPS", 120)
    monkeypatch.setattr(torch_pooling, "_RATE", 0.05)


class Handmade(AttentiveLstm):
    """Attention by a fixed score per word. With `mixed`, every state is the text's mean."""

    def __init__(self, *, mixed):
        values = torch.tensor([[8.0, 3], [-8, 3], *([0, 0.25 * n] for n in range(9))])
        super().__init__(WORDS, values)
        self.mixed = mixed

    def encode(self, embedded):
        values = embedded[..., :1]
        states = values.mean(dim=1, keepdim=True).expand_as(values) if self.mixed else values
        return states, embedded[..., 1].softmax(dim=1)

    def decode(self, states, attention):
        return nn.functional.pad(torch.einsum("bt,btw->bw", attention, states) / 3 - 0.5, (1, 0))


ROWS = [
    {"text": " ".join(np.random.default_rng(n).permutation(["good", *WORDS[2:]])), "label": 1}
    for n in range(6)
]


def pooling_of(model, text=TEXT):
    return whyso.model(model).pooling(Document.of(text))


def test_equal_states_make_every_intervention_ineffective():
    found = whyso.evaluate_attention(Handmade(mixed=True), ROWS)
    scores = {name: score.value for name, score in found.results["attention"].scores.items()}
    assert scores["permutation"] == pytest.approx(0, abs=1e-6)
    assert scores["never-flips/attention"] == scores["kept/uniform"] == scores["kept/random"] == 1
    assert scores["adversary"] > 0.5
    assert found.verdict.startswith("No.")
    assert [finding.passed for finding in found.findings[1:]] == [False, False, None]


def test_attention_that_carries_the_decision_passes():
    found = whyso.evaluate_attention(Handmade(mixed=False), ROWS)
    scores = {name: score.value for name, score in found.results["attention"].scores.items()}
    assert scores["top-flips"] == scores["accuracy/own"] == 1
    assert scores["other-flips"] == scores["accuracy/uniform"] == 0
    assert scores["erased/attention"] == pytest.approx(1 / 9)
    assert scores["attention-deletion"] == pytest.approx(1)
    assert [finding.passed for finding in found.findings[2:]] == [True, True]
    assert not found.verdict.startswith("No")


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "gpt2", "llama", "modernbert"])
def test_replaced_attention_matches_the_networks_own_pass(family):
    network, tokenizer = deep(family)
    pooling, reference = pooling_of((network, tokenizer)), eager_copy(network)
    expected = direct_logits(network, tokenizer, TEXT).softmax(0).numpy()
    np.testing.assert_allclose(pooling.decode(pooling.weights[None])[0], expected, atol=1e-5)

    # The short way through the last block gives what a whole pass gives.
    other = np.random.default_rng(0).dirichlet(
        np.ones(len(pooling.words)), (3, len(pooling.weights))
    )
    short = pooling.decode(other)
    assert pooling._last_block is not None
    pooling._last_block = None
    np.testing.assert_allclose(short, pooling.decode(other), atol=1e-5)
    assert total_variation(short, expected).min() > 1e-4

    ids = tokenizer(TEXT)["input_ids"]
    first = int(pooling.words.argmax())
    with torch.no_grad():
        without = reference(torch.tensor([ids[:first] + ids[first + 1 :]])).logits[0].softmax(0)
    np.testing.assert_allclose(pooling.leave_one_out()[0], without, atol=1e-5)
    assert np.isfinite(pooling.saliency(0)).all()
    np.testing.assert_allclose(direct_logits(network, tokenizer, TEXT).softmax(0), expected)


@pytest.mark.parametrize(("family", "name"), [("bert", "query"), ("llama", "q_proj")])
def test_uniform_attention_is_what_zero_queries_give(family, name):
    network, tokenizer = deep(family)
    reference = eager_copy(network)
    for key, parameter in reference.named_parameters():
        if f".{name}." in key:
            nn.init.zeros_(parameter)
    found = pooling_of((network, tokenizer)).with_imposed_attention(
        "uniform", np.random.default_rng(0)
    )
    np.testing.assert_allclose(
        found[0], direct_logits(reference, tokenizer, TEXT).softmax(0), atol=1e-5
    )


def test_slopes_match_finite_differences():
    pooling = pooling_of(deep("bert"))
    way = np.random.default_rng(0).normal(size=pooling.weights.shape)
    up, down = pooling.decode(pooling.weights + np.multiply.outer([1e-3, -1e-3], way))[:, 1]
    assert (pooling.weight_gradients(1) * way).sum() == pytest.approx((up - down) / 2e-3, rel=0.02)


def test_saliency_holds_the_attention_still():
    model = Handmade(mixed=False).eval()
    pooling, (probability,) = pooling_of(model, "good x1 x2"), model(["good x1 x2"])[:, 1].tolist()
    expected = probability * (1 - probability) * pooling.weights[0] * [8, 0, 0] / 3
    np.testing.assert_allclose(pooling.saliency(1), expected, atol=1e-6)


def test_an_adversary_keeps_the_output_and_the_special_tokens():
    pooling = pooling_of(deep("bert"))
    adversaries = pooling.adversaries(0.01, np.random.default_rng(0))
    assert (
        total_variation(pooling.decode(adversaries), pooling.decode(pooling.weights[None])).max()
        < 0.0101
    )
    np.testing.assert_allclose(adversaries.sum(axis=2), 1, atol=1e-5)
    np.testing.assert_allclose(
        adversaries[0][:, ~pooling.words], pooling.weights[:, ~pooling.words]
    )
    assert (
        AttentionInterventions(pooling, np.random.default_rng(0)).alternatives()["adversary"] > 0.1
    )
    assert js_divergence(np.array([1.0, 0]), np.array([0, 1.0])) == pytest.approx(np.log(2))


def test_a_plain_module_is_explained_without_dropout_and_left_as_it_was():
    torch.manual_seed(0)
    model = AttentiveLstm(WORDS, torch.randn(11, 4))
    why = whyso.explain(model, "good x1 bad")
    assert not why.warnings
    whyso.evaluate_attention(model, ROWS[:1])
    assert all(module.training for module in model.modules())
    assert all(parameter.grad is None for parameter in model.parameters())
    assert why.scores == pytest.approx(model.eval()(["good x1 bad"])[0].tolist())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: len, "no attention to test"),
        (lambda: nn.Linear(2, 2), "three methods"),
        (lambda: deep("t5"), "encoder-decoder"),
        (lambda: deep("deberta-v2"), "cannot be replaced"),
    ],
)
def test_a_model_that_cannot_be_tested_is_refused(model, message):
    with pytest.raises(whyso.ModelError, match=message):
        whyso.evaluate_attention(model(), [TEXT])
