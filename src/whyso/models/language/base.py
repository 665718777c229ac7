"""What whyso asks of a language model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from whyso.core.model import ModelInfo
from whyso.core.records import ResultWarning
from whyso.core.types import Floats, Span

MOST_TOKENS = 40  # Of an output, where the user sets no limit.
MOST_REPLY_TOKENS = 1_024  # Of a reply that must be read to its end, reasoning included.

Messages: TypeAlias = list[dict[str, str]]
Prompt: TypeAlias = str | Messages
# For each continuation, the log-probability of each token after each prompt: (prompts, tokens).
Scorer: TypeAlias = Callable[[Sequence[Prompt]], list[Floats]]


@dataclass(frozen=True)
class Continuation:
    """A text after a prompt. `ends` tells where each of its tokens ends."""

    text: str
    ends: tuple[int, ...]
    ids: tuple[int, ...] = ()
    warnings: tuple[ResultWarning, ...] = ()

    @property
    def is_cut(self) -> bool:
        """Whether the model had not finished it at the token limit."""
        return any(each.code == "output-cut" for each in self.warnings)


class Language(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    @property
    def source(self) -> object: ...

    def continues(self, prompt: Prompt) -> bool:
        """Whether an output is joined right on to this prompt, as it is not in a chat."""

    def token_spans(self, text: str) -> list[Span] | None:
        """None where it cannot tell."""

    def write(self, prompts: Sequence[Prompt], most: int) -> list[Continuation]:
        """The likeliest token each time, at most so many."""

    def forced(self, prompt: Prompt, text: str) -> Continuation | None:
        """A given text in tokens. None where the model cannot score one."""

    def scorer(self, usual: Prompt, continuations: Sequence[Continuation]) -> Scorer:
        """For prompts that begin as `usual` does, more or less far."""


def cut_short(most: int) -> ResultWarning:
    return ResultWarning(
        "output-cut",
        f"The model had not finished after {most} tokens, so only its beginning is explained. "
        "For more, raise max_tokens (--max-tokens).",
    )
