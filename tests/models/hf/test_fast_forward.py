"""The faster passes, against the network's own forward pass."""

import gc
import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch

import whyso
from benchmarks.effort import counting
from tests.tiny import assert_own_scores, deep, softmax_of, tiny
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
    _, full = scores_and_work(model, *([text] for text in alike))
    assert (work < full) == saves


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


def test_batches_hold_little_padding_and_stay_under_the_token_cap():
    network, tokenizer = tiny("bert")
    masks = []
    network.register_forward_pre_hook(
        lambda _, __, keywords: masks.append(keywords["attention_mask"]), with_kwargs=True
    )
    text = " ".join(sorted(word for word in tokenizer.vocab if word.isalpha())[100:130])
    why = whyso.explain((network, tokenizer), text, budget=3_000)
    assert all((mask == 0).sum() <= 100 and mask.numel() <= 2_048 for mask in masks)
    assert 0 <= sum(map(len, masks)) - why.calls <= 3  # To find and check the faster pass.
    assert len(masks) < why.calls / 15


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


def test_the_other_matrix_library_gives_the_same_scores(monkeypatch):
    monkeypatch.setattr(kernels, "_SMALLEST_WEIGHT", 1)
    pair = deep("bert")
    text = "The plot is thin, but the acting is a joy to watch, and so is the end."
    found = []
    for wanted in (False, torch.backends.mkldnn.is_available()):
        monkeypatch.setattr(kernels, "onednn_is_faster", lambda wanted=wanted: wanted)
        with torch.profiler.profile() as profile:
            found.append(whyso.explain(pair, text, method="occlusion"))
        assert any("mkldnn_linear" in event.key for event in profile.key_averages()) == wanted
        assert_own_scores(found[-1], softmax_of(pair))
    np.testing.assert_allclose(found[0].weights, found[1].weights, atol=1e-4)
