"""`Chat`: a chat request, or its list of messages, as named fields of text."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from whyso.core.errors import InputError, cause, quote

Message: TypeAlias = dict[str, Any]
_Place: TypeAlias = tuple[str, dict[str, Any], str]  # A field's name, and its text's dict and key.

TOOLS = "tools"  # In place of a role, in the names of the fields that describe tools.
RESULT_ROLES = ("tool", "function")
_CREDENTIAL = re.compile(r".*(?:api[_-]?key|authorization|headers)|extra_query", re.IGNORECASE)
_READ_BY_MODEL = (
    *("messages", "tools", "functions", "documents", "chat_template_kwargs"),
    *("response_format", "format", "guided_json", "json_schema", "structured_outputs"),
)
_SCHEMA_VALUES = ("const", "default", "enum", "examples")  # They hold data, and describe nothing.
_SCHEMA_NAMES = ("properties", "$defs", "definitions")
_MAX_REQUEST = 8_000_000  # Characters of JSON.


class Messages(list[Message]):
    """The messages of a request. `settings` has its other fields, such as "tools"."""

    def __init__(self, messages: Iterable[Message], settings: Mapping[str, Any]) -> None:
        super().__init__(messages)
        self.settings = dict(settings)


class Chat(dict[str, str]):
    """The texts of a chat request, by name. All else in it is the same in every edit.

    A message's text is named by its role, with a number where that comes again: "user (2)". Each
    part of a content is a field, "user, part 1", and so is each description of a tool or of its
    parameters: "tools, search" and "tools, search.query".

    Attributes:
        original: The untouched request or list of messages, in JSON.
    """

    def __init__(self, texts: Iterable[tuple[str, str]], original: str) -> None:
        super().__init__(texts)
        self.original = original

    @classmethod
    def of(cls, given: object) -> "Chat":
        """Make a chat of a request or of its messages, or raise an `InputError`."""
        request = without_credentials(as_json(given))
        _check_request(request)
        if len(original := json.dumps(request)) > _MAX_REQUEST:
            raise InputError(
                f"The request has {len(original):,} characters, and the limit is "
                f"{_MAX_REQUEST:,}. Shorten it."
            )
        return cls(((name, holder[key]) for name, holder, key in _places(request)), original)

    @classmethod
    def of_fields(cls, texts: Mapping[str, str]) -> "Chat":
        """Make the chat that has these fields, and nothing but roles and contents."""
        contents: dict[str, Any] = {}
        for name, text in texts.items():
            if (message := message_of(name)) == name:
                contents[name] = text
            else:
                contents.setdefault(message, []).append({"type": "text", "text": text})
        return cls.of([{"role": role_of(name), "content": own} for name, own in contents.items()])

    def with_texts(self, texts: Iterable[str]) -> "Chat":
        """Return the same request with other texts, in the order of the fields."""
        return Chat(zip(self, texts, strict=True), self.original)

    def request(self) -> Any:
        """Return a new copy in the form in which it was given: a request, or a list of messages."""
        request = json.loads(self.original)
        for name, holder, key in [*_places(request)]:
            holder[key] = self[name]
        return request

    def messages(self) -> Messages:
        """Return the messages, which carry the request's other fields."""
        return _messages_of(self.request())


def role_of(field: str) -> str:
    """Return the role of the message that a chat's field is in, or "tools" for a description."""
    return re.split("[ ,]", field, maxsplit=1)[0]


def message_of(field: str) -> str:
    """Return the name of the message that a chat's field is in, or "tools" for a description."""
    return field.partition(", ")[0]


def named_messages(messages: Iterable[Message]) -> Iterator[tuple[str, Message]]:
    """Yield each message with its name: its role, and a number where that comes again."""
    seen = Counter[str]()
    for message in messages:
        seen[role := message["role"]] += 1
        yield role if seen[role] == 1 else f"{role} ({seen[role]})", message


def settings_of(prompt: object) -> dict[str, Any]:
    """Return the fields that come with some messages, but for those that are null."""
    settings = prompt.settings if isinstance(prompt, Messages) else {}
    return {name: value for name, value in settings.items() if value is not None}


def functions_of(settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the definition of each tool that a request offers, also as the older "functions"."""
    tools = [each.get("function", each) for each in settings.get("tools") or ()]
    return [*tools, *(settings.get("functions") or ())]


def calls_in(message: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return a message's calls in the form of "tool_calls", also its older "function_call"."""
    older = message.get("function_call")
    calls = [*(message.get("tool_calls") or ()), *([{"function": older}] if older else ())]
    return [each if "function" in each else {"function": each} for each in calls]


def tool_of_results(messages: Iterable[Message]) -> Iterator[str | None]:
    """Yield for each message the name of the tool whose result it is, or None."""
    called: dict[str, str] = {}
    for message in messages:
        called |= {str(x["id"]): x["function"]["name"] for x in calls_in(message) if "id" in x}
        own = message.get("tool_name") or message.get("name")
        is_result = message["role"] in RESULT_ROLES
        yield called.get(str(message.get("tool_call_id")), own) if is_result else None


def text_of(message: Mapping[str, Any]) -> str:
    """Return a message's content as one text, with a line break between any parts."""
    return "\n".join(holder[key] for _, holder, key in _message_places("", dict(message)))


def as_json(given: object) -> Any:
    """Return a copy that holds only JSON's types. An SDK's object gives its `model_dump()`."""

    def convert(value: Any) -> Any:
        if hasattr(value, "model_dump"):
            return value.model_dump()
        if isinstance(value, Mapping):
            return dict(value)
        raise TypeError(quote(value))

    try:
        return json.loads(json.dumps(given, default=convert, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"A request or a call can hold only what JSON can ({cause(error)}). Convert that "
            "value, or leave it out."
        ) from None


def without_credentials(logged: Any) -> Any:
    """Return JSON without API keys and headers, but for those in what a model reads."""
    if not isinstance(logged, dict):
        return logged
    return {
        key: value if key in _READ_BY_MODEL else without_credentials(value)
        for key, value in logged.items()
        if not _CREDENTIAL.fullmatch(key)
    }


def check_message(message: Any) -> None:
    """Raise an `InputError` unless this is a message of texts and of calls to functions."""
    role = message.get("role") if isinstance(message, dict) else None
    has_body = role and {*message} & {"content", "tool_calls", "function_call", "refusal"}
    if not (isinstance(role, str) and role.isidentifier() and role != TOOLS and has_body):
        raise InputError(
            f'A chat message has a "role", and a "content" or "tool_calls", unlike '
            f"{quote(message)}."
        )
    content = message.get("content")
    parts = [] if isinstance(content, str | None) else content
    strays = [x for x in parts if not _text_key(x)] if isinstance(parts, list) else [parts]
    strays += [{key: message[key]} for key in ("audio", "images") if message.get(key)]
    if strays:
        raise InputError(
            'The "content" of a chat message is a text, or a list of parts like {"type": "text", '
            f'"text": "Hello"}}, unlike {quote(strays[0])}. Images, sounds and files cannot be '
            "explained. Give a tool's result as the text that the model got."
        )
    is_sound = _are_dicts(message.get("tool_calls") or [])
    if not (is_sound and all(_is_named(each["function"]) for each in calls_in(message))):
        raise InputError(
            'A call is like {"function": {"name": "search", "arguments": "{}"}}, unlike those in '
            f"{quote(message, 200)}."
        )


def _check_request(request: Any) -> None:
    listed = request.get("messages") if isinstance(request, dict) else request
    if not (isinstance(listed, list) and listed):
        raise InputError(f'A chat request has a list of "messages", unlike {quote(request)}.')
    for message in listed:
        check_message(message)
    settings = _messages_of(request).settings
    if settings.get("system"):
        raise InputError(
            'This request has a "system" beside its messages, which OpenAI\'s form has not. Make '
            'it the first message, with the role "system".'
        )
    for tools in (settings.get("tools") or [], settings.get("functions") or []):
        for tool in tools if isinstance(tools, list) else [None]:
            own = tool if isinstance(tool, dict) else {}
            if own.get("type", "function") != "function" or not _is_named(own.get("function", own)):
                raise InputError(
                    '"tools" is a list of functions like {"type": "function", "function": {"name": '
                    f'"search"}}}}, unlike {quote(tool or tools)}. Leave out any tool that the '
                    "server would run itself."
                )


def _are_dicts(items: object) -> bool:
    return isinstance(items, list) and all(isinstance(each, dict) for each in items)


def _is_named(function: object) -> bool:
    name = function.get("name") if isinstance(function, dict) else None
    return isinstance(name, str) and bool(name.strip())


def _messages_of(request: Any) -> Messages:
    if isinstance(request, list):
        return Messages(request, {})
    return Messages(request["messages"], {k: x for k, x in request.items() if k != "messages"})


def _text_key(part: object) -> str | None:
    """Return the key of a part's text, which is named as its type is. None if it has no text."""
    if isinstance(part, dict) and part.get("type") in ("text", "refusal"):
        return str(part["type"]) if isinstance(part.get(part["type"]), str) else None
    return None


def _places(request: Any) -> Iterator[_Place]:
    """Yield the place of each text, in the order in which a model usually reads them."""
    messages, seen = _messages_of(request), Counter[str]()
    for function in functions_of(messages.settings):
        for name, holder, key in _descriptions(f"{TOOLS}, {function['name']}", function):
            seen[name] += 1
            yield name if seen[name] == 1 else f"{name} ({seen[name]})", holder, key
    for name, message in named_messages(messages):
        yield from _message_places(name, message)


def _message_places(name: str, message: Message) -> Iterator[_Place]:
    content = message.get("content")
    if isinstance(content, list):
        for number, part in enumerate(content, 1):
            yield f"{name}, part {number}", part, part["type"]
    elif content is None and isinstance(message.get("refusal"), str):
        yield name, message, "refusal"
    elif content or (content == "" and not calls_in(message)):
        yield name, message, "content"


def _descriptions(name: str, schema: object) -> Iterator[_Place]:
    """Yield the descriptions in a function's definition, or in a part of its JSON schema."""
    if isinstance(schema, list):
        for each in schema:
            yield from _descriptions(name, each)
    elif isinstance(schema, dict):
        if isinstance(schema.get("description"), str) and schema["description"]:
            yield name, schema, "description"
        for key, value in schema.items():
            if key in _SCHEMA_NAMES and isinstance(value, dict):
                for own, inner in value.items():
                    yield from _descriptions(f"{name}.{own}", inner)
            elif key not in _SCHEMA_VALUES:
                yield from _descriptions(name, value)
