"""Long texts that are read in windows, against the network's own forward pass."""

import copy
from itertools import accumulate

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import ByT5Tokenizer

import whyso
from tests.support import codes, words
from tests.tiny import (
    WORDS,
    direct_logits,
    tiny,
)
from whyso.core.layout import TrackedText
from whyso.core.runner import Runner
from whyso.models.hf import classifier
from whyso.models.hf import windows as windows_module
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


def recording(pair):
    """Return a list to which each text that the network runs is added, as its real tokens."""
    texts = []

    def record(_, __, given):
        rows = zip(given["input_ids"], given["attention_mask"], strict=True)
        texts.extend(tuple(ids[mask == 1].tolist()) for ids, mask in rows)

    pair[0].register_forward_pre_hook(record, with_kwargs=True)
    return texts


PARTS = [f"The {word} is a joy to watch, and so is the rest of it." for word in WORDS.split()[:8]]


def document(*parts):
    """A text of one sentence per window, as an edit of a long text reaches the model."""
    text = TrackedText(" ".join(parts))
    text.cuts = tuple(accumulate(len(part) + 1 for part in parts[:-1]))
    return text


def mean_scores(pair, parts):
    logits = torch.stack([direct_logits(*pair, part) for part in parts])
    return logits.mean(0).softmax(-1).tolist()


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*[st.sampled_from(PARTS[:4])] * 3), min_size=1, max_size=6, unique=True))
def test_a_run_scores_each_window_once_and_gets_the_mean_of_their_logits(edits):
    pair = tiny("bert", max_position_embeddings=32)
    expected, run = [mean_scores(pair, parts) for parts in edits], recording(pair)
    session = whyso.model(pair, windows=True).new_session()
    found = [session.score([document(*parts)]).scores[0] for parts in edits]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert len(run) == len({part for parts in edits for part in parts})


def test_an_explanation_runs_only_the_windows_that_an_edit_changes():
    pair = tiny("bert", max_position_embeddings=32)
    model, run = whyso.model(pair, windows=True), recording(pair)
    whyso.explain(model, LONG, unit="sentence", budget=150)  # The network is examined once.
    run.clear()
    why = whyso.explain(model, LONG, unit="sentence", budget=150, seed=1)
    count = len(split_into_windows(InputEncoder(pair[1], pair[0]), (LONG,)))
    # The test for randomness repeats each window, and the check of the fast paths takes three.
    assert len(run) - len(set(run)) <= count + 3
    assert len(run) < why.calls * count / 4


def test_windows_are_not_shared_between_runs_precisions_or_weights(monkeypatch):
    monkeypatch.setattr(classifier, "faster_dtype", lambda network: torch.bfloat16)
    pair = tiny("bert", max_position_embeddings=32)
    session, run = whyso.model(pair, windows=True).new_session(), recording(pair)
    session.score([document(*PARTS[:3])])
    edit = [document(*PARTS[1:4])]
    for other in (session.new_session(), session.low_precision_copy()):
        run.clear()
        other.score(edit)
        assert len(run) == 3
    scrambled = session.with_random_weights(0)
    expected = mean_scores((scrambled.source, pair[1]), PARTS[1:4])
    assert scrambled.score(edit).scores[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_repeat_really_runs_and_a_random_network_reuses_nothing(noise):
    pair = tiny("bert", max_position_embeddings=32)
    pair[0].classifier.register_forward_hook(lambda _, __, x: x + noise * torch.randn_like(x))
    runner, run = Runner(whyso.model(pair, windows=True)), recording(pair)
    runner.measure_noise(document(*PARTS[:3]), 1)
    assert (len(run), runner.noise > 0) == (6, bool(noise))
    runner.score([document(*PARTS[1:4])])
    assert len(run) == (9 if noise else 7)


def test_the_cache_of_windows_is_bounded(monkeypatch):
    monkeypatch.setattr(windows_module, "_MAX_CACHE_BYTES", 1_500)
    pair = tiny("bert", max_position_embeddings=32)
    session, run = whyso.model(pair, windows=True).new_session(), recording(pair)
    for parts in (PARTS[:3], PARTS[3:6], PARTS[2::-1]):
        session.score([document(*parts)])
    assert len(run) == 9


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
