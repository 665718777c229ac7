"""PEFT adapters as folders and hub names, against the adapted model that was saved."""

import json
import shutil

import peft
import pytest
import safetensors.torch
import torch
import transformers as hf

import whyso
from tests.models.hf.support import cached_hub
from tests.tiny import BERT_ON_DISK, adapter, assert_own_scores, saved, small, softmax_of
from whyso.models.hf import adapters
from whyso.plugins import check_model

pytestmark = pytest.mark.integration
TEXT = "the soup was very good"
CLASSIFIER = hf.AutoModelForSequenceClassification


def lora(task):
    return peft.LoraConfig(task_type=task, r=2, target_modules="all-linear")


def prompt_tuning(task):
    return peft.PromptTuningConfig(task_type=task, num_virtual_tokens=3)


def rewrite(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize("make", [lora, prompt_tuning])
@pytest.mark.parametrize(
    ("base", "family"),
    [(hf.AutoModel, "bert"), (CLASSIFIER, "bert"), (hf.AutoModelForCausalLM, "llama")],
)
def test_a_classifier_has_its_saved_head_whatever_its_base_has(make, base, family, tmp_path):
    folder, base = tmp_path / "adapter", saved(tmp_path / "base", *small(base, family))
    settings = {"num_labels": 4, "ignore_mismatched_sizes": True}
    pair = adapter(folder, CLASSIFIER, make("SEQ_CLS"), base, **settings)
    for source in (pair, folder):
        why = whyso.explain(source, TEXT, method="shapley")
        assert_own_scores(why, softmax_of(pair))
    assert (why.model.name, len(why.labels)) == (str(folder), 4)
    assert "peft" in why.run.versions
    check_model(folder)


@pytest.mark.parametrize("make", [lora, prompt_tuning])
def test_a_language_model_gives_its_own_log_probability(make, tmp_path):
    base = saved(tmp_path / "base", *small(hf.AutoModelForCausalLM, "llama"))
    folder, target = tmp_path / "adapter", whyso.Output(" good")
    network, tokenizer = adapter(folder, hf.AutoModelForCausalLM, make("CAUSAL_LM"), base)

    def own(text):
        logits = network(**tokenizer(text, return_tensors="pt")).logits[0, -1]
        return logits.log_softmax(-1)[tokenizer.convert_tokens_to_ids("good")].item()

    why = whyso.explain(folder, "the soup was", target=target, method="occlusion")
    assert_own_scores(why, lambda text: [own(text)] * len(why.labels), 1e-4)
    check_model(folder, target=target)


def test_a_tagger_has_its_saved_head_and_its_attention_can_be_read(tmp_path):
    folder, target = tmp_path / "adapter", whyso.Span(4, 8)
    head = hf.AutoModelForTokenClassification
    network, tokenizer = adapter(folder, head, peft.LoraConfig(task_type="TOKEN_CLS"), num_labels=5)
    why = whyso.explain(folder, TEXT, target=target, method="occlusion")
    logits = network(**tokenizer(TEXT, return_tensors="pt")).logits[0, 2]
    assert why.scores == pytest.approx(logits.softmax(-1).tolist(), abs=1e-5)
    found, expected = (whyso.read_attention(x, TEXT) for x in (folder, (network, tokenizer)))
    assert found.weights == pytest.approx(expected.weights, abs=1e-4)


def test_labels_and_added_tokens_come_from_the_adapters_own_files(tmp_path):
    network, tokenizer = small(hf.AutoModel)
    base, folder = saved(tmp_path / "base", network, tokenizer), tmp_path / "adapter"
    tokenizer.add_tokens(["broth"])
    network = CLASSIFIER.from_pretrained(base, id2label={0: "bad", 1: "fair", 2: "good"})
    network.resize_token_embeddings(len(tokenizer) + 3, mean_resizing=False)
    network = peft.get_peft_model(network, lora("SEQ_CLS"))
    network.save_pretrained(folder, save_embedding_layers=True)
    saved(folder, tokenizer, network.config)
    why = whyso.explain(folder, "the broth was good", method="integrated-gradients")
    assert why.labels == ("bad", "fair", "good")
    assert_own_scores(why, softmax_of((network, tokenizer)))
    assert "broth" in [token.text for token in whyso.read_attention(folder, "good broth").tokens]


def test_a_hub_adapter_and_its_base_each_have_their_own_revision(tmp_path, monkeypatch):
    snapshot = cached_hub(tmp_path, monkeypatch)
    saved(snapshot("some/base", "a", "pinned"), *small(hf.AutoModel))
    saved(snapshot("some/base", "b", "main"), *small(hf.AutoModel, initializer_range=0.2))
    pairs = {}
    for commit, branch, labels in (("c", "main", 2), ("d", "next", 3)):
        config = peft.LoraConfig(task_type="SEQ_CLS", r=2, revision="pinned")
        folder = snapshot("some/adapter", commit, branch)
        settings = {"revision": "pinned", "num_labels": labels}
        pairs[commit] = adapter(folder, CLASSIFIER, config, "some/base", **settings)
    for commit, revision in (("c", None), ("d", "next")):
        why = whyso.explain(whyso.model("some/adapter", revision=revision), TEXT, budget=40)
        assert (why.model.name, why.model.revision) == ("some/adapter", 40 * commit)
        assert_own_scores(why, softmax_of(pairs[commit]))


@pytest.mark.parametrize("make", [lora, prompt_tuning])
def test_a_device_map_and_a_dtype_are_kept_and_no_file_changes(make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    base, folder = saved("base", *small(hf.AutoModel)), tmp_path / "adapter"
    pair = adapter(folder, CLASSIFIER, make("SEQ_CLS"), base)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    model = whyso.model(folder, device_map=BERT_ON_DISK, dtype=torch.float64)
    why = whyso.explain(model, TEXT, method="occlusion")
    assert any(each.is_meta for each in model.source.parameters())
    assert why.model.precision == "float64"
    assert_own_scores(why, softmax_of(pair))
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}


def test_a_base_that_was_saved_again_is_loaded_again(tmp_path):
    adapter(folder := tmp_path / "adapter")
    first = whyso.model(folder)
    assert whyso.model(folder).source is first.source
    saved(tmp_path / "adapter-base", small(hf.AutoModel, initializer_range=0.2)[0])
    assert whyso.model(folder).score([TEXT]).scores != pytest.approx(first.score([TEXT]).scores)


def test_weights_that_neither_the_adapter_nor_its_base_holds_are_refused(tmp_path):
    base = saved(tmp_path / "masked", *small(hf.AutoModelForMaskedLM))  # It has no pooler.
    adapter(tmp_path / "unpooled", base=base)
    with pytest.raises(whyso.ModelError, match=r"unpooled.* lacks the weights 'bert\.pooler"):
        whyso.model(tmp_path / "unpooled")
    adapter(tmp_path / "headless", config=lora(None))
    with pytest.raises(whyso.ModelError, match="lacks the weights 'classifier"):
        whyso.model(tmp_path / "headless")
    adapter(folder := tmp_path / "partial")
    weights = safetensors.torch.load((file := folder / "adapter_model.safetensors").read_bytes())
    safetensors.torch.save_file({k: v for k, v in weights.items() if "lora_B" not in k}, file)
    with pytest.raises(whyso.ModelError, match="missing adapter keys"):
        whyso.model(folder)


def test_an_adapter_without_its_base_or_without_peft_says_so(tmp_path, monkeypatch):
    adapter(folder := tmp_path / "adapter")
    shutil.rmtree(tmp_path / "adapter-base")
    with pytest.raises(whyso.ModelError, match=r"needs the base model.*adapter-base"):
        whyso.model(folder)
    rewrite(folder / "adapter_config.json", base_model_name_or_path=None)
    with pytest.raises(whyso.ModelError, match="does not name its base"):
        whyso.model(folder)
    monkeypatch.setattr(adapters, "find_spec", lambda _: None)
    with pytest.raises(whyso.ModelError, match="pip install peft"):
        whyso.model(folder)
