"""Writing a chat, its tools and its calls out through a tokenizer's chat template."""

import inspect
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from whyso.core.chat import Message, Messages, settings_of, text_of
from whyso.core.errors import InputError, ModelError, cause
from whyso.core.targets import ToolCall
from whyso.core.types import Span
from whyso.models.language.calls import Calls, Part, parts_of
from whyso.models.language.tool_messages import (
    current_messages,
    current_tools,
    with_json_arguments,
)

_TRIAL_WORD = "xylophone"
_TRIAL_NUMBER = 7351902468
_ADVICE = "Use a model that was made for tools, or set its tokenizer's `chat_template`."


class RenderedChat(str):
    """A chat, written out by its template. It holds its special tokens already."""


class ChatTemplate:
    """A tokenizer's chat template, which is given each message in a form that it reads."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._has_json_arguments: dict[str, bool] = {}  # By the template and the chat's outline.

    def render(self, messages: list[Message], **arguments: Any) -> RenderedChat:
        """Write messages out, with the tools that come with them."""
        readable, variables = self.prepare(messages)
        return self._apply(readable, arguments | variables)

    def prepare(self, messages: list[Message]) -> tuple[list[Message], dict[str, Any]]:
        """Return the messages and the further arguments for `apply_chat_template`.

        Raises:
            InputError: If there is no template, or it refuses the messages.
            ModelError: If it leaves out a tool, a call or a result.
        """
        if not self._tokenizer.chat_template:
            raise InputError(
                "This model has no chat template. Give its input as one text, or as a pair."
            )
        current, variables = current_messages(messages), self._variables(messages)
        if any(each["role"] == "developer" for each in current) and not self._reads_developer:
            current = [x | {"role": "system"} if x["role"] == "developer" else x for x in current]
        as_json = self._needs_json_arguments(current, variables)
        return [self._readable(each, as_json) for each in current], variables

    def render_calls(self, prompt: Messages, calls: Calls) -> RenderedChat:
        """Write messages out, and after them the assistant's turn that makes these calls."""
        listed = [
            # Mistral's templates take only ids of nine letters and digits.
            {"id": f"call{at:05}", "function": {"name": each.name, "arguments": each.arguments}}
            for at, each in enumerate(calls)
        ]
        answer = {"role": "assistant", "tool_calls": listed}
        return self.render(Messages([*prompt, answer], prompt.settings))

    def locate_calls(self, prompt: Messages, calls: Calls) -> dict[Part, list[Span]]:
        """Return where `render_calls` writes each name, and the values within each argument.

        Each is found by writing the calls out again with a marker in its place.
        """
        whole, spans = self.render_calls(prompt, calls), {}
        word = _TRIAL_WORD
        while word in whole:
            word += "q"
        number = _TRIAL_NUMBER
        while str(number) in whole:
            number += 1
        for part in parts_of(calls):
            spans[part] = [
                _replaced_span(whole, self.render_calls(prompt, marked), str(marker))
                for marked, marker in _marked_calls(calls, part, word, number)
            ]
        return spans

    def _variables(self, messages: list[Message]) -> dict[str, Any]:
        settings = settings_of(messages)
        given = settings.get("chat_template_kwargs")
        # A log may set the template's variables, but not how the template is chosen or applied.
        reserved = {*inspect.signature(self._tokenizer.apply_chat_template).parameters, "messages"}
        pairs = given.items() if isinstance(given, dict) else ()
        variables = {name: value for name, value in pairs if name not in reserved}
        variables |= {x: settings[x] for x in ("documents", "reasoning_effort") if x in settings}
        return variables | ({"tools": tools} if (tools := current_tools(messages)) else {})

    def _apply(self, messages: list[Message], arguments: Mapping[str, Any]) -> RenderedChat:
        try:
            text = self._tokenizer.apply_chat_template(messages, tokenize=False, **arguments)
        except Exception as error:
            raise InputError(
                f"The model's chat template refuses these messages ({cause(error)})."
            ) from error
        return RenderedChat(text)

    def _readable(self, message: Message, json_arguments: bool) -> Message:
        """Return a message whose content is of a kind that the template reads.

        Some read only a text and others only a list of parts. Given the other, they may silently
        leave it out, or write it as Python code.
        """
        content = message["content"]
        if json_arguments and "tool_calls" in message:  # Such templates also look for no content.
            return with_json_arguments(message) | {"content": None}
        if self._content_kinds == {list} and isinstance(content, str):
            return message | {"content": [{"type": "text", "text": content}]}
        # Many write a tool's result as it is, whatever they do with other contents.
        needs_text = self._content_kinds == {str} or message["role"] == "tool"
        if isinstance(content, list) and needs_text and str in self._content_kinds:
            return message | {"content": text_of(message)}
        return message

    @cached_property
    def _content_kinds(self) -> set[type]:
        """The kinds of content whose text the template writes out: `str`, `list` or both."""
        kinds: set[type] = set()
        for content in (_TRIAL_WORD, [{"type": "text", "text": _TRIAL_WORD}]):
            with suppress(InputError):  # A real chat reports what the template refuses.
                text = self._apply([{"role": "user", "content": content}], {})
                if _TRIAL_WORD in text and repr(_TRIAL_WORD) not in text:
                    kinds.add(type(content))
        return kinds

    @cached_property
    def _reads_developer(self) -> bool:
        """Whether the template writes out a developer's message, which many know as "system"."""
        trial = [{"role": "developer", "content": _TRIAL_WORD}, {"role": "user", "content": "a"}]
        with suppress(InputError):
            return _TRIAL_WORD in self._apply([self._readable(x, False) for x in trial], {})
        return False

    def _needs_json_arguments(self, messages: list[Message], variables: dict[str, Any]) -> bool:
        """Tell whether the template reads calls only with their arguments as a JSON text.

        It is tried on an outline of the chat, and must write out every tool, call and result.
        """
        outline, tools, markers = _outline(messages, variables.get("tools", []))
        if not markers:
            return False
        variables = variables | ({"tools": tools} if tools else {})
        key = json.dumps([self._tokenizer.chat_template, outline, variables])
        if key in self._has_json_arguments:
            return self._has_json_arguments[key]
        failures: list[Exception] = []
        for as_json in (False, True):
            try:
                text = self._apply([self._readable(x, as_json) for x in outline], variables)
            except InputError as error:
                failures.append(error)
                continue
            if not (lost := dict.fromkeys(kind for x, kind in markers.items() if x not in text)):
                self._has_json_arguments = {key: as_json}
                return as_json
            failures.append(
                ModelError(
                    f"The model's chat template leaves out {' and '.join(lost)}, so the model "
                    f"would not see them. {_ADVICE} Or take them out of the request."
                )
            )
        raise failures[0]


def _outline(
    messages: list[Message], tools: list[dict[str, Any]]
) -> tuple[list[Message], list[dict[str, Any]], dict[str, str]]:
    """Return a chat and its tools with no texts of their own, and what each marker stands in."""
    markers: dict[str, str] = {}

    def marker(kind: str) -> str:
        markers[word := f"{_TRIAL_WORD}{len(markers)}x"] = kind
        return word

    def marked_tool(function: dict[str, Any]) -> dict[str, Any]:
        parameters = {"type": "object", "properties": {}, "required": []}
        own = {"name": function["name"], "description": marker("tools"), "parameters": parameters}
        return {"type": "function", "function": own}

    def marked_call(call: dict[str, Any]) -> dict[str, Any]:
        return call | {"function": call["function"] | {"arguments": {"a": marker("calls")}}}

    def marked(message: Message) -> Message:
        if "tool_calls" in message:
            return message | {
                "content": "",
                "tool_calls": [*map(marked_call, message["tool_calls"])],
            }
        return message | {"content": marker("results") if message["role"] == "tool" else "a"}

    marked_tools = [marked_tool(each["function"]) for each in tools]
    return [*map(marked, messages)], marked_tools, markers


def _marked_calls(
    calls: Calls, part: Part, word: str, number: int
) -> Iterator[tuple[Calls, str | int]]:
    """Yield the calls with a marker in place of a part's name, or of each of its values in turn."""

    def marked(value: Any) -> Iterator[tuple[Any, str | int]]:
        if value and isinstance(value, dict):
            yield from ((value | {k: x}, own) for k in value for x, own in marked(value[k]))
        elif value and isinstance(value, list):
            for at, item in enumerate(value):
                yield from (([*value[:at], x, *value[at + 1 :]], own) for x, own in marked(item))
        else:
            yield (word, word) if isinstance(value, str) else (number, number)

    call, key = calls[part.call], part.argument
    for value, marker in marked(call.name if key is None else call.arguments[key]):
        if key is None:
            other = ToolCall(value, call.arguments)
        else:
            other = ToolCall(call.name, {**call.arguments, key: value})
        yield (*calls[: part.call], other, *calls[part.call + 1 :]), marker


def _replaced_span(whole: str, marked: str, marker: str) -> Span:
    """Return the span of the text in whose place a marker first stands. It is never empty."""
    if count := marked.count(marker):
        start = marked.index(marker)
        end = start + len(marker) + (len(whole) - len(marked)) // count
        if marked.replace(marker, whole[start:end]) == whole:
            return start, max(end, start + 1)  # An empty text is known by what closes it.
    raise ModelError(
        f"The model's chat template does not write out each part of this call. {_ADVICE} Or "
        "explain the call as a text: target=whyso.Output(...)."
    )
