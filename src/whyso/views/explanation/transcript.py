"""A chat's passages, with each call in its place and each result named by its tool."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from whyso.core.chat import TOOLS, Chat, calls_in, message_of, named_messages, tool_of_results
from whyso.core.errors import SettingError
from whyso.core.explanation import Explanation
from whyso.core.targets import ToolCall
from whyso.formatting import inline_text, sanitize
from whyso.views.passage import Passage, TextRun

_MAX_TITLE = 80
_MAX_CALL = 2_000


def transcript_passages(why: Explanation, passages: Mapping[str, Passage]) -> Iterator[Passage]:
    """Yield the passage of each field of a chat, and between them one for each message's calls."""
    by_message: dict[str, list[tuple[str, Passage]]] = {}
    for field, passage in passages.items():
        by_message.setdefault(message_of(field), []).append((field, passage))
    yield from (_titled(passage, field) for field, passage in by_message.get(TOOLS, ()))
    messages = Chat.of(why.input).messages()
    tools = tool_of_results(messages)
    for (name, message), tool in zip(named_messages(messages), tools, strict=True):
        note = f", from {message['name']}" if message.get("name") else ""
        note = f", the result of {tool}" if tool else note
        for field, passage in by_message.get(name, ()):
            yield _titled(passage, field + note)
        if calls := calls_in(message):
            lines = (inline_text(_call_text(each["function"]), _MAX_CALL) for each in calls)
            yield Passage(f"{name} calls (never edited)", [TextRun(sanitize("\n".join(lines)))])


def _titled(passage: Passage, title: str) -> Passage:
    return replace(passage, title=inline_text(title, _MAX_TITLE))


def _call_text(function: Mapping[str, Any]) -> str:
    try:
        return str(ToolCall(function["name"], function.get("arguments")))
    except SettingError:  # The model wrote broken JSON.
        return f"{function['name']}({function['arguments']})"
