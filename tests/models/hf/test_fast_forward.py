"""The faster passes, against the network's own forward pass."""

import gc
import pickle
import weakref
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode
from transformers import XLNetConfig, XLNetForSequenceClassification

import whyso
from benchmarks.effort import counting
from tests.tiny import WORDS, assert_own_scores, deep, eager_copy, softmax_of, tiny
from whyso.models.hf import kernels
from whyso.models.hf.facts import facts_about

EDITS = [" ".join(["a fine , if slow , film"] * 4)[: 12 + 3 * n] for n in range(20)]


def own_scores(pair, texts):
    return np.array([*map(softmax_of(pair), texts)])


def scores_and_work(model, *batches):
    with counting() as work:
        return np.concatenate([model.score(batch).scores for batch in batches]), work.flops


@pytest.mark.parametrize(
    ("family", "saves"),
    [
        *((each, True) for each in ("bert", "distilbert", "albert", "gpt2", "llama", "deberta-v2")),
        ("modernbert", False),  # This one averages over all positions.
        ("bart", True),
        ("t5", True),
    ],
)
def test_unread_work_is_skipped_and_the_scores_stay(family, saves):
    model = whyso.model(deep(family)).new_session()
    np.testing.assert_allclose(
        model.score(EDITS).scores, own_scores(deep(family), EDITS), atol=1e-5
    )
    alike = [EDITS[-1].replace("fine", word, 1) for word in ("good", "bad", "long", "new")] * 8
    _, work = scores_and_work(model, alike)
    _, full = scores_and_work(whyso.model(deep(family)), *([text] for text in alike))
    assert (work < full) == saves


@cache
def verified(family, attention):
    network, tokenizer = deep(family)
    pair = (eager_copy(network) if attention == "eager" else network), tokenizer
    session = whyso.model(pair).new_session()
    session.score(EDITS)
    return session


@pytest.mark.parametrize(
    ("family", "attention"),
    [
        *((each, "own") for each in ("bert", "roberta", "mpnet", "deberta-v2", "gpt2", "llama")),
        ("bert", "eager"),
    ],
)
@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=40), min_size=1))
def test_any_batch_gets_the_scores_of_its_texts_alone(family, attention, batch):
    texts = [" ".join(each) for each in batch]
    scores = verified(family, attention).score(texts).scores
    np.testing.assert_allclose(scores, own_scores(deep(family), texts), atol=2e-5)


@pytest.mark.parametrize("family", ["bert", "roberta", "deberta-v2"])
def test_padding_costs_no_work_and_a_single_text_is_pruned_too(family):
    session, plain = verified(family, "own"), whyso.model(deep(family))
    singly = [[text] for text in EDITS]
    with counting() as work:
        session.score(EDITS)
    assert work.padded_flops < 1.15 * work.flops
    assert work.flops == scores_and_work(session, *singly)[1]
    assert work.flops < scores_and_work(plain, *singly)[1]


def test_the_count_of_operations_leaves_out_a_plain_batchs_padding():
    network, tokenizer = deep("bert")
    batch = tokenizer(EDITS, padding=True, return_tensors="pt")
    with counting() as work:
        network(**batch)
    per_token, per_text = 2 * 2 * (4 * 16 * 16 + 2 * 16 * 32), 2 * (16 * 16 + 16 * 3)
    assert work.flops == per_token * batch["attention_mask"].sum() + per_text * len(EDITS)
    assert work.padded_flops == per_token * batch["input_ids"].numel() + per_text * len(EDITS)


@pytest.mark.parametrize("trains", [False, True])
def test_the_count_of_a_backward_pass_is_torchs_own_less_the_padding(trains):
    network, tokenizer = tiny("bert", num_hidden_layers=2)
    network.requires_grad_(trains)

    def forward_and_backward(texts):
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        embedded = network.get_input_embeddings()(batch.pop("input_ids")).requires_grad_()
        network(inputs_embeds=embedded, **batch).logits.sum().backward()

    with FlopCounterMode(display=False) as own:
        for text in EDITS[:4]:
            forward_and_backward([text])
    with counting() as work:
        forward_and_backward(EDITS[:4])
    counts = own.get_flop_counts()["Global"]
    assert work.flops == counts[torch.ops.aten.addmm] + counts[torch.ops.aten.mm]
    assert work.flops < work.padded_flops


def test_a_network_with_tokens_on_its_first_axis_gets_its_own_scores():
    tokenizer = deep("bert")[1]
    sizes = {"d_model": 16, "n_layer": 2, "n_head": 2, "d_inner": 32, "initializer_range": 0.5}
    torch.manual_seed(0)
    network = XLNetForSequenceClassification(XLNetConfig(vocab_size=len(tokenizer), **sizes))
    network.config.architectures = [type(network).__name__]
    texts = [f"{one} was {other}" for one in WORDS.split()[:5] for other in WORDS.split()[:5]]
    scores = whyso.model((network, tokenizer)).score(texts).scores
    np.testing.assert_allclose(scores, own_scores((network, tokenizer), texts), atol=1e-5)


def test_a_hook_that_writes_into_an_activation_is_obeyed():
    network, _ = pair = tiny("bert", num_hidden_layers=2)

    def silence(_, __, output):
        output[..., :8] = 0

    network.bert.encoder.layer[0].intermediate.register_forward_hook(silence)
    session = whyso.model(pair).new_session()
    np.testing.assert_allclose(session.score(EDITS).scores, own_scores(pair, EDITS), atol=1e-5)


def test_padding_is_tried_once_the_lengths_differ():
    (network, _), passes = (pair := tiny("bert")), []
    session = whyso.model(pair).new_session()
    session.score([f"a {word}" for word in WORDS.split()])
    network.register_forward_hook(lambda *_: passes.append(1))
    session.score(EDITS)
    assert len(passes) == 3  # Two for the check.


def test_a_network_that_ignores_its_mask_gets_no_padding():
    network, tokenizer = tiny("bert")
    network.register_forward_pre_hook(
        lambda _, given, named: (given, {**named, "attention_mask": None}), with_kwargs=True
    )
    scores = whyso.model((network, tokenizer)).score(EDITS).scores
    np.testing.assert_allclose(scores, own_scores((network, tokenizer), EDITS), atol=1e-5)


def test_a_decoder_that_pools_before_typed_padding_runs_in_full():
    pair = tiny("gpt2", pad_token_id=deep("gpt2")[1].eos_token_id)
    texts = [*EDITS, f"{EDITS[-1]}<|endoftext|>"]
    scores = whyso.model(pair).score(texts).scores
    np.testing.assert_allclose(scores, own_scores(pair, texts), atol=1e-5)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_a_decoder_with_a_padding_token_runs_texts_of_any_length_together(family):
    pair = tiny(family, num_hidden_layers=2, pad_token_id=deep("gpt2")[1].eos_token_id)
    session, expected, passes = whyso.model(pair).new_session(), own_scores(pair, EDITS), []
    session.score(EDITS)
    pair[0].register_forward_hook(lambda *_: passes.append(1))
    np.testing.assert_allclose(session.score(EDITS).scores, expected, atol=1e-5)
    assert len(passes) == 1


def test_batches_are_full_and_stay_under_the_token_cap():
    network, tokenizer = tiny("bert")
    masks = []
    network.register_forward_pre_hook(
        lambda _, __, keywords: masks.append(keywords["attention_mask"]), with_kwargs=True
    )
    text = " ".join(sorted(word for word in tokenizer.vocab if word.isalpha())[100:130])
    why = whyso.explain((network, tokenizer), text, budget=3_000)
    assert all(mask.sum() <= 1_536 and mask.numel() <= 3_072 for mask in masks)
    assert 0 <= sum(map(len, masks)) - why.calls <= 4  # To find and check the faster pass.
    assert len(masks) < why.calls / 40


def test_skipping_what_is_read_is_caught_by_the_check():
    pair = tiny("bert")
    model = whyso.model(pair)
    model.score(EDITS)
    facts = facts_about(pair[0])
    facts.pruning = replace(facts.pruning, position=-1)
    np.testing.assert_allclose(model.score(EDITS).scores, own_scores(pair, EDITS), atol=1e-5)


def test_each_session_verifies_its_fast_paths_once():
    (network, _), passes = (pair := tiny("bert")), []
    model = whyso.model(pair)
    model.score(EDITS)
    network.register_forward_hook(lambda *_: passes.append(1))

    def count_passes(session):
        passes.clear()
        session.score(EDITS)
        return len(passes)

    session = model.new_session()
    first = count_passes(session)
    assert count_passes(session) == first - 2
    assert count_passes(model.new_session()) == count_passes(session.new_session()) == first


@pytest.mark.parametrize(
    "call",
    [lambda pair: whyso.model(pair).score(EDITS), lambda pair: whyso.read_attention(pair, "a dog")],
)
def test_a_bare_network_is_examined_once_and_again_after_a_change(call):
    (network, _), passes = (pair := tiny("bert")), []
    network.register_forward_hook(lambda *_: passes.append(1))

    def count_passes():
        passes.clear()
        call(pair)
        return len(passes)

    first = count_passes()
    assert count_passes() == count_passes() == first - 1
    network.classifier = torch.nn.Linear(16, 3)
    assert (count_passes(), count_passes()) == (first, first - 1)
    network.set_attn_implementation("eager")
    assert (count_passes(), count_passes()) == (first, first - 1)


def test_a_network_that_has_come_to_read_every_position_gets_its_own_scores():
    network, _ = pair = tiny("bert")
    whyso.model(pair).score(EDITS)
    network.bert.pooler.register_forward_pre_hook(lambda _, given: given[0].mean(1, keepdim=True))
    assert facts_about(network).pruning.weights  # A hook goes unnoticed, so the run's check counts.
    scores = whyso.model(pair).score(EDITS).scores
    np.testing.assert_allclose(scores, own_scores(pair, EDITS), atol=1e-5)


def test_what_is_known_of_a_network_does_not_keep_it_alive():
    pair = tiny("bert")
    whyso.model(pair).score(EDITS)
    weight = weakref.ref(pair[0].bert.encoder.layer[0].output.dense.weight)
    del pair
    gc.collect()
    assert weight() is None


def test_a_model_that_was_pickled_skips_the_same_work():
    model = whyso.model(deep("bert"))
    model.score(EDITS)
    copied = pickle.loads(pickle.dumps(model))
    copied.score(EDITS)  # The copy is another network, which is examined once.
    assert scores_and_work(copied, EDITS)[1] == scores_and_work(model, EDITS)[1]


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")
@pytest.mark.parametrize(
    ("family", "operator"),
    [("bert", "_linear_pointwise"), ("gpt2", "_linear_pointwise"), ("bert", "mkldnn_linear")],
)
def test_the_other_matrix_library_gives_the_same_scores(monkeypatch, family, operator):
    monkeypatch.setattr(kernels, "_SMALLEST_WEIGHT", 1)
    if operator == "mkldnn_linear":
        monkeypatch.setattr(kernels, "_dense_onednn_linear", lambda: None)
    pair = deep(family)
    text = "The plot is thin, but the acting is a joy to watch, and so is the end."
    found = []
    for wanted in (False, True):
        monkeypatch.setattr(kernels, "onednn_is_faster", lambda wanted=wanted: wanted)
        with torch.profiler.profile() as profile:
            found.append(whyso.explain(pair, text, method="occlusion"))
        assert any(operator in event.key for event in profile.key_averages()) == wanted
        assert_own_scores(found[-1], softmax_of(pair))
    np.testing.assert_allclose(found[0].weights, found[1].weights, atol=1e-4)
