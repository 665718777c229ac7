"""The states that a probe reads, against the model's own pass."""

import numpy as np
import pytest
import torch

from tests.tiny import FAMILIES, deep
from whyso.models.hf.states import HiddenStates


@pytest.mark.parametrize("family", FAMILIES)
def test_a_word_is_the_mean_of_its_tokens_in_the_models_own_pass(family):
    network, tokenizer = deep(family)
    words = ["An", "unremarkable", "zookeeper", "left"]
    text = " ".join(words)
    spans = [(text.index(word), text.index(word) + len(word)) for word in words]
    states = HiddenStates.of((network, tokenizer), None)
    found = dict(states.pooled([("a b", [(0, 1)]), (text, spans)], [0, 2], per_word=True))[1]
    body = network.base_model if family != "t5" else network.transformer
    body = body.encoder if network.config.is_encoder_decoder else body
    with torch.no_grad():
        layers = body(
            **tokenizer(text, return_tensors="pt"), output_hidden_states=True
        ).hidden_states
    first = int(family in ("bert", "roberta", "xlm-roberta", "bart"))
    ends = [first + len(tokenizer.tokenize(text[:end])) for _, end in spans]
    for own, layer in zip(found, layers[::2], strict=True):
        expected = [layer[0, a:b].mean(0) for a, b in zip([first, *ends], ends, strict=False)]
        np.testing.assert_allclose(own, torch.stack(expected), atol=1e-4)
    digests = [states.untrained(seed).digest for seed in (0, 0, 1)]
    assert digests[0] == digests[1] and len({states.digest, *digests}) == 3
