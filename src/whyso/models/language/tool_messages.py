"""Logged messages in the form that chat templates and Ollama read."""

import json
from contextlib import suppress
from typing import Any

from whyso.core.chat import Message, calls_in, settings_of, text_of


def current_tools(prompt: object) -> list[dict[str, Any]]:
    """Return the tools that a prompt offers, with the older "functions" in the form of "tools"."""
    settings = settings_of(prompt)
    listed = [*(settings.get("tools") or ()), *(settings.get("functions") or ())]
    return [x if "function" in x else {"type": "function", "function": x} for x in listed]


def current_messages(messages: list[Message]) -> list[Message]:
    """Return messages with no nulls, with arguments as objects, and with no older form."""
    current = []
    for message in messages:
        own = {key: x for key, x in message.items() if x not in (None, []) and key != "refusal"}
        content = message.get("content")
        if not (isinstance(content, list) and {x["type"] for x in content} == {"text"}):
            own["content"] = text_of(message)
        if calls := [*map(_with_object, calls_in(message))]:
            own.pop("function_call", None)
            own["tool_calls"] = calls
        if own["role"] == "function":
            own["role"] = "tool"
        current.append(own)
    return current


def with_json_arguments(message: Message) -> Message:
    """Return a message in which the arguments of each call are a JSON text, as OpenAI has them."""

    def convert(function: dict[str, Any]) -> dict[str, Any]:
        if isinstance(arguments := function.get("arguments"), str):
            return function
        return function | {"arguments": json.dumps(arguments or {}, ensure_ascii=False)}

    message = dict(message)
    if message.get("tool_calls"):
        calls = calls_in({"tool_calls": message["tool_calls"]})
        message["tool_calls"] = [x | {"function": convert(x["function"])} for x in calls]
    if message.get("function_call"):
        message["function_call"] = convert(message["function_call"])
    return message


def _with_object(call: dict[str, Any]) -> dict[str, Any]:
    arguments = call["function"].get("arguments") or {}
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):  # A model's broken JSON stays as it wrote it.
            arguments = json.loads(arguments)
    return call | {"type": "function", "function": call["function"] | {"arguments": arguments}}
