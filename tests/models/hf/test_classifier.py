"""Sequence classifiers of each family, against their own forward passes."""

import pytest
import torch
from transformers import ByT5Tokenizer, TextClassificationPipeline, pipeline

import whyso
from tests.support import codes, texts_of
from tests.tiny import FAMILIES, assert_own_scores, direct_logits, pipeline_scores, softmax_of, tiny

REAL_OR_NOT = [False, pytest.param(True, marks=pytest.mark.integration)]
PAIR = ("A dog sleeps.", "An animal rests.")


@pytest.mark.parametrize("real", REAL_OR_NOT)
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("given", ["nice soup, lovely 🦜 café", PAIR])
def test_each_family_scores_as_its_own_forward_pass(family, given, real):
    pair = tiny(family, real_tokenizer=real)
    why = whyso.explain(pair, given)
    assert_own_scores(why, softmax_of(pair))
    assert why.weights.any()
    lacks_the_parrot = family in ("bert", "xlm-roberta", "t5") and given != PAIR
    assert codes(why)[:1] == ["unknown-token"] * lacks_the_parrot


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


@pytest.mark.parametrize("family", ["gpt2", "roberta", "xlm-roberta", "bert"])
@pytest.mark.integration
def test_words_and_tokens_are_cut_from_the_users_string(family):
    text = "The unhelpful concierge  shrugged 🦜 cafe\u0301"
    pair = tiny(family, real_tokenizer=True)
    words = [word for word in text.split() if word != "🦜" or family in ("gpt2", "roberta")]
    assert texts_of(whyso.explain(pair, text)) == words
    tokens = texts_of(whyso.explain(pair, text, unit="token", method="occlusion"))
    assert "".join(tokens) == "".join(words)
    assert len(tokens) > len(words)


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
    why = whyso.explain(pair, ("the soup was very good .", "cold rain"))
    assert texts_of(why) == ["the", "soup", "was", "cold", "rain"]
    tokenizer.truncation_side = "left"
    why = whyso.explain(pair, "a b c the soup was very good .")
    assert texts_of(why) == ["the", "soup", "was", "very", "good", "."]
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


def test_zero_shot_scores_each_label_as_a_hypothesis():
    pair = tiny("bert", id2label=dict(enumerate(["contradiction", "neutral", "entailment"])))
    model = whyso.model(pair, labels=["good", "bad"], hypothesis_template="it is {}")

    def own(text):
        logits = [direct_logits(*pair, (text, f"it is {label}"))[2] for label in ("good", "bad")]
        return torch.stack(logits).softmax(0).tolist()

    assert_own_scores(whyso.explain(model, "the soup was hot"), own)
