"""The protocol of a language model, local or hosted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from whyso.core.document import Document
from whyso.core.model import Coverage, ModelInfo
from whyso.core.records import ResultWarning
from whyso.core.types import Floats, Span

MAX_OUTPUT_TOKENS = 40  # Of an output, where the user sets no limit.
MAX_REPLY_TOKENS = 1_024  # Of a reply that must be read to its end, reasoning included.

Messages: TypeAlias = list[dict[str, str]]
Prompt: TypeAlias = str | Messages
# For each continuation, the log-probability of each token after each prompt: (prompts, tokens).
Scorer: TypeAlias = Callable[[Sequence[Prompt]], list[Floats]]


@dataclass(frozen=True)
class Continuation:
    """A text that follows a prompt.

    Attributes:
        text: The text.
        ends: Where in it each token ends. Empty where that is not known.
        ids: The ids of those tokens, for a local model.
        warnings: Such as that it was cut at the limit of tokens.
    """

    text: str
    ends: tuple[int, ...]
    ids: tuple[int, ...] = ()
    warnings: tuple[ResultWarning, ...] = ()

    @property
    def is_cut(self) -> bool:
        """Whether the model had not finished it at the token limit."""
        return any(each.code == "output-cut" for each in self.warnings)


class LanguageModel(Protocol):
    """A model that generates text, and may be able to score a given one."""

    @property
    def info(self) -> ModelInfo:
        """What the model declares about itself, before the user's options."""

    @property
    def source(self) -> object:
        """The object on which calls must not overlap."""

    @property
    def tokenizer(self) -> object:
        """Its tokenizer, or None for a hosted model."""

    def coverage(self, document: Document) -> Coverage:
        """Return how much of an input the model reads."""

    def continues(self, prompt: Prompt) -> bool:
        """Tell whether an output is joined right on to this prompt, as it is not in a chat."""

    def token_spans(self, text: str) -> list[Span] | None:
        """Return where its tokens lie in a text, or None where it cannot tell."""

    def generate(self, prompts: Sequence[Prompt], max_tokens: int) -> list[Continuation]:
        """Generate a text after each prompt, with the likeliest token at each step."""

    def tokenize_output(self, prompt: Prompt, text: str) -> Continuation | None:
        """Split a given output into tokens. None where the model cannot score a given text."""

    def scorer(self, usual: Prompt, continuations: Sequence[Continuation]) -> Scorer:
        """Return the function that scores these outputs, after prompts that resemble `usual`."""


def output_cut_warning(max_tokens: int) -> ResultWarning:
    """Return the warning for an output that was cut at the limit of tokens."""
    return ResultWarning(
        "output-cut",
        f"The model had not finished after {max_tokens} tokens, so only its beginning is "
        "explained. For more, raise max_tokens (--max-tokens).",
    )
