"""Embedders and cross-encoders, against the sentence-transformers library."""

import json
import pickle
from importlib.util import find_spec

import pytest
import torch
import transformers as hf
from huggingface_hub import constants
from sentence_transformers import CrossEncoder

import whyso
from tests.support import codes, texts_of
from tests.tiny import assert_own_scores, embedder, reranker, saved, small, softmax_of
from whyso.core import errors
from whyso.plugins import check_model

PAIR = ("the soup was good", "very bad rain")


def similarity_of(model):
    return lambda pair: model.similarity(*model.encode([*pair]))[0].tolist()


def prediction_of(model):
    return lambda pair: model.predict([pair]).reshape(-1).tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"pooling": "max"},
        {"pooling": "cls", "dense": True},
        {"similarity_fn_name": "dot"},
        {"prompts": {"ask": "why "}, "default_prompt_name": "ask"},
    ],
    ids=str,
)
def test_an_embedder_gives_its_own_similarity_however_it_comes(settings, tmp_path):
    model = embedder(tmp_path, **settings)
    pair = hf.AutoModel.from_pretrained(tmp_path), hf.AutoTokenizer.from_pretrained(tmp_path)
    for source in (tmp_path, model, pair):
        why = whyso.explain(whyso.model(source, task="similarity"), PAIR, method="occlusion")
        assert_own_scores(why, similarity_of(model), 1e-4)


def test_the_users_changes_to_an_embedder_count_and_stay(tmp_path):
    model = embedder(tmp_path, "max")
    network, tokenizer = model[0].model, model.tokenizer
    with torch.no_grad():
        network.embeddings.word_embeddings.weight.neg_()
    model.train()
    before = tokenizer.backend_tokenizer.to_str()
    found = [whyso.explain(model, PAIR, method="occlusion")]
    network = hf.AutoModel.from_pretrained(tmp_path)
    network.load_state_dict(model[0].model.state_dict())
    again = whyso.model((network, tokenizer), task="similarity")
    found.append(whyso.explain(again, PAIR, method="occlusion"))
    assert all(each.training for each in model.modules())
    assert tokenizer.backend_tokenizer.to_str() == before
    for why in found:
        assert_own_scores(why, similarity_of(model))


def test_an_embedder_reads_up_to_its_own_limit_less_its_prompt(tmp_path):
    model = embedder(tmp_path, limit=6, prompts={"ask": "why "}, default_prompt_name="ask")
    why = whyso.explain(whyso.model(tmp_path, task="similarity"), PAIR, method="occlusion")
    assert texts_of(why) == ["the", "soup", "was", "very", "bad", "rain"]
    assert (codes(why), why.fields[0].unread) == (["truncated"], ((12, 17),))
    assert_own_scores(why, similarity_of(model))


@pytest.mark.parametrize(
    ("settings", "output"),
    [
        ({}, "probability"),
        ({"activation_fn": torch.nn.Identity(), "max_length": 8}, "score"),
        ({"activation_fn": torch.nn.Tanh(), "max_length": 8}, "score"),
        ({"labels": 3}, "score"),
        ({"prompts": {"ask": "why "}, "default_prompt_name": "ask"}, "probability"),
    ],
    ids=str,
)
def test_a_cross_encoder_gives_what_it_predicts(settings, output, tmp_path):
    model = reranker(tmp_path, **settings)
    for source in (tmp_path, model):
        why = whyso.explain(source, PAIR, method="occlusion")
        assert_own_scores(why, prediction_of(model))
        assert why.model.output == output
        assert codes(why) == ["truncated"] * ("max_length" in settings)
        assert len(why.features) == (5 if "max_length" in settings else 7)
        alone = whyso.model(source).score([(PAIR[0], "")]).scores[0]
        assert alone == pytest.approx(prediction_of(model)((PAIR[0], "")), abs=1e-5)


def test_the_activation_in_an_older_configuration_counts_and_a_zero_bias_is_no_fault(tmp_path):
    named = {"sbert_ce_default_activation_function": "torch.nn.modules.linear.Identity"}
    pair = small(hf.AutoModelForSequenceClassification, num_labels=1, **named)
    model = CrossEncoder(str(saved(tmp_path, *pair)), device="cpu", local_files_only=True)
    assert not pair[0].classifier.bias.any()
    for source in (tmp_path, pair):
        why = whyso.explain(source, PAIR, method="integrated-gradients")
        assert_own_scores(why, prediction_of(model))
        assert (why.model.task, why.scale, codes(why)) == ("regression", "score", [])
    declared = whyso.explain(whyso.model(tmp_path, task="multi-label"), PAIR, method="occlusion")
    assert declared.scores == pytest.approx(torch.tensor(why.scores).sigmoid().tolist())


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def test_setfit_is_refused_by_name_and_its_pickle_is_never_loaded(tmp_path):
    model = embedder(tmp_path)
    (tmp_path / "model_head.pkl").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    with pytest.raises(whyso.ModelError, match=r"SetFit.*pickle"):
        whyso.model(tmp_path)
    why = whyso.explain(whyso.model(tmp_path, task="similarity"), PAIR, method="occlusion")
    assert_own_scores(why, similarity_of(model))
    assert not (tmp_path / "ran").exists()


def test_a_module_that_comes_with_a_checkpoint_is_never_run(tmp_path):
    embedder(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Own: ...")
    modules = json.loads((tmp_path / "modules.json").read_text())
    (tmp_path / "modules.json").write_text(
        json.dumps([modules[0], modules[1] | {"type": "own.Own"}])
    )
    with pytest.raises(whyso.ModelError, match="load it yourself"):
        whyso.model(tmp_path, task="similarity")
    assert not (tmp_path / "ran").exists()


def test_weights_that_the_library_would_make_up_are_refused(tmp_path):
    reranker(tmp_path)
    small(hf.AutoModel)[0].save_pretrained(tmp_path / "body")
    (tmp_path / "body" / "model.safetensors").replace(tmp_path / "model.safetensors")
    with pytest.raises(whyso.ModelError, match="lacks the weights 'classifier"):
        whyso.model(tmp_path)


def test_without_the_library_the_error_says_what_to_install(tmp_path, monkeypatch):
    embedder(tmp_path)
    monkeypatch.setattr(errors, "find_spec", lambda x: None if "sentence" in x else find_spec(x))
    with pytest.raises(whyso.Error, match=r"needs sentence_transformers.*whyso\[hf\]"):
        whyso.model(tmp_path, task="similarity")


@pytest.mark.parametrize(("make", "task"), [(embedder, "similarity"), (reranker, None)])
def test_a_hub_name_has_its_revision(make, task, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository, commit = tmp_path / f"models--some--{make.__name__}", 40 * "a"
    make(repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    assert whyso.model(f"some/{make.__name__}", task=task).info.provenance.revision == commit


def test_an_embedder_needs_no_task_unless_a_classifier_was_saved_over_it(tmp_path):
    model = embedder(tmp_path, "max", dense=True)
    assert_own_scores(whyso.explain(tmp_path, PAIR, method="occlusion"), similarity_of(model))
    check_model(tmp_path, PAIR)
    with pytest.raises(whyso.InputError, match="Give a pair"):
        whyso.explain(tmp_path, PAIR[0])
    pair = small(hf.AutoModelForSequenceClassification)
    why = whyso.explain(saved(tmp_path, *pair), PAIR, method="occlusion")
    assert_own_scores(why, softmax_of(pair))


@pytest.mark.parametrize("settings", [{}, {"activation_fn": torch.nn.Tanh()}], ids=str)
def test_a_cross_encoder_conforms(settings, tmp_path):
    check_model(reranker(tmp_path, **settings), PAIR)
