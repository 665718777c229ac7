"""A language model fixed to one answer, which scores each word of it after other prompts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from whyso.core.errors import InputError, ModelError, quote
from whyso.core.model import Binding, Model, ModelInfo, ModelOutput
from whyso.core.records import OutputText, ResultWarning
from whyso.core.types import Floats, Input, Span
from whyso.models.function import FunctionModel
from whyso.models.language.base import Continuation, LanguageModel, Prompt
from whyso.models.language.function import FunctionLanguageModel
from whyso.models.language.generator import TextGenerator, output_words
from whyso.models.language.recurrence import recurring_words
from whyso.models.language.replies import extract_answer, naming_input, reasoning_end
from whyso.models.options import ModelOptions
from whyso.units import breaks

_WRITTEN_ANEW = ResultWarning(
    "compared-outputs",
    "The model cannot score a given text, so it answered anew for each edit. A weight tells "
    "whether a claim's words came back, not how likely they were. Other wording counts as another "
    "claim.",
)


@runtime_checkable
class SupportsAnswers(Protocol):
    """A model that writes answers."""

    def for_answers(self) -> TextGenerator:
        """Return the generator for one run, with room for an answer of several sentences."""


class _AnswerModel:
    """Has a column of scores for each word of an answer."""

    def __init__(
        self, source: object, info: ModelInfo, score_words: Callable[[Sequence[Input]], Floats]
    ) -> None:
        self.info, self.source = info, source
        self._score_words = score_words

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        with naming_input(inputs):
            return ModelOutput(self._score_words(inputs))


def writer_of(model: Model) -> TextGenerator:
    """Return a model's generator for one run, or raise a `ModelError` if it writes no text."""
    if isinstance(model, SupportsAnswers):
        return model.for_answers()
    if isinstance(model, FunctionModel) and not model.info.labels:
        return TextGenerator(FunctionLanguageModel(model), ModelOptions())
    raise ModelError(
        f"The model {quote(model.info.name)} gives scores, and writes no answer. Give a language "
        "model without labels, or a function from a list of prompts to their replies."
    )


def answer_of(language: LanguageModel, prompt: Prompt, reply: Continuation) -> Continuation:
    """Return the answer in a reply, or raise an `InputError` if there is none."""
    answer = _answer_in(language, prompt, reply.text)
    if not answer.strip():
        raise InputError(
            f"The model wrote nothing but {quote(reply.text)}. Change the template, or give the "
            "answer."
        )
    is_whole = len(answer) < len(reply.text[reasoning_end(reply.text) :].strip())
    return Continuation(extract_answer(answer).strip(), (), (), () if is_whole else reply.warnings)


def bind_answer(
    writer: TextGenerator,
    make_prompt: Callable[[Input], Prompt],
    item: Input,
    answer: str,
    claims: Sequence[Span],
) -> Binding:
    """Fix an answer to an input.

    Each word gets its log-probability. From a model that cannot score a text, it gets 1 if it
    comes back in a new answer, together with the rest of its claim, and else 0.
    """
    language, prompt = writer.language, make_prompt(item)
    # A text that is continued needs a space before the answer, which a token begins with.
    lead = " " * (language.continues(prompt) and not str(prompt)[-1:].isspace())
    with naming_input([item]):
        output = language.tokenize_output(prompt, lead + answer.strip())
    if output is None:
        spans, info = breaks.words(answer), replace(writer.info, output="score")

        def score_words(inputs: Sequence[Input]) -> Floats:
            prompts = [*map(make_prompt, inputs)]
            replies = language.generate(prompts, writer.max_tokens, allows_refusal=True)
            anew = (_answer_in(language, prompt, reply.text) for reply in replies)
            return np.array([recurring_words(answer, spans, claims, each) for each in anew], float)

    else:
        found, first_tokens = output_words(output.text, output.ends)
        shift = len(answer) - len(answer.lstrip()) - len(lead)
        spans = [(start + shift, end + shift) for start, end in found]
        scorer, info = language.scorer(prompt, [output], one_run=True), writer.info

        def score_words(inputs: Sequence[Input]) -> Floats:
            (by_token,) = scorer([*map(make_prompt, inputs)])
            return np.add.reduceat(by_token, first_tokens, axis=1)

    model = _AnswerModel(writer.source, replace(info, labels=(*range(len(spans)),)), score_words)
    notices = [] if output else [_WRITTEN_ANEW]
    return Binding(model, None, notices=notices, output=OutputText(answer, (*spans,), False))


def _answer_in(language: LanguageModel, prompt: Prompt, reply: str) -> str:
    """Return a reply without its reasoning. A model that continues a text answers in one line."""
    answer = reply[reasoning_end(reply) :].strip()
    return answer.partition("\n")[0] if language.continues(prompt) else answer
