"""Long texts that are read in windows, against the network's own forward pass."""

import copy

import pytest
import torch
from transformers import ByT5Tokenizer

import whyso
from tests.support import codes, words
from tests.tiny import (
    direct_logits,
    tiny,
)
from whyso.models.hf.encoding import InputEncoder
from whyso.models.hf.windows import split_into_windows

LONG = " ".join(f"Part {n} of the film is {'dull' if n % 3 else 'a joy'}." for n in range(12))


@pytest.fixture(scope="module")
def narrow():
    return tiny("bert", max_position_embeddings=32)


@pytest.mark.parametrize(
    "texts",
    [(LONG,), ("it is", LONG), ("我喜欢这部电影。" * 20,), ("x" * 90 + "9x" * 60,), (words(70),)],
)
def test_windows_fit_and_hold_the_whole_text(narrow, texts):
    windows = split_into_windows(InputEncoder(narrow[1], narrow[0]), texts)
    assert all(len(narrow[1](*each)["input_ids"]) <= 32 for each in windows)
    assert "".join(each[-1] for each in windows).replace(" ", "") == texts[-1].replace(" ", "")
    assert {each[:-1] for each in windows} == {texts[:-1]}


def test_a_long_document_is_explained_in_windows_on_request(narrow):
    cut = whyso.explain(narrow, LONG, unit="sentence")
    why = whyso.explain(whyso.model(narrow, windows=True), LONG, unit="sentence", budget=150)
    assert (codes(cut), codes(why), why.model.windows) == (["truncated"], ["windows"], True)
    assert len(cut.features) < len(why.features) == 12
    assert why.weights.all()
    windows = split_into_windows(InputEncoder(narrow[1], narrow[0]), (LONG,))
    assert f"{len(windows)} windows" in why.warnings[0].message
    logits = torch.stack([direct_logits(*narrow, each) for each in windows])
    assert why.scores == pytest.approx(logits.mean(0).softmax(-1).tolist(), abs=1e-5)


def test_a_window_of_white_space_is_passed_over():
    network, tokenizer = tiny("gpt2", n_positions=32)
    why = whyso.explain(whyso.model((network, tokenizer), windows=True), f"good{' ' * 300}film")
    logits = (
        direct_logits(network, tokenizer, "good") + direct_logits(network, tokenizer, "film")
    ) / 2
    assert why.scores == pytest.approx(logits.softmax(-1).tolist(), abs=1e-5)


def test_a_text_that_fits_is_the_same_with_windows(narrow):
    plain, windowed = (
        whyso.explain(whyso.model(narrow, windows=w), "a joy") for w in (False, True)
    )
    assert (windowed.body, windowed.warnings) == (plain.body, ())


def test_what_windows_cannot_do_is_refused(narrow):
    model = whyso.model(narrow, windows=True)
    for method in ("saliency", "attention"):
        with pytest.raises(whyso.InputError, match="several windows"):
            whyso.explain(model, LONG, method=method)
    with pytest.raises(whyso.InputError, match="several windows"):
        whyso.read_attention(model, LONG)
    with pytest.raises(whyso.InputError, match="no room"):
        whyso.explain(model, (LONG, LONG))
    with pytest.raises(whyso.SettingError, match="for transformers"):
        whyso.model(len, windows=True)
    with pytest.raises(whyso.ModelError, match="use_fast"):
        whyso.model((copy.deepcopy(narrow[0]), ByT5Tokenizer()), windows=True)
