"""Selecting, ablating and checking arguments, and leaving the model as it was."""

import copy

import numpy as np
import pytest
import torch
from transformers import (
    BartConfig,
    BartForCausalLM,
)

import whyso
from tests.attention.anatomy import (
    TEXT,
    close,
    dissect,
    modules_of,
    state_of,
)
from tests.support import codes
from tests.tiny import GPT2, deep, direct_logits, tiny
from whyso.attention.read import AttentionOptions, compute_attention
from whyso.core.progress import Progress

CALLS = {
    "all": lambda model: whyso.read_attention(model, TEXT, "all", ablate=True),
    "alti": lambda model: whyso.explain(model, TEXT, method="alti"),
    "gradients": lambda model: whyso.explain(model, TEXT, method="integrated-gradients", budget=30),
}


def test_a_selection_keeps_the_models_own_numbers():
    whole = whyso.read_attention(deep("llama"), TEXT, "all")
    some = whyso.read_attention(deep("llama"), TEXT, "all", layers=-1, heads=[3, 0])
    assert (some.layers, some.heads, some.kinds) == ((1,), (3, 0), ("raw", "effective", "norm"))
    for kind in some.kinds:
        close(some[kind].weights, whole[kind].weights[1:, [3, 0]], 1e-6)
    merged = whyso.read_attention(deep("llama"), TEXT, "norm", layers=0, merge_heads=True)
    layer = dissect(*deep("llama"), TEXT, "self")[0]
    close(
        merged.weights[0, 0],
        np.linalg.norm(np.einsum("hij,hjd->ijd", layer.weights, layer.vectors), axis=2),
    )


@pytest.mark.parametrize(
    ("family", "part"), [("bert", "self"), ("llama", "self"), ("bart", "cross")]
)
def test_ablating_a_head_is_zeroing_its_slice_of_the_projection(family, part):
    network, tokenizer = deep(family)
    attention = whyso.read_attention(
        (network, tokenizer), TEXT, part=part, ablate=True, target="LABEL_1"
    )

    def log_odds(network):
        probability = direct_logits(network, tokenizer, TEXT).softmax(0)[1]
        return float(torch.logit(probability))

    assert attention.ablation.intact == pytest.approx(log_odds(network), abs=1e-4)
    for (layer, head), drop in np.ndenumerate(attention.ablation.effects):
        cut = copy.deepcopy(network)
        modules_of(cut, part)[layer][1].weight.data[:, 8 * head : 8 * head + 8] = 0
        assert drop == pytest.approx(log_odds(network) - log_odds(cut), abs=1e-3)


@pytest.mark.integration
def test_a_language_models_prediction_is_its_next_token():
    attention = whyso.read_attention(GPT2, "The United States of", layers=5, ablate=True)
    assert (attention.ablation.target, attention.ablation.effects.shape) == (" America", (1, 12))
    assert -1 < attention.ablation.intact < 0
    assert attention.query == 3


def test_layers_and_heads_are_counted_not_taken_from_the_configuration():
    tokenizer = deep("bart")[1]
    sizes = {"encoder_layers": 2, "decoder_layers": 3, "encoder_attention_heads": 2}
    config = BartConfig(d_model=16, decoder_attention_heads=4, decoder_ffn_dim=8, **sizes)
    attention = whyso.read_attention((BartForCausalLM(config), tokenizer), TEXT, "all")
    assert (attention.weights.shape[:2], len(attention.kinds)) == ((3, 4), 6)


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_an_encoder_alone_reads_as_it_does_in_its_model(family):
    network, tokenizer = deep(family)
    alone = whyso.read_attention((network.get_encoder(), tokenizer), TEXT, "alti")
    close(alone.weights, whyso.read_attention(deep(family), TEXT, "alti").weights)


def test_a_bare_encoder_is_read_but_has_nothing_to_ablate():
    network, tokenizer = deep("roberta")
    bare = network.roberta, tokenizer
    close(
        whyso.read_attention(bare, TEXT, "alti").weights,
        whyso.read_attention(deep("roberta"), TEXT, "alti").weights,
    )
    with pytest.raises(whyso.ModelError, match="needs a prediction"):
        whyso.read_attention(bare, TEXT, ablate=True)


@pytest.mark.parametrize("family", ["bert", "gpt2", "t5"])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_model_is_left_as_it_was_also_after_an_error(family, call):
    network, _ = model = tiny(family)
    next(network.parameters()).requires_grad = False
    countdown = [-1]

    def interrupt(*_):
        countdown[0] -= 1
        if not countdown[0]:
            raise KeyboardInterrupt

    part = "cross" if family == "t5" else "self"
    modules_of(network, part)[0][1].register_forward_hook(interrupt)
    before = state_of(*model)
    countdown[0] = -1
    call(model)
    passes = -1 - countdown[0]
    assert state_of(*model) == before
    for countdown[0] in range(1, min(passes - 2, 9)):
        with pytest.raises(KeyboardInterrupt):
            call(model)
        assert state_of(*model) == before


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("family", ["bert", "llama", "t5"])
def test_a_gpu_gives_what_a_processor_gives(family):
    on_gpu = copy.deepcopy(deep(family)[0]).cuda(), deep(family)[1]
    found, expected = (
        whyso.read_attention(m, TEXT, "all", ablate=True) for m in (on_gpu, deep(family))
    )
    for kind in expected.kinds:
        close(found[kind].weights, expected[kind].weights, 2e-3)
    close(found.ablation.effects, expected.ablation.effects, 2e-3)
    for method in ("alti", "saliency", whyso.IntegratedGradients(steps=8)):
        close(
            *(whyso.explain(m, TEXT, method=method).weights for m in (on_gpu, deep(family))), 2e-3
        )


def test_a_progress_can_cancel_before_the_forward_pass_and_between_kinds():
    class Cancelling(Progress):
        def advance(self, count):
            checks.append(count)
            if len(checks) == last:
                raise InterruptedError

    options, checks, last = AttentionOptions(["raw", "norm"]), [], None
    assert compute_attention(deep("bert"), TEXT, options, Cancelling()).kinds == ("raw", "norm")
    assert len(checks) == 3
    for last in range(1, 4):  # noqa: B007
        checks.clear()
        with pytest.raises(InterruptedError):
            compute_attention(deep("bert"), TEXT, options, Cancelling())


def test_half_precision_is_read_with_a_warning():
    network, tokenizer = copy.deepcopy(deep("bert"))
    attention = whyso.read_attention((network.bfloat16(), tokenizer), TEXT, "all")
    assert (len(attention.kinds), codes(attention)) == (6, ["low-precision"])


def test_text_past_the_limit_is_reported():
    attention = whyso.read_attention(deep("bert"), "word " * 600, layers=0, heads=0)
    assert (len(attention.tokens), codes(attention)) == (512, ["truncated"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "flow"}, "no kind 'flow'"),
        ({"layers": 2}, "from 0 to 1"),
        ({"heads": 0.5}, "whole number"),
        ({"kind": "alti", "heads": 0}, "merges all heads"),
        ({"part": "cross"}, "encoder-decoder"),
        ({"output": "x"}, "encoder-decoder"),
        ({"target": "LABEL_0"}, "ablate=True"),
        ({"input": " "}, "no tokens"),
        ({"model": len}, "transformers model"),
    ],
)
def test_a_wrong_argument_names_the_way_out(options, message):
    with pytest.raises(whyso.Error, match=message):
        whyso.read_attention(**{"model": deep("bert"), "input": TEXT, **options})
