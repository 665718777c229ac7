"""Plain PyTorch modules: how they are run, and their pooling attention."""

import numpy as np
import pytest
import torch

import whyso
from examples.bilstm import AttentiveLstm
from whyso.core.document import Document
from whyso.models.torch.running import eval_mode


def test_a_plain_module_that_keeps_state_starts_each_batch_as_it_was_given():
    class Drifting(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("offset", torch.zeros(1))

        def forward(self, texts):
            self.offset = self.offset + 1
            if "rain" in texts[0]:
                raise ValueError
            return torch.tensor([text.count("good") for text in texts]) + self.offset

    module = Drifting()
    assert whyso.explain(module, "good soup").weights == pytest.approx([1, 0])
    with pytest.raises(whyso.ModelError):
        whyso.explain(module, "good rain")
    assert (module.offset.item(), module.training) == (0, True)


def test_children_buffers_and_hooks_are_put_back():
    module = torch.nn.Sequential(first := torch.nn.Dropout())
    module.register_buffer("cache", None)
    with eval_mode(module):
        assert not first.training
        module[0], module.cache, module.note = torch.nn.Identity(), torch.ones(1), "new"
        module.register_forward_hook(lambda *_: 1 / 0)
    assert ([*module], module.cache, first.training) == ([first], None, True)
    assert not hasattr(module, "note")
    module(torch.ones(1))


def test_a_lazy_layer_stays_usable():
    module = torch.nn.Sequential(torch.nn.LazyLinear(2))
    for _ in range(2):
        with eval_mode(module):
            assert module(torch.ones(3)).shape == (2,)


def test_the_pooling_attention_rebuilds_the_modules_own_output():
    torch.manual_seed(0)
    model = whyso.model(AttentiveLstm(["good", "soup"], torch.randn(3, 4), size=4))
    pooling = model.pooling(Document.of("very good soup"))
    expected = model.score(["very good soup", "good soup", "very soup", "very good"]).scores
    np.testing.assert_allclose(pooling.decode(pooling.weights[None]), expected[:1], atol=1e-6)
    np.testing.assert_allclose(pooling.leave_one_out(), expected[1:], atol=1e-6)
    assert pooling.saliency(1).shape == (3,)
