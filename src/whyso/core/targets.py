"""What to explain, where that is not a label."""

from dataclasses import dataclass
from typing import TypeAlias

from whyso.core.errors import SettingError, quote
from whyso.core.settings import check_count
from whyso.core.types import Label


@dataclass(frozen=True)
class Output:
    """A text that a language model wrote, or might have, exactly as it follows the prompt."""

    text: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not self.text.strip():
            raise SettingError(
                f"An output is a text with words in it, not {quote(self.text)}. To explain what "
                "the model writes itself, leave `target` out."
            )


@dataclass(frozen=True)
class Span:
    """A part of the input, `text[start:end]`: an entity that is tagged, or an answer.

    `label` is the tag to explain. By default, the one that the model gives it.
    """

    start: int
    end: int
    label: Label | None = None

    def __post_init__(self) -> None:
        start = check_count("A span's start", self.start, least=0)
        object.__setattr__(self, "start", start)
        object.__setattr__(self, "end", check_count("A span's end", self.end, least=start + 1))


Target: TypeAlias = Label | Output | Span
