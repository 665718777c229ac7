"""The targets that are not labels: a generated output, and a span of the input."""

from dataclasses import dataclass
from typing import TypeAlias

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


Target: TypeAlias = Label | Output | Span
