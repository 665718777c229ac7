"""The protocol of a language model, local or hosted, and the template of its prompts."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

from whyso.core.chat import Chat, Message, Messages
from whyso.core.document import Document
from whyso.core.errors import InputError, SettingError, quote, quote_all
from whyso.core.memory import BatchLimit
from whyso.core.model import Coverage, ModelInfo
from whyso.core.records import ResultWarning, Rivals
from whyso.core.types import Floats, Input, Span
from whyso.models.language.calls import Calls, Part

MAX_OUTPUT_TOKENS = 40  # Of an output, where the user sets no limit.
MAX_ANSWER_TOKENS = 128  # Of an answer whose claims are cited.
MAX_REPLY_TOKENS = 1_024  # Of a reply that must be read to its end, reasoning included.

Prompt: TypeAlias = str | list[Message]  # A text, or chat messages. `Messages` carry their tools.
# For each continuation, the log-probability of each token after each prompt: (prompts, tokens).
Scorer: TypeAlias = Callable[[Sequence[Prompt]], list[Floats]]
_WHY_QUESTION = "Explain why, in one sentence."
_PLACEHOLDER = re.compile(r"\{(\w*)\}")


@dataclass(frozen=True)
class Continuation:
    """A text that follows a prompt."""

    text: str
    ends: tuple[int, ...]  # Where in it each token ends. Empty where that is not known.
    ids: tuple[int, ...] = ()  # Those of its tokens, for a local model.
    warnings: tuple[ResultWarning, ...] = ()
    calls: Calls = ()  # Those that a server sets apart from the text.

    @property
    def is_cut(self) -> bool:
        """Whether the model had not finished it at the token limit."""
        return any(each.code == "output-cut" for each in self.warnings)


class LanguageModel(Protocol):
    """A model that generates text, and may be able to score a given one."""

    info: ModelInfo  # Before the user's options.
    source: Any  # The object on which calls must not overlap.
    takes_chat: bool  # Whether a prompt may be chat messages.

    def coverage(self, document: Document) -> Coverage:
        """Return how much of an input the model reads."""

    def continues(self, prompt: Prompt) -> bool:
        """Tell whether an output is joined right on to this prompt, as it is not in a chat."""

    def token_spans(self, text: str) -> list[Span] | None:
        """Return where its tokens lie in a text, or None where it cannot tell."""

    def generate(
        self, prompts: Sequence[Prompt], max_tokens: int, *, allows_refusal: bool = False
    ) -> list[Continuation]:
        """Generate a text after each prompt, with the likeliest token at each step.

        A server's refusal or empty reply is an error, unless `allows_refusal` asks for its text.
        """

    def tokenize_output(self, prompt: Prompt, text: str) -> Continuation | None:
        """Split a given output into tokens. None where the model cannot score a given text."""

    def scorer(
        self, usual: Prompt, continuations: Sequence[Continuation], *, one_run: bool = False
    ) -> Scorer:
        """Return the function that scores these outputs, after prompts that resemble `usual`.

        With `one_run`, no other run will use it, so it may keep what it has computed for edits.
        """


@runtime_checkable
class SupportsRivals(Protocol):
    """A language model that can score any other token in the place of each of an output's.

    A server cannot: it lists only a few of the likeliest, and an edit changes which those are.
    """

    def rival_scorer(self, usual: Prompt, output: Continuation) -> tuple[Scorer, Rivals]:
        """Choose each token's rivals after `usual`. Return the scorer for one run, and their texts.

        The scorer gives the output's log-probabilities, and then the mean of its rivals'.
        """


@dataclass(frozen=True)
class ForcedCalls:
    """Tool calls as a model writes them, from the first token of the first name on.

    Attributes:
        lead_in: Returns all that the model reads before that token, for some messages.
        output: The calls' tokens.
        tokens: The positions in `output` of each part's tokens. The others are punctuation or keys.
    """

    lead_in: Callable[[Messages], Prompt]
    output: Continuation
    tokens: dict[Part, list[int]]


@runtime_checkable
class SupportsForcedCalls(Protocol):
    """A language model that can score a given tool call. A server cannot."""

    def force_calls(self, prompt: Messages, calls: Calls) -> ForcedCalls:
        """Write calls out as the answer to some messages, and tokenize them."""


@runtime_checkable
class SupportsToolCheck(Protocol):
    """A language model whose chat template is hidden, and can only be tried."""

    def check_tools(self, prompt: Prompt) -> list[ResultWarning]:
        """Return a warning where the model seems not to be given the tools, calls or results."""


@runtime_checkable
class SupportsBatchLimit(Protocol):
    """A `Scorer` that forms its own batches, and that several runs may share."""

    def within(self, limit: BatchLimit) -> Scorer:
        """Return the scorer whose batches keep to one run's limit."""


def output_cut_warning(max_tokens: int) -> ResultWarning:
    """Return the warning for an output that was cut at the limit of tokens."""
    return ResultWarning(
        "output-cut",
        f"The model had not finished after {max_tokens} tokens, so only its beginning is "
        "explained. For more, raise max_tokens (--max-tokens).",
    )


class PromptTemplate:
    """The user's template: a text, chat messages, or None for the input as it is.

    Only a field's name in braces is filled in, so other braces need no escape.
    """

    def __init__(self, template: Any) -> None:
        self._template: str | Chat | None = None
        texts = []
        if isinstance(template, str):
            self._template, texts = template, [template]
        elif isinstance(template, list):
            self._template = Chat.of(template)
            texts = [*self._template.values()]
        self._placeholders = {
            name or "text" for text in texts for name in _PLACEHOLDER.findall(text)
        }
        if template is not None and not self._placeholders:
            raise SettingError(
                "A template must be a text, or chat messages, with a place such as {text} for each "
                f"field of the input, not {quote(template)}."
            )

    @property
    def placeholders(self) -> list[str]:
        """The names that it has places for."""
        return sorted(self._placeholders)

    def fill(self, item: Input) -> Prompt:
        """Return the prompt for an input. Its fields must be those of the template."""
        if self._template is None:
            if isinstance(item, Chat):
                return item.messages()
            return "\n\n".join(filter(None, _fields(item).values()))
        fields = _fields(item)
        if unplaced := [name for name in fields if name not in self._placeholders]:
            raise InputError(
                f"The template has no place for {quote_all(unplaced)}. It has "
                f"{quote_all(sorted(self._placeholders))}."
            )
        if lacking := sorted(self._placeholders - {*fields}):
            raise InputError(
                f"The input lacks {quote_all(lacking)}, for which the template has a place."
            )
        return self._substitute(fields)

    def fill_why(self, item: Input, label: object, ask: Any) -> Prompt:
        """Return the prompt that asks for the reasons of a label: `ask`, or a follow-up."""
        if ask is not None:
            question = PromptTemplate(ask)
            fields = _fields(item)
            if "label" in question._placeholders:
                fields["label"] = str(label)
            return question.fill(fields)
        if isinstance(prompt := self.fill(item), str):
            return f"{prompt} {label}\n{_WHY_QUESTION}"
        return [
            *prompt,
            {"role": "assistant", "content": str(label)},
            {"role": "user", "content": _WHY_QUESTION},
        ]

    def fill_blank(self) -> Prompt:
        """Return the prompt with every field empty: what all prompts have in common."""
        return self._substitute(dict.fromkeys(self._placeholders, ""))

    def _substitute(self, fields: Mapping[str, str]) -> Prompt:
        def fill_text(text: str) -> str:
            return _PLACEHOLDER.sub(lambda match: fields.get(match[1] or "text", match[0]), text)

        if isinstance(self._template, Chat):
            return self._template.with_texts(map(fill_text, self._template.values())).messages()
        return fill_text(self._template or "")


def _fields(item: Input) -> dict[str, str]:
    if isinstance(item, Mapping):
        return {name: "" if value is None else str(value) for name, value in item.items()}
    if isinstance(item, tuple):
        return {("text", "text_pair")[at] if at < 2 else str(at): x for at, x in enumerate(item)}
    return {"text": str(item)}
