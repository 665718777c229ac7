"""Each kind of attention, against its definition."""

import copy
from functools import reduce

import numpy as np
import pytest
import torch
from transformers import (
    AutoModel,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)

import whyso
from tests.attention.anatomy import (
    NAMES,
    TEXT,
    close,
    contributions,
    dissect,
    state_of,
    terms,
)
from tests.support import SST2, codes
from tests.tiny import GPT2, deep

LONG = f"{TEXT} In winter, when storms broke over the wall and gulls hid under the eaves, he " + (
    "wrote letters to his sister about tides, oil, rope and the price of bread, then burned "
    "most of them before dawn, ashamed of how little there was to tell."
)


T5 = "google-t5/t5-small"


def check_every_kind(attention, layers, cross=False):
    assert attention.kinds == ("raw", "effective", "norm", "residual-norm", "rollout", "alti")
    for at, layer in enumerate(layers):
        close(attention["raw"].weights[at], layer.weights)
        projected = attention["effective"].weights[at]
        close(projected @ layer.values, layer.weights @ layer.values, 1e-3)
        lengths = np.linalg.norm(layer.vectors, axis=2)[:, None]
        close(attention["norm"].weights[at], layer.weights * lengths)
        each = terms(layer, cross)
        keys = layer.weights.shape[2]
        close(attention["residual-norm"].weights[at, 0], np.linalg.norm(each, axis=2)[:, :keys])
        kept = each[:, -1] if cross else each[np.diag_indices(keys)]
        mixed, kept = (np.linalg.norm(v, axis=1) for v in (each.sum(axis=1) - kept, kept))
        close(attention.mixing[at], mixed / (mixed + kept), 1e-3)
    assert attention.null_size.any()


def check_through_layers(attention, layers):
    halves = [(each.weights.mean(axis=0) + np.eye(each.weights.shape[1])) / 2 for each in layers]
    for kind, steps in (("rollout", halves), ("alti", [contributions(x, False) for x in layers])):
        close(attention[kind].weights[0, 0], reduce(np.matmul, steps[::-1]), 1e-3)
        np.testing.assert_allclose(attention[kind].weights.sum(axis=3), 1, atol=1e-5)


@pytest.mark.parametrize(("family", "part"), NAMES)
def test_each_kind_is_its_definition_on_a_padded_batch(family, part):
    attention = whyso.read_attention(deep(family), TEXT, "all", part=part)
    layers = dissect(*deep(family), TEXT, part)
    check_every_kind(attention, layers, part == "cross")
    if part in ("self", "encoder"):
        check_through_layers(attention, layers)


@pytest.mark.parametrize(
    "name", [SST2, GPT2, pytest.param("answerdotai/ModernBERT-base", marks=pytest.mark.slow)]
)
@pytest.mark.integration
def test_each_kind_is_its_definition_on_real_checkpoints(name):
    attention = whyso.read_attention(name, LONG, "all")
    pair = AutoModel.from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)
    layers = dissect(*pair, LONG, "self")
    check_every_kind(attention, layers)
    check_through_layers(attention, layers)


@pytest.mark.integration
def test_cross_attention_follows_what_a_real_model_writes():
    text = f"translate English to German: {LONG}"
    network, tokenizer = (
        AutoModelForSeq2SeqLM.from_pretrained(T5),
        AutoTokenizer.from_pretrained(T5),
    )
    attention = whyso.read_attention(T5, text, "all", part="cross", output="Der alte Mann schlief.")
    ids = torch.tensor([[0, *tokenizer("Der alte Mann schlief.")["input_ids"][:-1]]] * 2)
    check_every_kind(
        attention, dissect(network, tokenizer, text, "cross", decoder_input_ids=ids), True
    )

    text = "translate English to German: The black cat drinks milk in the garden."
    written = whyso.read_attention(T5, text, "norm", part="cross").words()
    assert [word.text for word in written.queries[:3]] == ["Die", "schwarze", "Katze"]
    for german, english in {"schwarze": "black", "Katze": "cat", "Milch": "milk"}.items():
        assert written.tokens[written.at(german).row.argmax()].text == english
    assert "from the step that writes “Katze”" in str(written.at("Katze"))


@pytest.mark.parametrize("family", ["bart", "t5"])
@pytest.mark.parametrize("kind", ["rollout", "alti"])
def test_through_a_decoder_each_position_stems_from_the_two_texts(family, kind):
    parts = ("encoder", "decoder", "cross")
    encoder, decoder, cross = (dissect(*deep(family), TEXT, part) for part in parts)
    size = encoder[0].weights.shape[1]

    def step(layer, is_cross):
        if kind == "alti":
            return contributions(layer, is_cross)
        mean = layer.weights.mean(axis=0)
        return np.column_stack([mean, np.ones(size)]) / 2 if is_cross else (mean + np.eye(size)) / 2

    source = reduce(np.matmul, [step(each, False) for each in encoder[::-1]])
    state = np.hstack([np.zeros((size, size)), np.eye(size)])
    for own, other in zip(decoder, cross, strict=True):
        mix = step(other, True)
        state = mix[:, -1:] * (step(own, False) @ state)
        state[:, :size] += mix[:, :-1] @ source
    found = [whyso.read_attention(deep(family), TEXT, kind, part=p).weights for p in parts[:0:-1]]
    close(np.concatenate(found, axis=3)[0, 0], state, 1e-3)


@pytest.mark.parametrize("family", ["deberta-v2", "mpnet"])
def test_a_model_that_bypasses_the_interface_gives_raw_weights_only(family):
    network, tokenizer = deep(family)
    before = state_of(network, tokenizer)
    attention = whyso.read_attention((network, tokenizer), TEXT, "all")
    assert state_of(network, tokenizer) == before
    own = copy.deepcopy(network)(**tokenizer(TEXT, return_tensors="pt"), output_attentions=True)
    close(attention.weights, torch.cat(own.attentions).detach().numpy())
    assert (attention.kinds, codes(attention)) == (("raw", "rollout"), ["kind-refused"] * 4)
    with pytest.raises(whyso.ModelError, match=r"'effective' cannot be read.*raw"):
        whyso.read_attention((network, tokenizer), TEXT, "effective")
    with pytest.raises(whyso.ModelError, match="ablation cannot"):
        whyso.read_attention((network, tokenizer), TEXT, ablate=True)
    assert (
        whyso.explain((network, tokenizer), TEXT, method="raw-attention").inside.pooled == "first"
    )


@pytest.mark.parametrize(("family", "count"), [("albert", 6), ("gemma2", 4), ("gpt_neox", 4)])
def test_another_architecture_gets_the_kinds_that_hold_for_it(family, count):
    attention = whyso.read_attention(deep(family), TEXT, "all")
    assert attention.kinds[:3] == ("raw", "effective", "norm")
    assert (len(attention.kinds), len(attention.warnings)) == (count, 6 - count)


def test_a_projection_that_is_not_linear_is_refused_and_an_adapter_is_seen():
    network, tokenizer = copy.deepcopy(deep("bert"))
    before = whyso.read_attention((network, tokenizer), TEXT, "norm", layers=0).weights

    class Adapted(torch.nn.Module):
        def __init__(self, core, extra):
            super().__init__()
            self.core, self.extra, self.weight = core, extra, core.weight

        def forward(self, states):
            return self.core(states) + self.extra(self.core(states))

    output = network.bert.encoder.layer[0].attention.output
    output.dense = Adapted(output.dense, torch.nn.Identity())
    close(whyso.read_attention((network, tokenizer), TEXT, "norm", layers=0).weights, 2 * before)
    output.dense.extra = torch.nn.Tanh()
    with pytest.raises(whyso.ModelError, match="'norm' cannot be read"):
        whyso.read_attention((network, tokenizer), TEXT, "norm")
