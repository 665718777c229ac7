import copy
from functools import reduce

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space
from transformers import (
    AutoModel,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    BartConfig,
    BartForCausalLM,
)

import whyso
from tests.attention.anatomy import NAMES, contributions, dissect, modules_of, state_of, terms
from tests.support import SST2, codes
from tests.tiny import GPT2, deep, direct_logits, tiny
from whyso.attention.effective import effective_attention

TEXT = (
    "The old keeper climbed the stairs each night, lit the lamp, and watched ships pass the "
    "reef; nobody thanked him, but the town slept well because of it."
)
LONG = f"{TEXT} In winter, when storms broke over the wall and gulls hid under the eaves, he " + (
    "wrote letters to his sister about tides, oil, rope and the price of bread, then burned "
    "most of them before dawn, ashamed of how little there was to tell."
)
T5 = "google-t5/t5-small"


def close(found, expected, tolerance=2e-4):
    np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).max())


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
def test_each_kind_is_its_definition_on_real_checkpoints(name):
    attention = whyso.read_attention(name, LONG, "all")
    pair = AutoModel.from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)
    layers = dissect(*pair, LONG, "self")
    check_every_kind(attention, layers)
    check_through_layers(attention, layers)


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


def test_the_textbook_example():
    found, null = effective_attention(np.float32([[[0.5, 0.5]]]), np.float32([[1], [-2]]), None)
    np.testing.assert_allclose(found, [[[-0.1, 0.2]]], atol=1e-7)
    assert null.tolist() == [1]


@given(
    st.integers(1, 40), st.integers(1, 8), st.sampled_from([None, "causal", 3]), st.integers(1, 40)
)
def test_effective_attention_drops_exactly_the_null_space(keys, size, mask, distinct):
    rng = np.random.default_rng(keys)
    values = rng.normal(size=(distinct, size)).astype(np.float32)[np.arange(keys) % distinct]
    gap = np.subtract.outer(np.arange(keys), np.arange(keys))
    visible = {None: np.ones_like(gap, bool), "causal": gap >= 0, 3: np.abs(gap) <= 3}[mask]
    weights = (rng.random((2, keys, keys)) * visible).astype(np.float32)
    found, sizes = effective_attention(weights, values, visible if mask else None)
    assert not found[:, ~visible].any()
    for row, seen in enumerate(visible):
        null = null_space(values[seen].T.astype(float), rcond=1e-6)
        own = weights[:, row, seen]
        np.testing.assert_allclose(found[:, row, seen], own - own @ null @ null.T, atol=1e-4)
        assert sizes[row] == null.shape[1]
    np.testing.assert_allclose(
        effective_attention(found, values, visible if mask else None)[0], found, atol=1e-4
    )


def test_a_short_text_has_no_null_space_and_says_why():
    attention = whyso.read_attention(SST2, "a great film", "effective")
    assert (attention.weights == attention["raw"].weights).all()
    assert not attention.ineffective.any()
    assert codes(attention) == ["equals-raw"]
    assert "dimensions (64)" in " ".join(str(attention).split())
    assert codes(whyso.explain(SST2, "a great film", method="effective-attention")) == [
        "equals-raw"
    ]


def test_repeated_tokens_of_a_rotary_model_have_a_null_space_at_once():
    attention = whyso.read_attention(deep("llama"), " a a a", "effective", layers=0)
    assert attention.null_size[0, 0].tolist() == [0, 1, 2]
    assert not attention.warnings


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


@given(
    st.text("ab é́😀中,'\n", min_size=1, max_size=14),
    st.sampled_from(["bert", "gpt2", "t5", "roberta"]),
)
def test_tokens_and_words_slice_the_users_text(text, family):
    text = f"x{text}"
    attention = whyso.read_attention(deep(family), (text, "unbelievably so"))
    words = attention.words()
    for token in (*attention.tokens, *words.tokens):
        assert (
            token.special
            or (text, "unbelievably so")[token.field][slice(*token.spans[0])] == token.text
        )
    assert "unbelievably" in [word.text for word in words.tokens]
    np.testing.assert_allclose(words.weights.sum(axis=3), 1, atol=1e-5)
    assert "position" in str(words)


def test_a_word_gets_its_tokens_columns_summed_and_rows_averaged():
    attention = whyso.read_attention(deep("bert"), "so unwatchable")
    words = attention.words().at("unwatchable")
    assert [each.text for each in words.tokens] == ["[CLS]", "so", "unwatchable", "[SEP]"]
    inside = attention.weights[:, :, 2:-1, 2:-1].sum(axis=3).mean()
    assert words.row[2] == pytest.approx(inside)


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


@pytest.mark.parametrize(
    ("family", "part"), [("bert", "self"), ("llama", "self"), ("bart", "cross")]
)
def test_ablating_a_head_is_zeroing_its_slice_of_the_projection(family, part):
    network, tokenizer = deep(family)
    attention = whyso.read_attention(
        (network, tokenizer), TEXT, part=part, ablate=True, target="LABEL_1"
    )

    def log_odds(network):
        chance = direct_logits(network, tokenizer, TEXT).softmax(0)[1]
        return float(torch.logit(chance))

    assert attention.ablation.intact == pytest.approx(log_odds(network), abs=1e-4)
    for (layer, head), drop in np.ndenumerate(attention.ablation.effects):
        cut = copy.deepcopy(network)
        modules_of(cut, part)[layer][1].weight.data[:, 8 * head : 8 * head + 8] = 0
        assert drop == pytest.approx(log_odds(network) - log_odds(cut), abs=1e-3)


def test_a_language_models_prediction_is_its_next_token():
    attention = whyso.read_attention(GPT2, "The United States of", layers=5, ablate=True)
    assert (attention.ablation.target, attention.ablation.effects.shape) == (" America", (1, 12))
    assert -1 < attention.ablation.intact < 0
    assert attention.query == 3


def test_a_word_is_found_before_a_piece_of_another():
    attention = whyso.read_attention(deep("gpt2"), "An itchy sweater, but I love it")
    assert attention.at("it").query == len(attention.tokens) - 1
    assert attention.at("chy").query == 2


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


CALLS = {
    "all": lambda model: whyso.read_attention(model, TEXT, "all", ablate=True),
    "alti": lambda model: whyso.explain(model, TEXT, method="alti"),
    "gradients": lambda model: whyso.explain(model, TEXT, method="integrated-gradients", budget=30),
}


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
