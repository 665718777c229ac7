"""ONNX models, against onnxruntime on one input at a time."""

import json

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax
from transformers import AutoModelForSequenceClassification

import whyso
from tests.libraries import (
    LONG,
    NAMES,
    TEXT,
    onnx_classifier,
    onnx_export,
    onnx_graph,
    onnx_of_strings,
    onnx_session,
)
from tests.models.libraries.support import assert_scored_as, unread
from tests.tiny import saved, small, small_tokenizer, softmax_of

TOKENIZER = small_tokenizer()


def own_scores(graph=None, last=softmax, **settings):
    session = onnx_session(graph)

    def own(item):
        feed = dict(TOKENIZER(*([item] if isinstance(item, str) else item), **settings))
        feed = {name: np.array([values]) for name, values in feed.items()}
        feed["token_type_ids"] = feed["token_type_ids"].astype(np.int32)
        return last(session.run(None, feed)[0][0].astype(float)).tolist()

    return own


@pytest.mark.parametrize("name", ["model.onnx", "onnx/model.onnx", "onnx/model_quantized.onnx"])
def test_a_file_and_its_folders_give_the_softmax_of_its_logits(name, tmp_path):
    path = onnx_export(tmp_path, name=name)
    for source in {path, path.parent, tmp_path}:
        assert assert_scored_as(source, own_scores()).labels == tuple(NAMES)


@pytest.mark.parametrize("tokenizer", [TOKENIZER, TOKENIZER.backend_tokenizer])
@pytest.mark.parametrize("given", [TEXT, (TEXT, "a cold cat")])
def test_a_session_with_a_tokenizer_scores_a_text_or_a_pair(tokenizer, given):
    def own(item):
        # A direct call of transformers drops an empty second text, and tokenizers keeps it.
        is_kept = tokenizer is not TOKENIZER and item[1:] == ("",)
        return own_scores()((item[0], " ") if is_kept else item)

    why = assert_scored_as((onnx_session(), tokenizer), own, given, labels=NAMES)
    assert why.labels == tuple(NAMES)


@pytest.mark.parametrize(
    ("width", "config", "last", "task"),
    [
        (3, {"problem_type": "multi_label_classification"}, expit, "multi-label"),
        (1, {}, expit, "multi-label"),
        (1, {"problem_type": "regression"}, np.asarray, "regression"),
        (1, {"sentence_transformers": {"activation_fn": "nn.Identity"}}, np.asarray, "regression"),
    ],
)
def test_the_configuration_chooses_the_activation(width, config, last, task, tmp_path):
    graph = onnx_classifier(width)
    path = onnx_export(tmp_path, graph, id2label=dict(enumerate(NAMES[:width])), **config)
    assert assert_scored_as(path, own_scores(graph, last)).model.task == task


@pytest.mark.parametrize("last", ["Softmax(sums)", "Sigmoid(sums)"])
@pytest.mark.parametrize("output", ["probabilities", "output"])
def test_probabilities_are_not_activated_again(output, last):
    graph = onnx_classifier(output=output, last=last)
    why = assert_scored_as((onnx_session(graph), TOKENIZER), own_scores(graph, np.asarray))
    assert why.model.task == ("single-label" if "Softmax" in last else "multi-label")


def test_a_dynamically_quantised_graph_gives_the_scores_of_each_input_alone():
    last = """Identity(sums)
        bytes, step, zero = DynamicQuantizeLinear(sums)
        rounded = DequantizeLinear(bytes, step, zero)"""
    graph = onnx_classifier(output="exact", last=last)
    graph.graph.output[0].name = "rounded"
    assert_scored_as((onnx_session(graph), TOKENIZER), own_scores(graph), LONG)


@pytest.mark.parametrize(
    ("shape", "config"),
    [
        ("1, 6", {}),
        ("batch, tokens", {"max_position_embeddings": 6}),
        ("batch, tokens", {"max_position_embeddings": 8, "model_type": "roberta"}),
    ],
)
@pytest.mark.parametrize("tokenizer_files", ["all", "tokenizer.json"])
def test_text_past_the_limit_is_reported_as_unread(shape, config, tokenizer_files, tmp_path):
    graph = onnx_classifier(shape=shape)
    path = onnx_export(tmp_path, graph, **config)
    if tokenizer_files != "all":
        (tmp_path / "tokenizer_config.json").unlink()
    own = own_scores(graph, max_length=6, truncation=True, padding="max_length")
    assert unread(assert_scored_as(path, own, LONG)) == [LONG.removeprefix("the soup was hot ")]
    why = whyso.explain(path, ("good", LONG), method="occlusion")
    assert why.scores == pytest.approx(own(("good", LONG)))
    assert unread(why) == [LONG.removeprefix("the soup ")]


def test_a_graph_of_strings_needs_no_tokenizer_and_names_its_labels(tmp_path):
    def own(text):
        chance = expit(0.5 + 2 * text.count("good") - text.count("cold"))
        return [1 - chance, chance]

    (tmp_path / "words.onnx").write_bytes(onnx_of_strings().SerializeToString())
    for source in (onnx_session(onnx_of_strings()), tmp_path / "words.onnx"):
        why = assert_scored_as(source, own, "good soup but cold")
        assert why.labels == ("no", "yes")
        assert [*whyso.explain(source, "good", method="shapley").weights] == pytest.approx([2])


VECTORS = np.random.default_rng(0).normal(size=(len(TOKENIZER), 4)).astype("f")


def embedder():
    return onnx_graph(
        """embedder (int64[batch, tokens] input_ids) => (float[batch, tokens, 4] last_hidden_state)
        {
            words = Gather(vectors, input_ids)
            last_hidden_state = CumSum <reverse = 1> (words, one)
        }""",
        vectors=VECTORS,
        one=1,
    )


@pytest.mark.parametrize(
    "pooling", [None, {"pooling_mode": "cls"}, {"pooling_mode_cls_token": True}]
)
def test_an_embedder_gives_the_cosine_under_its_own_pooling(pooling, tmp_path):
    def own(pair):
        states = [VECTORS[TOKENIZER.encode(text)][::-1].cumsum(0)[::-1] for text in pair]
        one, other = (each[0] if pooling else each.mean(0) for each in states)
        return [one @ other / np.linalg.norm(one) / np.linalg.norm(other)]

    path, settings = onnx_export(tmp_path, embedder()), tmp_path / "1_Pooling/config.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps(pooling or {}))
    assert_scored_as(path, own, (TEXT, "a cold cat"), task="similarity")
    assert_scored_as(path, own, (TEXT, "a cold cat"))
    with pytest.raises(whyso.ModelError, match='its task is "similarity"'):
        whyso.model(path, task="single-label")
    settings.write_text(json.dumps({"pooling_mode": "max"}))
    with pytest.raises(whyso.ModelError, match="need 'max'"):
        whyso.model(path, task="similarity")


@pytest.mark.integration
@pytest.mark.filterwarnings("ignore")
def test_an_exported_transformer_scores_as_the_original(tmp_path):
    network, tokenizer = pair = small(AutoModelForSequenceClassification, num_labels=3)
    network.set_attn_implementation("eager")
    example = dict(tokenizer([TEXT, "a"], padding=True, return_tensors="pt"))
    names = ["input_ids", "attention_mask", "token_type_ids"]
    torch.onnx.export(
        network,
        (),
        tmp_path / "model.onnx",
        kwargs=example,
        input_names=names,
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in names},
        dynamo=False,
    )
    saved(tmp_path, network.config, tokenizer)
    why = assert_scored_as(tmp_path, softmax_of(pair), (LONG, TEXT))
    assert "onnxruntime" in why.run.versions
    saved(tmp_path, network)  # With its own weights there, a folder is a transformers model's.
    assert isinstance(whyso.model(tmp_path).source, torch.nn.Module)


def test_what_cannot_be_scored_is_refused_with_its_cause(tmp_path):
    def refused(source, message, **options):
        with pytest.raises(whyso.Error, match=message):
            whyso.model(source, **options)

    refused(onnx_session(), r"Pass \(session, tokenizer\)")
    refused(tmp_path / "none.onnx", "There is no file")
    path = onnx_export(tmp_path / "a", name="one.onnx", id2label={0: "a", 1: "b"})
    refused(path, "3 output.*2 label")
    refused(path, "device 'tpu'", device="tpu")
    refused(path, "windows is for", windows=True)
    path.with_name("config.json").write_text("[1]")
    refused(path, "Cannot load")
    for file in path.parent.glob("token*"):
        file.unlink()
    refused(path, "no tokenizer")
    path.with_name("two.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    refused(path.with_name("two.onnx"), "onnxruntime cannot load")
    refused(path.parent, "several ONNX files")
