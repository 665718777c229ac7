"""Models that reason first, and servers that refuse some of a request's fields."""

import json
import math

import pytest

import whyso
from tests.models.hosted.support import TEXT, explained
from tests.servers import language_model, lead, ollama_model, prompt_of, reasoning_model, scripted
from tests.support import by_text, codes
from whyso.plugins import check_model

CHAT = "v1/chat/completions"
ASKED = {"template": "Rate: {text}", "labels": ["bad", "good"]}
FLIPS = {"great": 1, "but": 0, "dull": 0}
LOG_ODDS = pytest.approx({"great": 3, "but": 0, "dull": -1})


def replies(prompt):
    return {"good": math.exp(lead(prompt)), "bad": 1}


def limits(server):
    return {x.body.get("max_completion_tokens") for x in server.requests} - {None, 1}


@pytest.mark.parametrize("declared", [ASKED, ASKED | {"max_tokens": 500}, {}])
def test_a_reasoning_model_is_asked_in_its_own_terms_and_refuses_only_once(declared):
    with scripted(reasoning_model()) as server:
        model = whyso.model(f"{server.url}/{CHAT}", **declared)
        why = whyso.explain(model, TEXT, method="occlusion")
        server.requests.clear()
        check_model(model, TEXT)
    assert (by_text(why), codes(why)) == (FLIPS, ["compared-outputs"])
    assert {(*each.body,) for each in server.requests} == {("messages", "max_completion_tokens")}


@pytest.mark.parametrize(
    ("field", "status", "message"),
    [
        ("max_tokens", 400, "Unsupported parameter: 'max_tokens'"),
        ("max_tokens", 400, "Please use max_completion_tokens"),
        ("max_tokens", 422, "max_tokens: Extra inputs are not permitted"),
        ("temperature", 400, "`temperature` may only be set to 1 when thinking is enabled"),
        ("temperature", 400, "temperature: 0 is not supported by this model"),
        ("temperature", 422, "`temperature` must be strictly positive"),
    ],
)
def test_only_the_refused_field_is_changed(field, status, message):
    def answer(body, number):
        if field in body:
            return status, {"error": {"metadata": "x" * 400, "message": message}}, {}
        return language_model(replies)(body, number)

    with scripted(answer) as server:
        assert by_text(explained(server, CHAT, declared=ASKED)) == LOG_ODDS
    first, last = server.requests[0].body, server.requests[-1].body
    assert first.keys() - last.keys() == {field}


def test_an_error_that_repeats_the_request_changes_no_later_request():
    def answer(body, number):
        if "long" in prompt_of(body):
            return 400, {"error": f"This length is not supported: {json.dumps(body)}"}, {}
        return language_model(replies)(body, number)

    with scripted(answer) as server:
        model = whyso.model(f"{server.url}/{CHAT}", **ASKED)
        with pytest.raises(whyso.ModelError, match="This length"):
            model.score(["long"])
        model.score(["great"])
    assert server.requests[-1].body.keys() == server.requests[0].body.keys()


@pytest.mark.parametrize("declared", [ASKED, {}], ids=["classifier", "writer"])
@pytest.mark.parametrize("refuses_cut", [False, True])
def test_long_reasoning_gets_room_unless_the_user_sets_the_limit(declared, refuses_cut):
    with scripted(reasoning_model(5_000, refuses_cut=refuses_cut)) as server:
        assert by_text(explained(server, CHAT, declared=declared)) == FLIPS
        sent = [each.body.get("max_completion_tokens") for each in server.requests]
        assert (sent.count(4_096), limits(server)) == (1, {1_024, 4_096, 16_384})
        server.requests.clear()
        with pytest.raises(whyso.ModelError, match=r"reasoning .* 2,000 tokens\. Raise max_tokens"):
            explained(server, CHAT, declared=declared | {"max_tokens": 2_000})
        assert limits(server) == {2_000}
        server.requests.clear()
        explained(server, CHAT, declared=declared, extra_body={"reasoning_effort": "low"})
        assert limits(server) == {1_024}


@pytest.mark.parametrize(("context", "tried"), [(2_000, "1,024"), (math.inf, "16,384")])
def test_reasoning_without_end_stops_and_spoils_no_other_input(context, tried):
    def answer(body, number):
        if body.get("max_completion_tokens", 0) > context:
            return 400, {"error": "The limit is too large."}, {}
        return reasoning_model(99_999 if "hard" in prompt_of(body) else 9)(body, number)

    with scripted(answer) as server:
        model = whyso.model(f"{server.url}/{CHAT}", **ASKED)
        with pytest.raises(whyso.ModelError, match=f"'hard'.*reasoning .* {tried} tokens"):
            model.score(["great", "hard"])
        assert model.score(["great"]).scores.tolist() == [[0, 1]]


def test_a_model_that_reasons_in_its_text_gets_room_also_to_spell_a_label():
    def thinking(prompt):
        if not prompt.startswith("Rate"):
            return "<think>|" + "hm|" * 30 + "</think>|T|oxic"
        thought = "<think>|" + "hm|" * 1_030 + "</think>|"
        return {f"{thought}Safe": 0.6, f"{thought}T|oxic": 0.4}

    with scripted(language_model(thinking)) as server:
        model = whyso.model(
            f"{server.url}/{CHAT}", template="Rate {text}", labels=["Safe", "Toxic"]
        )
        assert model.score(["soup"]).scores[0] == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize("key", ["x", "token"])
def test_a_placeholder_for_a_key_does_not_hide_which_field_is_refused(key, monkeypatch):
    monkeypatch.setenv("WHYSO_API_KEY", key)
    with scripted(reasoning_model()) as server:
        assert by_text(explained(server, CHAT, declared=ASKED)) == FLIPS


def test_a_refused_key_is_not_taken_for_a_refused_field():
    with scripted(lambda *_: (403, {"error": "This key has no access"}, {})) as server:
        with pytest.raises(whyso.ModelError, match="valid key"):
            explained(server, CHAT, declared=ASKED)
        assert len(server.requests) == 1


@pytest.mark.parametrize("route", ["api/chat", "api/generate"])
def test_ollama_gives_probabilities_and_cuts_no_prompt(route):
    with scripted(ollama_model(replies, context=9)) as server:
        endpoint = whyso.Endpoint(f"{server.url}/{route}", "m", extra_body={"options": {"seed": 1}})
        model = whyso.model(endpoint, **ASKED)
        assert by_text(whyso.explain(model, TEXT, method="occlusion")) == LOG_ODDS
        assert by_text(whyso.explain(endpoint, TEXT, method="occlusion")) == FLIPS
        with pytest.raises(whyso.ModelError, match="exceeds the context length"):
            whyso.explain(model, TEXT + " so" * 9)
    assert server.requests[0].body["options"] == {"num_predict": 1_024, "temperature": 0, "seed": 1}


@pytest.mark.parametrize(("route", "serving"), [(CHAT, language_model), ("api/chat", ollama_model)])
def test_a_message_in_parts_is_read_whole_or_refused(route, serving):
    def chat(*texts):
        return [{"role": "user", "content": [{"type": "text", "text": text} for text in texts]}]

    with scripted(serving(replies, context=9)) as server:
        assert by_text(explained(server, route, chat("great", "but dull"), model="m")) == FLIPS
        with pytest.raises(whyso.ModelError, match=r"context (size|length)"):
            explained(server, route, chat("great", "so " * 9), model="m")


def test_an_ollama_that_ignores_truncate_is_caught_cutting():
    def older(body, number):
        return ollama_model(replies, context=9)(body | {"truncate": True}, number)

    with scripted(older) as server, pytest.raises(whyso.ModelError, match="read only a part"):
        explained(server, "api/chat", TEXT + " so" * 9, model="m")
    assert server.requests[1].body["options"]["num_predict"] == 1


def test_a_reply_that_ollama_stops_for_repeating_is_cut_and_not_retried():
    with scripted(lambda *_: {"message": {"content": "so " * 31}, "done": False}) as server:
        with pytest.raises(whyso.ModelError, match="reply was cut"):
            explained(server, "api/chat", model="m")
        assert len(server.requests) == 1
