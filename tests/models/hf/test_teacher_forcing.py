"""Passes that share prefixes, against one plain pass of the network for each sequence."""

from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModelForCausalLM

from whyso.models.hf import prefix_tree, teacher_forcing
from whyso.models.hf.teacher_forcing import TeacherForcing

VOCABULARY = 50
_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
_LLAMA = {**_SIZES, "intermediate_size": 32, "num_key_value_heads": 1}
_NEO = {"attention_types": [[["global", "local"], 1]], "window_size": 40}
# The last five place a key by its column, or see only a window of the keys.
NETWORKS = {
    "gpt2": ("gpt2", _SIZES),
    "llama": ("llama", _LLAMA),
    "llama, eager": ("llama", {**_LLAMA, "attn_implementation": "eager"}),
    "opt": ("opt", {**_SIZES, "ffn_dim": 32, "word_embed_proj_dim": 16, "init_std": 0.3}),
    "gpt_neox": ("gpt_neox", {**_SIZES, "intermediate_size": 32}),
    "bloom": ("bloom", _SIZES),
    "mpt": ("mpt", _SIZES),
    "falcon": ("falcon", {**_SIZES, "alibi": True}),
    "gpt_neo": ("gpt_neo", {**_SIZES, **_NEO}),
    "mistral": ("mistral", {**_LLAMA, "sliding_window": 40}),
}
PROMPT = np.random.default_rng(0).integers(3, VOCABULARY, 36).tolist()
OUTPUTS = [[7, 8, 9], [7, 8, 4], [5]]


@cache
def network_of(name):
    family, sizes = NETWORKS[name]
    ids = {"bos_token_id": 1, "eos_token_id": 2, "vocab_size": VOCABULARY}
    config = AutoConfig.for_model(family, initializer_range=0.3, **ids, **sizes)
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(config).eval()


def plain(network, prompt, output):
    with torch.no_grad():
        table = network(torch.tensor([prompt + output])).logits[0].log_softmax(-1)
    return [float(table[len(prompt) - 1 + at, token]) for at, token in enumerate(output)]


def assert_plain(forcing, network, prompts):
    for output, found in zip(OUTPUTS, forcing.score(prompts, OUTPUTS), strict=True):
        np.testing.assert_allclose(found, [plain(network, x, output) for x in prompts], atol=2e-4)


def without(*removed):
    """The prompt, less some of its nine parts."""
    return [token for at, token in enumerate(PROMPT) if at // 4 not in removed]


@pytest.mark.parametrize("name", NETWORKS)
def test_each_architecture_gets_the_scores_of_plain_passes(name):
    network = network_of(name)
    forcing = TeacherForcing(network, PROMPT, [], keeps_edits=True)
    assert_plain(forcing, network, [PROMPT, *map(without, range(9))])
    assert_plain(forcing, network, [without(1, 4), without(1, 7), without(7, 8), PROMPT * 2, [3]])


_TOKENS = st.lists(st.integers(3, 5), min_size=1, max_size=12)  # So few that prefixes are shared.


@settings(max_examples=25, deadline=None)
@given(
    usual=_TOKENS,
    calls=st.lists(st.lists(_TOKENS, min_size=1, max_size=5), min_size=1, max_size=3),
    room=st.integers(0, 20),
    masked=st.integers(8, 40),
)
def test_any_prompts_get_them_whatever_is_kept_and_packed(usual, calls, room, masked):
    network = network_of("llama")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(teacher_forcing, "_MAX_KEPT", room)
        patch.setattr(teacher_forcing, "_KEPT_SHARE", 100)
        patch.setattr(teacher_forcing, "_MAX_MASKED", masked)
        patch.setattr(prefix_tree, "_MIN_BLOCK", 4)
        forcing = TeacherForcing(network, usual, [], keeps_edits=True)
        for prompts in calls:
            assert_plain(forcing, network, prompts)


@pytest.mark.parametrize(("keeps_edits", "later"), [(True, 12), (False, 24)])
def test_a_prefix_is_run_once(monkeypatch, keeps_edits, later):
    monkeypatch.setattr(teacher_forcing, "_KEPT_SHARE", 100)
    network, fed = network_of("llama"), []
    forcing = TeacherForcing(network, PROMPT, [], keeps_edits=keeps_edits)
    forcing.score([PROMPT], [[5]])
    embeddings = network.get_input_embeddings()
    with embeddings.register_forward_hook(lambda _, x, y: fed.append(x[0].numel())):
        forcing.score([without(1), without(1, 7)], [[5]])
        forcing.score([without(1, 5)], [[5]])
    assert fed == [28 + 4, later]


def test_a_cache_that_gives_other_results_is_not_used(monkeypatch):
    own = prefix_tree.PrefixTree.cache_of
    monkeypatch.setattr(
        prefix_tree.PrefixTree, "cache_of", lambda tree, slots: own(tree, [0] * len(slots))
    )
    network = network_of("llama")
    assert_plain(TeacherForcing(network, PROMPT, []), network, [PROMPT, without(7)])
