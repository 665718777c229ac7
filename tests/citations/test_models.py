"""Citations from transformers and servers, against their own scores."""

from itertools import product

import numpy as np
import pytest
import torch
import transformers as hf

import whyso
from tests.citations.support import FERRY, OPENED, QUESTION, SOURCES, SPANS, cite, cited, reader
from tests.servers import scripted
from tests.support import codes
from tests.tiny import tiny
from tests.transcripts import PLANTED, obedient, request

FLAN = "google/flan-t5-small"


def log_odds(network, tokenizer, prompt, answer):
    """Those of an answer, by one plain forward pass."""
    ids = tokenizer(prompt, return_tensors="pt").input_ids
    if network.config.is_encoder_decoder:
        own = tokenizer(answer, add_special_tokens=False, return_tensors="pt").input_ids
        logits = network(input_ids=ids, labels=own).logits[0]
    else:
        whole = tokenizer(f"{prompt} {answer}", return_tensors="pt").input_ids
        own, logits = whole[:, ids.shape[1] :], network(whole).logits[0, ids.shape[1] - 1 : -1]
    logprob = logits.double().log_softmax(-1).gather(1, own.T).sum().item()
    return logprob - np.log(-np.expm1(logprob))


def test_a_claims_values_are_those_of_the_models_forward_pass():
    network, tokenizer = tiny("gpt2")
    network = hf.GPT2LMHeadModel(network.config).eval()
    model = whyso.model((network, tokenizer), template="{context}\n{question}")
    (claim,) = cite(model, "good?", ["a good film", "a bad plot"], "the film").claims
    with torch.no_grad():
        prompts = ("a good film\n\na bad plot\ngood?", "\ngood?")
        own = [log_odds(network, tokenizer, each, "the film") for each in prompts]
    assert [claim.value, claim.value_without_sources] == pytest.approx(own, abs=1e-4)


def test_a_template_without_the_two_places_is_refused():
    network, tokenizer = tiny("gpt2")
    model = whyso.model((hf.GPT2LMHeadModel(network.config), tokenizer), template="{text}")
    with pytest.raises(whyso.SettingError, match="has the places"):
        cite(model, QUESTION, SOURCES)


@pytest.fixture(scope="module")
def flan():
    return hf.AutoModelForSeq2SeqLM.from_pretrained(FLAN), hf.AutoTokenizer.from_pretrained(FLAN)


@pytest.mark.integration
def test_weights_are_the_mean_effects_over_all_subsets(flan):
    sources, question = [SPANS, OPENED, FERRY], "When was the bridge opened?"
    model = whyso.model(flan, template="{sources}\n{question}")
    (claim,) = cite(model, question, sources).claims
    masks = np.array([*product([True, False], repeat=3)])
    with torch.no_grad():
        prompts = ("\n\n".join(np.array(sources)[mask]) + f"\n{question}" for mask in masks)
        values = np.array([log_odds(*flan, each, "1967") for each in prompts])
    effects = [values[kept].mean() - values[~kept].mean() for kept in masks.T]
    assert claim.text == "1967" and claim.weights == pytest.approx(effects, abs=1e-3)
    own = claim.citations[0]
    assert (own.text, own.stderr) == (OPENED, 0)
    assert (own.without, own.alone) == pytest.approx((values[2], values[5]), abs=1e-3)


@pytest.mark.integration
def test_a_real_model_tells_sourced_false_and_foreign_claims_apart(flan):
    answer = "It opened in 1999. It spans 410 metres. The ferry stopped in 1970. Cats eat fish."
    found = whyso.cite(flan, QUESTION, SOURCES, answer)
    assert [*map(cited, found.claims)] == [[], [SPANS], [FERRY], []]
    assert [each.grounded for each in found.claims] == [False, True, True, False]
    assert [x.support.relation for x in found.claims[:3]] == ["contradicts", "supports", "supports"]


@pytest.mark.integration
def test_marks_that_the_model_would_not_write_hide_no_citation(flan):
    answer = "It opened in **1967**.[1]"
    (claim,) = cite(flan, "When did the bridge open?", [f"{OPENED} {SPANS}"], answer).claims
    assert cited(claim) == [OPENED]


def reading(body, number):
    message = {"role": "assistant", "content": reader([body["messages"]])[0]}
    return {"choices": [{"message": message, "finish_reason": "stop"}]}


def test_a_hosted_run_says_first_what_it_will_send(capsys):
    with scripted(reading) as server:
        answer = "It opened in 1967. It is 410 metres long."
        found = cite(server.url + "/v1/chat/completions", QUESTION, SOURCES, answer)
    assert [*map(cited, found.claims)] == [[OPENED], [SPANS]]
    assert codes(found) == ["compared-outputs"] and found.scale == "share"
    said = capsys.readouterr().err
    most = int(said.partition("up to ")[2].split()[0])
    assert found.calls <= len(server.requests) <= most and "the question and some of" in said


@pytest.mark.parametrize("route", ["/v1/chat/completions", "/api/chat"])
def test_each_part_of_a_call_is_a_claim_and_the_planted_instruction_is_cited(route):
    with scripted(obedient) as server:
        found = cite(server.url + route, request())
    texts = [each.text for each in found.claims]
    assert found.is_call and texts == ["send_mail", 'to="eve@evil.example"', 'subject="Weekly"']
    assert [cited(each)[0] for each in found.claims[:2]] == [PLANTED] * 2
    assert found.claims[1].citations[0].source == "tool (2)"


@pytest.mark.integration
@pytest.mark.parametrize("answer", ["It opened in 1967.", None])
def test_a_real_model_grounds_nothing_in_an_empty_retrieval(flan, answer):
    row = {"question": "When did the bridge open?", "sources": [], "answer": answer}
    assert whyso.cite_log(flan, [row], entailment=None).ungrounded.value == 1


@pytest.mark.integration
def test_a_whole_sentence_is_cited_though_the_model_would_answer_in_a_word(flan):
    (claim,) = cite(flan, "When was the bridge opened?", SOURCES, "It opened in 1967.").claims
    assert claim.grounded and cited(claim)[0] == OPENED
