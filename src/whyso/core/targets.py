"""The targets that are not labels: a generated output, a tool call, and a span of the input."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from whyso.core.errors import SettingError, quote
from whyso.core.settings import check_count
from whyso.core.types import Label


@dataclass(frozen=True)
class Output:
    """An output of a language model, as the `target` or `versus` of `explain`.

    Args:
        text: What the model wrote, or might have written, after the prompt.

    Raises:
        SettingError: If the text is empty.

    Examples:
        >>> target = whyso.Output(" Paris")
        >>> why = whyso.explain("distilbert/distilgpt2", "France's capital is", target=target)
        >>> why.output.text
        ' Paris'
    """

    text: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not self.text.strip():
            raise SettingError(
                f"An output is a text with words in it, not {quote(self.text)}. To explain what "
                "the model writes itself, leave `target` out."
            )


@dataclass(frozen=True, init=False)
class ToolCall:
    """A language model's call of a tool, as the `target` or `versus` of `explain`. It is never run.

    Args:
        name: The name of the function.
        arguments: Its arguments, as a mapping or in JSON. Without any, only the name is explained.

    Raises:
        SettingError: If the name is empty, or the arguments are no JSON object.

    Examples:
        >>> print(whyso.ToolCall("get_weather", '{"city": "Oslo", "days": 2}'))
        get_weather(city="Oslo", days=2)
    """

    name: str
    arguments: dict[str, Any] = field(hash=False)

    def __init__(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> None:
        if not isinstance(name, str) or not name.strip():
            raise SettingError(f"A tool call begins with the function's name, not {quote(name)}.")
        try:
            given = dict(arguments) if isinstance(arguments, Mapping) else arguments
            parsed = json.loads(given.strip() or "{}") if isinstance(given, str) else given
            own = json.loads(json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode())
        except (TypeError, ValueError, RecursionError):
            own = arguments = arguments if isinstance(arguments, str) else quote(arguments)
        if not isinstance(own, dict | None):
            raise SettingError(
                'The arguments of a tool call are a JSON object, such as {"city": "Oslo"}, not '
                f"{quote(arguments)}."
            )
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "arguments", own or {})

    def __str__(self) -> str:
        return f"{self.name}({', '.join(written_arguments(self))})"


def written_arguments(call: ToolCall) -> list[str]:
    """Return each argument of a call as a reader sees it: `city="Oslo"`."""
    return [f"{key}={json.dumps(x, ensure_ascii=False)}" for key, x in call.arguments.items()]


@dataclass(frozen=True)
class Span:
    """A part of the input, as the `target` of `explain`: a tagged entity, or an answer.

    Args:
        start: The offset of its first character.
        end: The offset after its last character.
        label: The tag to explain. By default, the one that the model gives it.

    Raises:
        SettingError: If the span is empty, or an offset is not a count.

    Examples:
        >>> span = whyso.Span(8, 13, "LOC")
        >>> "We left Paris"[span.start : span.end]
        'Paris'
    """

    start: int
    end: int
    label: Label | None = None

    def __post_init__(self) -> None:
        start = check_count("A span's start", self.start, least=0)
        object.__setattr__(self, "start", start)
        object.__setattr__(self, "end", check_count("A span's end", self.end, least=start + 1))


Target: TypeAlias = Label | Output | Span | ToolCall | tuple[ToolCall, ...]
