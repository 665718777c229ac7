"""The encoders that fill in words and embed texts."""

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoModelForMaskedLM

import whyso
from tests.support import Recorder
from tests.tiny import saved, small
from whyso.models.hf.auxiliary import embed


def test_a_word_is_filled_by_another_word_and_a_sign_by_another_sign(tmp_path):
    saved(tmp_path, *small(AutoModelForMaskedLM))
    model, words = Recorder(), ["hot", "soup", "?"]
    whyso.explain(model, " ".join(words), method="occlusion", removal=f"fill:{tmp_path}")
    pairs = {pair for text in model.inputs for pair in zip(words, text.split(), strict=True)}
    assert {word for word, fill in pairs if word != fill} == {*words}
    assert all(word.isalpha() == fill.isalpha() for word, fill in pairs)


def test_an_encoder_with_no_head_cannot_fill(tmp_path):
    saved(tmp_path, *small(AutoModel))
    with pytest.raises(whyso.ModelError, match="not trained to fill in masks"):
        whyso.explain(Recorder(), "hot soup", removal=f"fill:{tmp_path}")


def test_a_text_past_the_limit_is_embedded_in_windows(tmp_path):
    network, tokenizer = pair = small(AutoModel, max_position_embeddings=5)
    with torch.no_grad():
        windows = (tokenizer(text, return_tensors="pt") for text in ("the soup was", "very hot"))
        total = sum(network(**window).last_hidden_state[0].sum(0) for window in windows)
    (found,) = embed(str(saved(tmp_path, *pair)), ["the soup was very hot"])
    np.testing.assert_allclose(found, total / total.norm(), atol=1e-5)
