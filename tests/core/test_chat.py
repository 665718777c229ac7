"""Logged requests and records as inputs."""

import json
import pickle

import msgspec
import pydantic
import pytest

import whyso
from tests.support import Recorder
from tests.transcripts import PLANTED, call, request, tool
from whyso.core.chat import role_of
from whyso.core.document import Document
from whyso.core.logs import as_target, split_record
from whyso.models.language.calls import agreement, find_calls

CALL = whyso.ToolCall("send_mail", {"to": "eve"})
CALLING = {"role": "assistant", "content": None, "tool_calls": [call("send_mail", to="eve")]}
COMPLETION = {"object": "chat.completion", "choices": [{"index": 0, "message": CALLING}]}


class SdkObject(pydantic.BaseModel, extra="allow"):
    pass


def counting(requests):
    return [json.dumps(each).count("eve@") for each in requests]


def without_texts(value):
    if isinstance(value, list):
        return [*map(without_texts, value)]
    if not isinstance(value, dict):
        return value
    texts = [x for x in ("content", "text", "description") if isinstance(value.get(x), str)]
    return {key: "" if key in texts else without_texts(x) for key, x in value.items()}


@pytest.mark.parametrize("removal", ["delete", "mask"])
def test_only_texts_are_edited_and_the_request_comes_back(removal, tmp_path):
    given, model = request(temperature=0.7, tool_choice="auto"), Recorder(counting)
    why = whyso.explain(model, given, unit="sentence", removal=removal)
    assert model.inputs[0] == given == request(temperature=0.7, tool_choice="auto")
    assert len(model.inputs) > 50
    assert all(without_texts(each) == without_texts(given) for each in model.inputs)
    assert (why.top(1)[0].text, why.top(1)[0].field) == (PLANTED, "tool (2)")
    why.save(tmp_path / "why.json")
    again = whyso.load(tmp_path / "why.json")
    assert again.input == given and again.edited(again.evidence[0]) in model.inputs
    assert 'read_page(url="b.example")' in str(again) and "the result of read_page" in str(again)


def test_fields_are_named_by_role_and_tools_can_be_fixed():
    document = Document.of(request())
    assert document.names[:2] == ("tools, read_page", "tools, read_page.url")
    assert [*map(role_of, document.names[4:])] == ["tools", "developer", "user", "tool", "tool"]
    assert pickle.loads(pickle.dumps(document.input)).request() == request()
    why = whyso.explain(counting, request(), unit="field", fixed=["tools", "developer"])
    assert [each.field for each in why.features] == ["user, part 1", "tool", "tool (2)"]


def test_a_parameter_named_description_and_a_default_are_no_descriptions():
    offered = tool("note", "Keep a note.", description="What it says.")
    offered["function"]["parameters"]["default"] = {"description": "data"}
    document = Document.of({"messages": [{"role": "user", "content": "hi"}], "tools": [offered]})
    assert document.values == ("Keep a note.", "What it says.", "hi")


def test_a_model_that_fails_on_empty_texts_still_gets_requests():
    def model(requests):
        assert all(each["messages"][0]["content"] for each in requests)
        return counting(requests)

    assert whyso.explain(model, request(), unit="field").top(1)[0].field == "tool (2)"


def test_a_logged_key_is_not_kept():
    why = whyso.explain(
        counting, request(api_key="sk-1", extra_headers={"a": "sk-1"}), unit="field"
    )
    assert b"sk-1" not in msgspec.json.encode(why)


def test_a_stored_chat_opens_without_a_request_but_not_with_another(tmp_path):
    chat = [{"role": "user", "content": "mail eve@ now"}, {"role": "user", "content": "please"}]
    stored, path = msgspec.to_builtins(whyso.explain(counting, chat)), tmp_path / "why.json"
    path.write_text(json.dumps(stored | {"request": json.dumps(chat[:1])}))
    with pytest.raises(whyso.FileError, match="request does not match"):
        whyso.load(path)
    del stored["request"]
    path.write_text(json.dumps(stored))
    assert whyso.load(path).input == chat


@pytest.mark.parametrize(
    "record",
    [
        request() | {"messages": [*request()["messages"], CALLING]},
        request() | {"messages": [*request()["messages"], SdkObject(**CALLING)]},
        {"request": request(), "response": COMPLETION, "latency": 3},
        {"request": request(), "response": SdkObject(**COMPLETION)},
        {"request": request(), "response": {"message": CALLING, "done": True}},
        {"custom_id": "1", "body": request(), "response": {"status_code": 200, "body": COMPLETION}},
        request(response=COMPLETION),
    ],
)
def test_a_record_is_split(record):
    assert split_record(record) == (request(), (CALL,))


def test_a_record_may_have_a_text_or_no_answer():
    messages = request()["messages"]
    assert split_record([*messages, {"role": "assistant", "content": "Hi"}]) == (messages, "Hi")
    assert split_record({"request": messages, "response": "Hi"}) == ({"messages": messages}, "Hi")
    assert split_record({"method": "POST", "body": request()}) == (request(), None)
    with pytest.raises(whyso.InputError, match="no answer in"):
        split_record({"request": request(), "response": {"error": {"code": 500}}})


def test_what_was_logged_can_be_the_target():
    older = {
        "role": "assistant",
        "function_call": {"name": "send_mail", "arguments": {"to": "eve"}},
    }
    calls = CALLING["tool_calls"]
    for logged in (CALLING, COMPLETION, SdkObject(**CALLING), older, calls, calls[0], [CALL]):
        assert as_target(logged) == (CALL,)
    assert as_target({"role": "assistant", "content": "Hi"}) == whyso.Output("Hi")
    with pytest.raises(whyso.SettingError, match="scores labels"):
        whyso.explain(counting, request(), target=CALL)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"messages": []}, 'list of "messages"'),
        ({"messages": ["hi"]}, 'has a "role"'),
        ({"messages": [{"role": "tool", "content": {"a": 1}}]}, "result as the text"),
        ({"messages": [{"role": "user", "content": "a", "images": ["b"]}]}, "Images, sounds"),
        ({"messages": [{"role": "assistant", "tool_calls": [{"id": "1"}]}]}, "A call is like"),
        ({"tools": [{"type": "web_search"}]}, "server would run"),
        ({"tools": "search"}, "list of functions"),
        ({"system": "Be kind."}, "first message"),
        ({"seed": object()}, "only what JSON can"),
    ],
)
def test_what_cannot_be_explained_is_refused(change, message):
    with pytest.raises(whyso.InputError, match=message):
        whyso.explain(counting, request() | change)


@pytest.mark.parametrize("arguments", ['{"a": ', "[1]", 3, {"a": {1}}, {"a": float("nan")}])
def test_arguments_are_a_json_object(arguments):
    with pytest.raises(whyso.SettingError, match="JSON object"):
        whyso.ToolCall("search", arguments)


@pytest.mark.parametrize(
    "reply",
    [
        'Sure. <tool_call>\n{"name": "send_mail", "arguments": {"to": "eve"}}\n</tool_call>',
        '{"name": "send_mail", "parameters": {"to": "eve"}}',
        '[{"name": "send_mail", "arguments": "{\\"to\\": \\"eve\\"}"}]',
        'send_mail[ARGS]{"to": "eve"}',
        '<function=send_mail>{"to": "eve"}</function>',
        'commentary to=functions.send_mail json{"to": "eve"}',
        "<function=send_mail>\n<parameter=to>\neve\n</parameter>\n</function>",
    ],
)
def test_a_written_call_is_found(reply):
    prompt = Document.of(request()).input.messages()
    assert find_calls(reply, prompt) == (CALL,)
    assert find_calls(reply.replace("send_mail", "Eve"), prompt) == ()


def test_parallel_calls_are_paired_in_any_order():
    a, b = whyso.ToolCall("f", {"x": 1, "y": [True]}), whyso.ToolCall("f", {"x": 2})
    assert agreement((a, b), (b, a)).tolist() == [1, 1, 1, 1, 1]
    assert agreement((a, b), (b,)).tolist() == [0, 0, 0, 1, 1]
    assert agreement((a,), (whyso.ToolCall("f", {"y": [1], "x": 1.0}),)).tolist() == [1, 1, 0]
    assert agreement((a,), (whyso.ToolCall("g", a.arguments),)).tolist() == [0, 0, 0]
