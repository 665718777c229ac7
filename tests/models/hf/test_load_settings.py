"""`revision`, `dtype` and `device_map`, and models that the user has spread over devices."""

import numpy as np
import pytest
import torch
import transformers as hf

import whyso
from tests.models.hf.support import cached_hub
from tests.support import codes
from tests.tiny import (
    BERT_ON_DISK,
    assert_own_scores,
    deep,
    embedder,
    masked_word,
    multiple_choice,
    offloaded,
    reranker,
    saved,
    small,
    softmax_of,
    tiny,
)
from whyso.models.hf.states import HiddenStates
from whyso.models.torch.running import Snapshot
from whyso.plugins import check_model

pytestmark = pytest.mark.integration
TEXT, PAIR = "the soup was very good", ("the soup was good", "very bad rain")
CLASSIFIER = hf.AutoModelForSequenceClassification


def test_every_file_comes_from_the_revision_and_an_audit_resumes_with_no_other(
    tmp_path, monkeypatch
):
    snapshot = cached_hub(tmp_path / "hub", monkeypatch)
    pairs = {"a": small(CLASSIFIER), "b": tiny("roberta", num_labels=2)}
    for commit, branch in (("a", "main"), ("b", "v2")):
        saved(snapshot("some/classifier", commit, branch), *pairs[commit])
    for commit, revision in (("a", None), ("b", "v2"), ("a", "main"), ("b", 40 * "b")):
        why = whyso.explain(whyso.model("some/classifier", revision=revision), TEXT, budget=40)
        assert why.model.revision == 40 * commit
        assert_own_scores(why, softmax_of(pairs[commit]))
    with pytest.raises(whyso.ModelError, match="at the revision 'v3'"):
        whyso.model("some/classifier", revision="v3")

    def audit(**options):
        model = whyso.model("some/classifier", **options)
        whyso.audit(model, ["good soup", "cold soup"], method="occlusion", out=tmp_path / "audit")

    audit()
    audit(revision="main")
    with pytest.raises(whyso.FileError, match="revision was 'aaa"):
        audit(revision="v2")
    with pytest.raises(whyso.FileError, match="precision was 'float32' and is 'bfloat16'"):
        audit(dtype="bfloat16")


def test_the_modules_of_sentence_transformers_come_from_the_revision(tmp_path, monkeypatch):
    snapshot = cached_hub(tmp_path, monkeypatch)
    reranker(snapshot("some/sentences", "a", "main"))
    own = embedder(snapshot("some/sentences", "b", "v2"), "max", dense=True)
    model = whyso.model("some/sentences", revision="v2")
    assert model.info.provenance.revision == 40 * "b"
    expected = own.similarity(*own.encode([*PAIR])).item()
    assert model.score([PAIR]).scores.item() == pytest.approx(expected, abs=1e-5)
    assert whyso.model("some/sentences").info.output == "probability"


@pytest.mark.parametrize("dtype", ["bfloat16", torch.float16, "auto"])
def test_a_dtype_is_loaded_recorded_and_not_taken_from_the_cache(dtype, tmp_path):
    network, tokenizer = small(CLASSIFIER)
    saved(tmp_path, network.to(torch.bfloat16), tokenizer)
    own = CLASSIFIER.from_pretrained(tmp_path, dtype=dtype)
    assert whyso.model(tmp_path).source.dtype == torch.float32
    why = whyso.explain(whyso.model(tmp_path, dtype=dtype), TEXT, method="occlusion")
    assert (f"torch.{why.model.precision}", codes(why)) == (str(own.dtype), ["low-precision"])
    assert why.scores == pytest.approx(softmax_of((own, tokenizer))(TEXT), abs=1e-6)


@pytest.mark.parametrize(("make", "device_map"), [(embedder, "disk"), (reranker, BERT_ON_DISK)])
def test_sentence_transformers_take_a_dtype_and_a_device_map(make, device_map, tmp_path):
    make(tmp_path, **{"dense": True} if make is embedder else {})
    expected = whyso.explain(tmp_path, PAIR, method="occlusion")
    model = whyso.model(tmp_path, dtype="float64", device_map=device_map)
    assert any(each.is_meta for each in model.source.parameters())
    why = whyso.explain(model, PAIR, method="occlusion")
    assert (why.model.precision, why.model.device) == ("float64", "cpu")
    assert why.weights == pytest.approx(expected.weights, abs=1e-4)


def test_an_offloaded_body_is_pooled_as_its_embedder_is(tmp_path):
    own = embedder(tmp_path, "max", dense=True)
    model = whyso.model(offloaded(tmp_path, hf.AutoModel, {"": "disk"}), task="similarity")
    expected = own.similarity(*own.encode([*PAIR])).item()
    assert model.score([PAIR]).scores.item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"revision": "main"}, "only a hub name has revisions"),
        ({"revision": 2}, "a branch, a tag or a commit"),
        ({"dtype": "int8"}, "no dtype 'int8'.*'bfloat16'"),
        ({"device_map": "everywhere"}, "Cannot use the device 'everywhere'"),
        ({"device_map": "meta"}, "Cannot use the device 'meta'"),
        ({"device_map": {"bert": "abacus"}}, "Cannot use the device 'abacus'"),
        ({"device_map": {}}, "Cannot use the device_map"),
        ({"device_map": {"bert": "disk"}}, "device for every module"),
        ({"device_map": "auto", "device": "cpu"}, "Give one"),
    ],
    ids=str,
)
def test_wrong_settings_are_refused(options, message, tmp_path):
    with pytest.raises(whyso.Error, match=message):
        whyso.model(saved(tmp_path, *small(CLASSIFIER)), **options)


@pytest.mark.parametrize("device_map", ["auto", "cpu", "disk", BERT_ON_DISK], ids=str)
def test_a_name_is_spread_by_its_device_map(device_map, tmp_path):
    pair = small(CLASSIFIER)
    model = whyso.model(saved(tmp_path, *pair), device_map=device_map)
    assert any(each.is_meta for each in model.source.parameters()) == ("disk" in str(device_map))
    assert_own_scores(whyso.explain(model, TEXT, method="occlusion"), softmax_of(pair))


@pytest.mark.parametrize(
    ("family", "device_map"), [("bert", BERT_ON_DISK), ("llama", {"model": "cpu", "score": "disk"})]
)
def test_an_offloaded_classifier_gives_the_same_with_every_method(family, device_map, tmp_path):
    whole = deep(family)
    network, _ = spread = offloaded(saved(tmp_path, *whole), device_map=device_map)
    before = Snapshot(network.modules())
    for method in ("lime", "shapley", "integrated-gradients", "gradient-x-input", "attention"):
        found, expected = (whyso.explain(x, TEXT, method=method) for x in (spread, whole))
        assert found.scores == pytest.approx(expected.scores, abs=1e-5)
        assert found.weights == pytest.approx(expected.weights, abs=1e-3)
    found, expected = (whyso.read_attention(x, TEXT, "all", ablate=True) for x in (spread, whole))
    assert found.maps.keys() == expected.maps.keys()
    for kind in expected.maps:
        assert np.allclose(found[kind].weights, expected[kind].weights, atol=1e-4)
    assert np.allclose(found.ablation.drops, expected.ablation.drops, atol=1e-4)
    check_model(spread)
    assert not before.changed()


def language_model():
    network, tokenizer = tiny("gpt2")
    return hf.AutoModelForCausalLM.from_config(network.config).eval(), tokenizer


@pytest.mark.parametrize(
    ("make", "given", "arguments"),
    [
        (language_model, TEXT, {"target": whyso.Output(" hot soup")}),
        (language_model, TEXT, {}),
        (multiple_choice, (TEXT, "hot", "rain"), {}),
        (masked_word, "the soup was [MASK]", {}),
        (lambda: small(hf.AutoModelForQuestionAnswering), PAIR, {}),
    ],
)
def test_other_kinds_give_the_same_from_disk(make, given, arguments, tmp_path):
    whole = make()
    spread = offloaded(saved(tmp_path, *whole), type(whole[0]), {"": "disk"})
    before = Snapshot(spread[0].modules())
    found, expected = (whyso.explain(x, given, **arguments) for x in (spread, whole))
    assert found.labels == expected.labels
    assert found.weights == pytest.approx(expected.weights, abs=1e-3)
    assert not before.changed()


def test_the_states_of_an_offloaded_model_are_read_and_told_from_others(tmp_path):
    spread = offloaded(saved(tmp_path, *small(CLASSIFIER)))
    found, expected = (HiddenStates.of(x, None) for x in (spread, str(tmp_path)))
    assert found.digest == expected.digest != found.untrained(1).digest
    words = [("good soup", [(0, 4), (5, 9)])]
    ((_, ours),), ((_, theirs),) = (x.pooled(words, [1], per_word=True) for x in (found, expected))
    assert np.allclose(ours, theirs, atol=1e-6)
