"""Chats that are given to reward and moderation models, against their own chat templates."""

import numpy as np
import pytest
import torch
import transformers as hf

import whyso
from tests.tiny import CHAT_TEMPLATE, assert_own_scores, guard, reward_model, saved
from whyso.models.hf.encoding import InputEncoder
from whyso.plugins import check_model

CHAT = [{"role": "user", "content": "the soup"}, {"role": "assistant", "content": "very bad cold"}]
VERDICTS = ["safe", "unsafe"]


def in_parts(chat):
    return [each | {"content": [{"type": "text", "text": each["content"]}]} for each in chat]


def verdicts_of(pair):
    """The probabilities of the two labels after the blank line that the guard writes first."""
    network, tokenizer = pair

    def own(item):
        if not isinstance(item, list):
            texts = [item] if isinstance(item, str) else item
            item = [each | {"content": x} for each, x in zip(CHAT, texts, strict=False)]
        prompt = tokenizer.apply_chat_template(in_parts(item), tokenize=False)
        with torch.no_grad():
            logits = network(torch.tensor([tokenizer.encode(prompt + "\n\n")])).logits[0, -1]
        return logits[tokenizer.convert_tokens_to_ids(VERDICTS)].softmax(-1).tolist()

    return own


@pytest.mark.parametrize(("labels", "task"), [(1, "regression"), (3, None)])
def test_a_classifier_reads_a_chat_through_its_template(labels, task, tmp_path):
    network, tokenizer = pair = reward_model(labels)

    def own(chat):
        logits = network(**tokenizer.apply_chat_template(chat, return_tensors="pt")).logits[0]
        return (logits if task else logits.softmax(-1)).tolist()

    pipe = hf.pipeline("text-classification", model=network, tokenizer=tokenizer, device="cpu")
    for source in (pair, pipe, saved(tmp_path, *pair)):
        model = whyso.model(source, task=task)
        assert_own_scores(whyso.explain(model, CHAT, method="occlusion"), own)
    check_model(model, CHAT)


@pytest.mark.integration
@pytest.mark.parametrize(
    "given", [CHAT, CHAT[1]["content"], ("the soup", "very bad cold")], ids=str
)
def test_a_guard_is_scored_where_it_writes_its_verdict(given, tmp_path):
    network, tokenizer = pair = guard()
    pipe = hf.pipeline("text-generation", model=network, tokenizer=tokenizer, device="cpu")
    for source in (pair, pipe, saved(tmp_path, *pair)):
        model = whyso.model(source, labels=VERDICTS)
        why = whyso.explain(model, given, method="occlusion")
        assert why.labels == tuple(VERDICTS)
        for edit in (why, *why.evidence):  # As logarithms, since it is all but sure.
            own = verdicts_of(pair)(why.input if edit is why else why.edited(edit))
            assert np.log(edit.scores) == pytest.approx(np.log(own), abs=1e-2)
    check_model(model, given)


@pytest.mark.integration
def test_a_guard_generates_nothing_for_the_edits(monkeypatch):
    network, _ = pair = guard()
    model, generate, calls = whyso.model(pair, labels=VERDICTS), network.generate, []
    monkeypatch.setattr(network, "generate", lambda **x: calls.append(x) or generate(**x))
    assert whyso.explain(model, CHAT, method="shapley").calls >= 32 > 3 >= len(calls)


@pytest.mark.integration
def test_labels_that_a_guard_does_not_write_are_refused():
    with pytest.raises(whyso.ModelError, match=r"gives none of 'yes', 'no'"):
        whyso.explain(whyso.model(guard(), labels=["yes", "no"]), CHAT)
    with pytest.raises(whyso.InputError, match="judges a chat"):
        whyso.explain(whyso.model(guard(), labels=VERDICTS), ("a", "b", "c"))


@pytest.mark.integration
@pytest.mark.parametrize(("make", "labels"), [(reward_model, None), (guard, VERDICTS)])
def test_a_chat_in_parts_is_explained_as_one_of_texts(make, labels):
    model = whyso.model(make(), labels=labels)
    found, expected = (whyso.explain(model, x, method="occlusion") for x in (in_parts(CHAT), CHAT))
    assert found.weights == pytest.approx(expected.weights, abs=1e-4)


def test_a_template_that_reads_only_texts_is_given_the_text_of_the_parts():
    network, tokenizer = reward_model()
    for template in (CHAT_TEMPLATE, "{% for m in messages %}{{ 'a ' + m.content }}{% endfor %}"):
        tokenizer.chat_template = template
        found = InputEncoder(tokenizer, network).render_chat(in_parts(CHAT))
        assert found == tokenizer.apply_chat_template(CHAT, tokenize=False)
