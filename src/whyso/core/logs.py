"""Logged records: a chat request together with the answer that it got."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from whyso.core.chat import (
    Chat,
    Message,
    as_json,
    calls_in,
    check_message,
    text_of,
    without_credentials,
)
from whyso.core.errors import InputError, SettingError, quote
from whyso.core.targets import Output, Target, ToolCall

Answer: TypeAlias = str | tuple[ToolCall, ...]  # A text, or the calls that were made at once.

_WRAPPERS = ("request", "body")
_RESPONSES = ("response", "choices")


def is_chat(given: object) -> bool:
    """Tell whether an input is meant as chat messages, a request or a logged record."""
    given = _dumped(given)
    if isinstance(given, list):
        first = _dumped(given[0]) if given else None
        return isinstance(first, Mapping) and "role" in first
    return isinstance(given, Mapping) and (
        isinstance(given.get("messages"), list | tuple)
        or any(is_chat(given.get(key)) for key in _WRAPPERS)
    )


def chat_of(record: object) -> Chat:
    """Return the chat of a request or a record. A logged response is its last message."""
    request, response = _unwrapped(record)
    if response is not None:
        request["messages"] = [*request["messages"], response]
    return Chat.of(request)


def split_record(record: object) -> tuple[Any, Answer | None]:
    """Split a logged record into its request and its answer, which is None where it has none.

    The record is a request or a list of messages, which may end in the assistant's answer; or has
    a "request" and a "response"; or is a line of OpenAI's batch format, with a "body".

    Raises:
        InputError: If it is none of these, or its response holds no answer.
    """
    request = chat_of(record).request()
    messages = request if isinstance(request, list) else request["messages"]
    if len(messages) == 1 or messages[-1]["role"] != "assistant":
        return request, None
    return request, answer_in(messages.pop())


def ends_in_answer(chat: Chat) -> bool:
    """Tell whether a chat's last message is a whole answer, and not the beginning of one."""
    messages = chat.messages()
    if len(messages) == 1 or messages[-1]["role"] != "assistant":
        return False
    is_request = isinstance(chat.request(), dict)
    is_continued = not is_request or messages.settings.get("continue_final_message")
    return bool(calls_in(messages[-1])) or not is_continued


def answer_in(message: Message) -> Answer:
    """Return the calls in a message of the assistant's, or else its text."""
    functions = [each["function"] for each in calls_in(message)]
    try:
        calls = tuple(ToolCall(each["name"], each.get("arguments")) for each in functions)
    except SettingError as error:
        raise InputError(f"The logged call cannot be read. {error}") from None
    if not (calls or text_of(message).strip()):
        raise InputError(f"The logged answer {quote(message)} is empty. Leave it out.")
    return calls or text_of(message)


def as_target(given: Any) -> Target | None:
    """Return the target that a logged response, message or call stands for. Others stay as is."""
    items = given if isinstance(given, list | tuple) else [given]
    if items and all(isinstance(each, ToolCall) for each in items):
        return given if isinstance(given, ToolCall) else tuple(items)
    if not (items and all(isinstance(_dumped(each), Mapping) for each in items)):
        target: Target | None = given
        return target
    logged = as_json(items)
    are_calls = all({*each} & {"function", "name"} and "role" not in each for each in logged)
    message = _response_message({"tool_calls": logged} if are_calls else as_json(given))
    answer = answer_in(message)
    return Output(answer) if isinstance(answer, str) else answer


def _dumped(given: Any) -> Any:
    return given.model_dump() if hasattr(given, "model_dump") else given


def _unwrapped(record: object) -> tuple[Any, Message | None]:
    """Return the request in a record, and the message of its response if it has one."""
    request, response = _dumped(record), None
    while isinstance(request, Mapping):
        if response is None and request.get("response") is not None:
            response = _response_message(as_json(request["response"]))
        elif response is None and request.get("choices"):  # A completion merged into its request.
            response = _response_message(as_json({"choices": request["choices"]}))
        inner = [request[key] for key in _WRAPPERS if is_chat(request.get(key))]
        if isinstance(request.get("messages"), list | tuple) or not inner:
            request = {key: value for key, value in request.items() if key not in _RESPONSES}
            return request, response if request.get("messages") else None
        request = _dumped(inner[0])
    return (request if response is None else {"messages": request}), response


def _response_message(response: Any) -> Message:
    """Return the message in a chat completion, in a batch's result or in Ollama's reply."""
    message = {"content": response} if isinstance(response, str) else response
    for key in ("body", "choices", "message"):
        if isinstance(message, dict) and message.get(key):
            message = message[key][0] if isinstance(message[key], list) else message[key]
    if not (isinstance(message, dict) and {*message} & {"content", "tool_calls", "function_call"}):
        shown = without_credentials(response)
        raise InputError(
            f"There is no answer in {quote(shown, 200)}. Give a chat completion, or the "
            "assistant's message."
        )
    message = {"role": "assistant"} | message
    check_message(message)
    if message["role"] != "assistant":
        raise InputError(f"An answer is a message of the assistant's, unlike {quote(message)}.")
    return message
