"""The faster passes, and windows, against the network's own forward pass."""

import copy
import json

import numpy as np
import pytest
import torch
from transformers import ByT5Tokenizer

import whyso
from benchmarks.effort import counting
from tests.support import codes, words
from tests.tiny import deep, direct_logits, tiny
from whyso.models.hf import classifier, haste, kernels
from whyso.models.hf.encoding import Encoder
from whyso.models.hf.thinning import Thinning
from whyso.models.hf.windows import in_windows

EDITS = [" ".join(["a fine , if slow , film"] * 4)[: 12 + 3 * n] for n in range(20)]
SENTENCE = "the plot is thin , but the cast is a joy to watch all night"


def own_scores(pair, texts):
    return np.array([direct_logits(*pair, text).softmax(-1).numpy() for text in texts])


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
    model = whyso.model(deep(family))
    np.testing.assert_allclose(
        model.score(EDITS).scores, own_scores(deep(family), EDITS), atol=1e-5
    )
    alike = [EDITS[-1].replace("fine", word, 1) for word in ("good", "bad", "long", "new")] * 8
    _, work = scores_and_work(model, alike)
    _, full = scores_and_work(model, *([text] for text in alike))
    assert (work < full) == saves


def test_skipping_what_is_read_is_caught_by_the_check(monkeypatch):
    pair = deep("bert")
    whyso.model(pair).score(EDITS)
    wrong = Thinning(-1, haste._known[pair[0]].products)
    monkeypatch.setitem(haste._known, pair[0], wrong)
    scores = whyso.model(pair).score(EDITS).scores
    np.testing.assert_allclose(scores, own_scores(pair, EDITS), atol=1e-5)


def test_a_network_that_ignores_its_mask_gets_no_padding():
    network, tokenizer = tiny("bert")
    network.register_forward_pre_hook(
        lambda _, given, named: (given, {**named, "attention_mask": None}), with_kwargs=True
    )
    scores = whyso.model((network, tokenizer)).score(EDITS).scores
    np.testing.assert_allclose(scores, own_scores((network, tokenizer), EDITS), atol=1e-5)


def test_a_decoder_that_pools_before_typed_padding_runs_in_full():
    pair = tiny("gpt2", pad_token_id=50256)
    texts = [*EDITS, f"{EDITS[-1]}<|endoftext|>"]
    scores = whyso.model(pair).score(texts).scores
    np.testing.assert_allclose(scores, own_scores(pair, texts), atol=1e-5)


@pytest.fixture
def halved(monkeypatch):
    """Every processor can do bfloat16, slowly. Here, small layers are halved too."""
    monkeypatch.setattr(classifier, "faster_type", lambda network: torch.bfloat16)
    monkeypatch.setattr(kernels, "_SMALLEST_WEIGHT", 1)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_edits_run_in_16_bits_and_all_that_is_shown_does_not(halved, family):
    pair = tiny(family, initializer_range=0.2)
    why = whyso.explain(pair, SENTENCE, budget=200)
    full = whyso.explain(whyso.model(pair, full_precision=True), SENTENCE, budget=200)
    assert (why.run.precision, why.model.precision) == ("bfloat16", "float32")
    assert full.run.precision == "float32"
    assert "edits in bfloat16" in " ".join(str(why).split())
    assert why.scores == full.scores
    assert why.calls <= 200
    shown = own_scores(pair, [why.edited(edit) for edit in why.evidence])
    np.testing.assert_allclose([edit.scores for edit in why.evidence], shown, atol=1e-5)
    assert 0 < np.linalg.norm(why.weights - full.weights) < 2 * np.linalg.norm(full.stderr)


def test_an_audit_keeps_full_precision(halved, tmp_path):
    whyso.audit(
        tiny("gpt2", initializer_range=0.2), [SENTENCE], budget=200, export=tmp_path / "a.jsonl"
    )
    assert (
        json.loads((tmp_path / "a.jsonl").read_bytes())["explanation"]["run"]["precision"]
        == "float32"
    )


def test_16_bits_are_refused_where_they_make_another_model(halved, monkeypatch):
    class Coarse(classifier.Halves):
        def _compute(self, product):
            return super()._compute(product).round()

    monkeypatch.setattr(classifier, "Halves", Coarse)
    why = whyso.explain(deep("gpt2"), SENTENCE, budget=200)
    full = whyso.explain(whyso.model(deep("gpt2"), full_precision=True), SENTENCE, budget=200)
    assert why.run.precision == "float32"
    np.testing.assert_allclose(why.weights, full.weights, atol=1e-3)


def test_16_bits_are_undone_where_the_sampling_error_turns_out_smaller(halved, monkeypatch):
    used, own = [], classifier.Halves.applied
    monkeypatch.setattr(classifier.Halves, "applied", lambda self: used.append(1) or own(self))
    text = " ".join(SENTENCE.split()[:11])
    why = whyso.explain(deep("gpt2"), text, budget=2_040)
    assert len(used) > 20  # More batches than the trial takes.
    exact = whyso.explain(deep("gpt2"), text, budget=2_048)
    assert (why.run.precision, exact.run.precision) == ("float32", "float32")
    np.testing.assert_allclose(why.weights, exact.weights, atol=0.01 * np.abs(exact.weights).max())


def test_presets_and_other_methods_keep_full_precision(halved):
    methods = ["lime", "lime-package", "shapley"]
    together = whyso.compare(deep("gpt2"), SENTENCE, methods=methods, budget=200).explanations
    assert [why.run.precision for why in together.values()] == ["bfloat16", "float32", "float32"]
    alone = whyso.explain(deep("gpt2"), SENTENCE, method="lime-package", budget=200)
    np.testing.assert_allclose(together["lime-package"].weights, alone.weights, atol=1e-5)


LONG = " ".join(f"Part {n} of the film is {'dull' if n % 3 else 'a joy'}." for n in range(12))


@pytest.fixture(scope="module")
def narrow():
    return tiny("bert", max_position_embeddings=32)


@pytest.mark.parametrize(
    "texts",
    [(LONG,), ("it is", LONG), ("我喜欢这部电影。" * 20,), ("x" * 90 + "9x" * 60,), (words(70),)],
)
def test_windows_fit_and_hold_the_whole_text(narrow, texts):
    windows = in_windows(Encoder(narrow[1], narrow[0], {}), texts)
    assert all(len(narrow[1](*each)["input_ids"]) <= 32 for each in windows)
    assert "".join(each[-1] for each in windows).replace(" ", "") == texts[-1].replace(" ", "")
    assert {each[:-1] for each in windows} == {texts[:-1]}


def test_a_long_document_is_explained_in_windows_on_request(narrow):
    cut = whyso.explain(narrow, LONG, unit="sentence")
    why = whyso.explain(whyso.model(narrow, windows=True), LONG, unit="sentence", budget=150)
    assert (codes(cut), codes(why), why.model.windows) == (["truncated"], ["windows"], True)
    assert len(cut.features) < len(why.features) == 12
    assert why.weights.all()
    windows = in_windows(Encoder(narrow[1], narrow[0], {}), (LONG,))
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
