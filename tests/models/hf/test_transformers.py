import copy
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
from transformers import AutoModel, ByT5Tokenizer, TextClassificationPipeline, pipeline

import whyso
from tests.support import MNLI, SST2, by_text, codes, run_python, texts_of
from tests.tiny import FAMILIES, assert_own_scores, direct_logits, pipeline_scores, tiny
from whyso.models.hf import kernels

PAIR = ("A dog sleeps.", "An animal rests.")


def softmax_of(pair, **arguments):
    return lambda item: direct_logits(*pair, item, **arguments).softmax(-1).tolist()


@pytest.fixture(scope="module")
def mnli():
    return pipeline("zero-shot-classification", MNLI, device="cpu")


def test_the_main_job_by_name_folder_pair_and_pipeline(sst2, tmp_path):
    sst2.save_pretrained(tmp_path)
    text = "what a great sample sentence !"
    for source in (SST2, tmp_path, (sst2.model, sst2.tokenizer), sst2):
        why = whyso.explain(source, text)
        assert_own_scores(why, pipeline_scores(sst2, why.labels))
        assert (why.target, why.top(1)[0].text) == ("POSITIVE", "great")
        assert (why.trust.level, why.warnings) == ("reliable", ())


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("given", ["nice soup, lovely 🦜 café", PAIR])
def test_each_family_scores_as_its_own_forward_pass(family, given):
    pair = tiny(family)
    why = whyso.explain(pair, given)
    assert_own_scores(why, softmax_of(pair))
    assert why.weights.any()
    lacks_the_parrot = family in ("bert", "xlm-roberta", "t5") and given != PAIR
    assert codes(why)[:1] == ["unknown-token"] * lacks_the_parrot


@pytest.mark.slow
def test_three_labels_and_a_pair_agree_with_the_pipeline(mnli):
    pipe = pipeline("text-classification", mnli.model, tokenizer=mnli.tokenizer, device="cpu")
    why = whyso.explain(pipe, PAIR, method="occlusion", budget=12)
    assert why.target == "entailment"
    assert_own_scores(why, pipeline_scores(pipe, why.labels))
    assert [PAIR[f.field][slice(*f.spans[0])] for f in why.features] == texts_of(why)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.slow
def test_zero_shot_agrees_with_the_pipeline(mnli, multi_label):
    labels, template = ["sport", "cooking"], "This is about {}."
    arguments = {"hypothesis_template": template, "multi_label": multi_label}

    def own(text):
        answer = mnli(text, labels, **arguments)
        return [answer["scores"][answer["labels"].index(label)] for label in labels]

    built = pipeline(
        "zero-shot-classification",
        mnli.model,
        tokenizer=mnli.tokenizer,
        device="cpu",
        candidate_labels=labels,
        **arguments,
    )
    why = whyso.explain(built, "our football")
    assert_own_scores(why, own)
    assert (why.target, why.top(1)[0].text) == ("sport", "football")
    task = "multi-label" if multi_label else None
    declared = whyso.model(mnli, labels=labels, hypothesis_template=template, task=task)
    assert whyso.explain(declared, why.input) == why


@pytest.mark.slow
def test_zero_shot_says_what_it_lacks(mnli, sst2):
    with pytest.raises(whyso.SettingError, match="needs labels"):
        whyso.explain(mnli, "we won")
    with pytest.raises(whyso.SettingError, match=r"needs one \{\}"):
        whyso.model(mnli, labels=["a", "b"], hypothesis_template="No slot.")
    with pytest.raises(whyso.ModelError, match="entailment"):
        whyso.model(sst2, labels=["a", "b"], hypothesis_template="It is {}.")


@pytest.mark.parametrize(
    ("settings", "arguments", "task"),
    [
        ({"problem_type": "multi_label_classification"}, {}, "multi-label"),
        ({"problem_type": "regression", "num_labels": 1}, {}, "regression"),
        ({"num_labels": 1}, {}, "multi-label"),
        ({"num_labels": 1}, {"function_to_apply": "none"}, "regression"),
        ({}, {"function_to_apply": "sigmoid", "truncation": True, "max_length": 5}, "multi-label"),
    ],
)
def test_the_task_is_the_pipelines(settings, arguments, task):
    network, tokenizer = tiny("bert", **settings)
    pipe = pipeline(
        "text-classification", network.eval(), tokenizer=tokenizer, device="cpu", **arguments
    )
    why = whyso.explain(pipe, "nice soup and bread")
    assert why.model.task == task
    assert_own_scores(why, pipeline_scores(pipe, why.labels))


def test_the_task_can_be_overridden():
    pair = tiny("bert", num_labels=1)
    why = whyso.explain(whyso.model(pair, task="regression", labels=["stars"]), "nice soup")
    assert (why.target, why.scale) == ("stars", "score")
    assert_own_scores(why, lambda text: direct_logits(*pair, text).tolist())


def test_a_pipeline_subclass_is_asked_itself():
    class Shouting(TextClassificationPipeline):
        def preprocess(self, inputs, **arguments):
            return super().preprocess(inputs.upper(), **arguments)

    network, tokenizer = tiny("roberta")
    pipe = Shouting(model=network.eval(), tokenizer=tokenizer, device="cpu")
    why = whyso.explain(pipe, "nice warm soup")
    assert_own_scores(why, pipeline_scores(pipe, why.labels))


@pytest.mark.parametrize("interrupt", [None, KeyboardInterrupt, RuntimeError])
def test_a_decoder_with_no_pad_token_works_and_is_left_as_found(interrupt):
    network, tokenizer = tiny("gpt2")
    network.transformer.drop.eval()

    def state():
        backend = tokenizer.backend_tokenizer
        modes = [module.training for module in network.modules()]
        return network.config.to_dict(), modes, tokenizer.pad_token, backend.to_str()

    def watch(module, arguments, keywords, output):
        batches.append(keywords["input_ids"].shape[0])
        learning.append(output.logits.requires_grad)
        if interrupt and len(batches) >= 3:
            raise interrupt

    batches, learning, before = [], [], state()
    network.register_forward_hook(watch, with_kwargs=True)
    if interrupt:
        with pytest.raises((KeyboardInterrupt, whyso.ModelError)):
            whyso.explain((network, tokenizer), "nice soup and warm bread")
    else:
        whyso.explain((network, tokenizer), "nice soup and warm bread")
        assert max(batches) > 1
    assert sum(learning) == 1  # The pass that finds what the head never reads.
    assert all(each.requires_grad and each.grad is None for each in network.parameters())
    assert network.config.pad_token_id is None
    assert state() == before


def test_a_decoder_gets_a_stated_stand_in_for_an_empty_text():
    assert codes(whyso.explain(tiny("gpt2"), "you fool")) == ["empty-input"]


def test_batches_hold_little_padding_and_stay_under_the_token_cap():
    network, tokenizer = tiny("bert")
    masks = []
    network.register_forward_pre_hook(
        lambda _, __, keywords: masks.append(keywords["attention_mask"]), with_kwargs=True
    )
    text = " ".join(sorted(word for word in tokenizer.vocab if word.isalpha())[500:530])
    why = whyso.explain((network, tokenizer), text, budget=3_000)
    assert all((mask == 0).sum() <= 100 and mask.numel() <= 2_048 for mask in masks)
    assert 0 <= sum(map(len, masks)) - why.calls <= 3  # To find and check the faster pass.
    assert len(masks) < why.calls / 15


@pytest.mark.parametrize("family", ["gpt2", "roberta", "xlm-roberta", "bert"])
def test_words_and_tokens_are_cut_from_the_users_string(family):
    text, pair = "The unhelpful concierge  shrugged 🦜 cafe\u0301", tiny(family)
    words = [word for word in text.split() if word != "🦜" or family in ("gpt2", "roberta")]
    assert texts_of(whyso.explain(pair, text)) == words
    tokens = texts_of(whyso.explain(pair, text, unit="token", method="occlusion"))
    assert "".join(tokens) == "".join(words)
    assert len(tokens) > len(words)


def test_masking_uses_the_models_own_token(sst2):
    why = whyso.explain(sst2, "a great film", removal="mask")
    assert why.edited(why.evidence[0]) == "a [MASK] film"
    assert_own_scores(why, pipeline_scores(sst2, why.labels))


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_text_past_the_limit_is_unread_and_never_drawn_in(family):
    network, tokenizer = pair = tiny(family)
    tokenizer.model_max_length = int(1e30)
    text = "good " * 510 + "bad " * 190
    seen = set()
    hook = network.register_forward_pre_hook(
        lambda _, __, keywords: seen.update(keywords["input_ids"].unique().tolist()),
        with_kwargs=True,
    )
    why = whyso.explain(pair, text, method="occlusion")
    hook.remove()
    assert texts_of(why) == ["good"] * 510
    assert why.fields[0].unread == ((len("good " * 510) - 1, len(text)),)
    assert "bad" not in tokenizer.decode(list(seen))
    assert codes(why) == ["truncated"]
    assert "512 tokens" in why.warnings[0].message
    assert "unread" in why._repr_html_()
    assert_own_scores(why, softmax_of(pair, truncation=True, max_length=512))


def test_a_pair_and_a_left_cut_are_marked_where_the_tokenizer_cuts():
    _, tokenizer = pair = tiny("bert", max_position_embeddings=8)
    why = whyso.explain(pair, ("one two three four five six", "red blue"))
    assert texts_of(why) == ["one", "two", "three", "red", "blue"]
    tokenizer.truncation_side = "left"
    why = whyso.explain(pair, "a b c one two three four five six")
    assert texts_of(why) == ["one", "two", "three", "four", "five", "six"]
    assert_own_scores(why, softmax_of(pair, truncation=True, max_length=8))


def test_a_premise_goes_first_whatever_the_order_of_the_fields():
    pair = tiny("bert")
    why = whyso.explain(pair, {"hypothesis": PAIR[1], "premise": PAIR[0]})
    assert why.scores == pytest.approx(softmax_of(pair)(PAIR), abs=1e-6)


def test_a_tokenizer_without_offsets_still_finds_the_unread_part():
    pair = tiny("t5")[0], ByT5Tokenizer(model_max_length=12)
    assert texts_of(whyso.explain(pair, "one two six ten end")) == ["one", "two", "six"]


def test_a_typed_control_token_is_reported():
    pair = tiny("bart")
    why = whyso.explain(pair, "a </s> b </s> c d", unit="token")
    assert codes(why) == ["control-token"]
    assert_own_scores(why, softmax_of(pair))


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_a_missing_head_is_refused_and_a_new_one_is_scored(family, tmp_path):
    network, tokenizer = pair = tiny(family, trained=False)
    network.base_model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(whyso.ModelError, match=r"lacks the weights.*fine-tuned"):
        whyso.explain(tmp_path, "nice warm soup")
    assert whyso.read_attention(tmp_path, "nice warm soup").weights.any()
    why = whyso.explain(pair, "nice warm soup")
    assert {*codes(why)} <= {"empty-input"}
    assert_own_scores(why, softmax_of(pair))


def test_half_precision_is_reported_or_avoided(tmp_path):
    network, tokenizer = tiny("bert")
    network.to(torch.bfloat16).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert codes(whyso.explain((network, tokenizer), "nice warm soup")) == ["low-precision"]
    assert whyso.explain(tmp_path, "nice warm soup").model.precision == "float32"


def test_a_folder_that_was_saved_again_is_loaded_again(tmp_path):
    for count in (2, 4):
        for part in tiny("bert", num_labels=count):
            part.save_pretrained(tmp_path)
        assert len(whyso.explain(tmp_path, "nice soup").labels) == count


def test_what_is_no_classifier_is_refused(tmp_path):
    network, tokenizer = tiny("bert")
    with pytest.raises(whyso.ModelError, match="Cannot load"):
        whyso.model(tmp_path)
    network.save_pretrained(tmp_path)
    with pytest.raises(whyso.ModelError, match="no tokenizer"):
        whyso.model(tmp_path)
    with pytest.raises(whyso.ModelError, match=r"\(model, tokenizer\)"):
        whyso.model(network)
    with pytest.raises(whyso.ModelError, match="AutoModelForSequenceClassification"):
        whyso.explain((AutoModel.from_config(network.config), tokenizer), "nice soup")
    with pytest.raises(whyso.InputError, match="one text or a pair"):
        whyso.explain((network, tokenizer), ("a", "b", "c"))
    with pytest.raises(whyso.SettingError, match="device"):
        whyso.model(tmp_path, device="abacus")


@pytest.mark.parametrize("offline", ["0", "1"])
def test_a_model_that_cannot_be_found_or_downloaded_says_so(tmp_path, offline):
    class EmptyHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        done = run_python(
            "import whyso\n"
            "try: whyso.model('some/model')\n"
            "except whyso.ModelError as error: print(error)",
            env=os.environ | settings | {"HF_HUB_OFFLINE": offline},
        )
        hub.shutdown()
    assert "'some/model' could not be found or downloaded" in done.stdout


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_model_given_by_name_runs_on_the_gpu(sst2):
    text = "The plot is thin, but the acting is a joy to watch from start to finish."
    on_gpu = whyso.explain(SST2, text, method="occlusion")
    on_cpu = whyso.explain(sst2, text, method="occlusion")
    assert (on_gpu.model.device, on_cpu.model.device) == ("cuda", "cpu")
    np.testing.assert_allclose(on_gpu.weights, on_cpu.weights, atol=1e-3)
    own = copy.deepcopy(sst2.model).cuda(), sst2.tokenizer
    assert by_text(whyso.explain(own, text, method="occlusion")) == pytest.approx(by_text(on_gpu))
    rough, full = (whyso.explain(whyso.model(own, full_precision=f), text) for f in (False, True))
    assert full.run.precision == "float32"
    assert (np.abs(rough.weights - full.weights) < 4 * np.hypot(rough.stderr, full.stderr)).all()


def test_the_other_matrix_library_gives_the_same_scores(sst2, monkeypatch):
    text = "The plot is thin, but the acting is a joy to watch, and so is the end."
    found = []
    for wanted in (False, torch.backends.mkldnn.is_available()):
        monkeypatch.setattr(kernels, "_onednn_is_faster", lambda wanted=wanted: wanted)
        with torch.profiler.profile() as profile:
            found.append(whyso.explain(sst2, text, method="occlusion"))
        assert any("mkldnn_linear" in event.key for event in profile.key_averages()) == wanted
        assert_own_scores(found[-1], pipeline_scores(sst2, found[-1].labels))
    np.testing.assert_allclose(found[0].weights, found[1].weights, atol=1e-4)


def test_an_unknown_token_that_decides_is_not_passed_over(sst2):
    with_it, without = (each["label"] for each in sst2(["it was 👍👍👍", "it was"]))
    assert with_it != without
    why = whyso.explain(sst2, "it was 👍👍👍")
    assert (codes(why), why.trust.level) == (["unknown-token", "unread-matters"], "doubtful")
    assert "its decision changes" in why.warnings[1].message
    assert "No change that was tried" not in why.describe()
