"""The gradients that steer the default, against finite differences of the network's own pass."""

import numpy as np
import pytest
import torch

import whyso
from tests.tiny import deep, tiny
from whyso.api.inputs import coverage_of, segments_of
from whyso.core.context import RunContext
from whyso.core.document import Document
from whyso.core.game import Game
from whyso.core.runner import Runner
from whyso.methods.lime.refine.gradient_hints import hints_from_gradients
from whyso.methods.lime.refine.hints import HintBudget

TEXT = "a great film but a dull plot"


def game_of(source, given, **options):
    model, document = whyso.model(source, **options), Document.of(given)
    segments = segments_of(model, document, coverage_of(model, document), "word", "delete", None)
    return Game(segments, Runner(model))


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_a_words_slope_is_that_of_a_bias_on_its_tokens_attention(family):
    network, tokenizer = deep(family)
    game = game_of((network, tokenizer), TEXT)
    slopes = game.gradients().at(np.ones(game.size, dtype=bool))[1]
    encoded = tokenizer(TEXT, return_tensors="pt", return_offsets_mapping=True)
    ends = encoded.pop("offset_mapping")[0, :, 1]

    def value(span, bias):
        row = bias * ((span[0] < ends) & (ends <= span[1]))
        mask = {"attention_mask": row.expand(1, 1, len(row), len(row))}
        with torch.no_grad():
            logits = network(**{**encoded, **mask}).logits[0].double()
        return float(logits.softmax(0)[game.target].logit())

    spans = [each.spans[0] for each in game.segments.features]
    differences = [(value(span, 0.05) - value(span, -0.05)) / 0.1 for span in spans]
    assert np.abs(slopes).max() > 0
    np.testing.assert_allclose(slopes, differences, atol=0.03 * np.abs(slopes).max())


@pytest.mark.parametrize(
    ("given", "windows"), [(TEXT, False), ((TEXT, "a dull film"), False), (f"{TEXT} . " * 90, True)]
)
def test_the_gradients_pass_scores_an_edit_as_the_model_does(given, windows):
    game = game_of(tiny("bert"), given, windows=windows)
    assert bool(game.segments.cuts) == windows
    mask = np.arange(game.size) % 3 > 0
    value, slopes = game.gradients().at(mask)
    assert value == pytest.approx(game.target_values(game(mask[None]))[0], abs=1e-4)
    assert (slopes != 0).tolist() == mask.tolist()


@pytest.mark.parametrize("family", ["gpt2", "bart"])
def test_a_network_that_reads_the_bias_otherwise_is_explained_by_edits(family):
    network, tokenizer = deep(family)
    why = whyso.explain((network, tokenizer), "a dull film , a great plot . " * 6)
    assert sum(len(each.spans) for each in why.features) == 48
    assert all(parameter.grad is None for parameter in network.parameters())
    game = game_of((network, tokenizer), TEXT)
    assert hints_from_gradients(game, HintBudget(RunContext(), 20, np.inf)) is None
