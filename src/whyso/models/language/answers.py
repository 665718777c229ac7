"""A language model that is fixed to one answer, and scores each of its words after other prompts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whyso.core.errors import InputError, quote
from whyso.core.model import Binding, ModelInfo, ModelOutput
from whyso.core.records import OutputText, ResultWarning
from whyso.core.types import Floats, Input, Span
from whyso.models.language.base import Continuation, LanguageModel, Prompt, PromptTemplate
from whyso.models.language.generator import output_words
from whyso.models.language.recurrence import recurring_words
from whyso.models.language.replies import extract_answer, naming_input, reasoning_end
from whyso.units import breaks

MAX_ANSWER_TOKENS = 128  # Of a local model, where the user sets no limit.
_WRITTEN_ANEW = ResultWarning(
    "compared-outputs",
    "The model cannot score a given text, so it answered anew for each edit. A weight tells whether "
    "a claim's words came back, not how likely they were. Other wording counts as another claim.",
)


class Writer(NamedTuple):
    """A language model with the user's template, and the most tokens of an answer."""

    language: LanguageModel
    info: ModelInfo
    template: PromptTemplate
    max_tokens: int


class _AnswerModel:
    """Has a column of scores for each word of an answer."""

    def __init__(
        self, writer: Writer, info: ModelInfo, score_words: Callable[[Sequence[Input]], Floats]
    ) -> None:
        self.info, self.source = info, writer.language.source
        self._score_words = score_words

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        with naming_input(inputs):
            return ModelOutput(self._score_words(inputs))


def bind_answer(
    writer: Writer,
    make_prompt: Callable[[Input], Prompt],
    item: Input,
    answer: str | None,
    claims_of: Callable[[str], Sequence[Span]],
) -> Binding:
    """Fix an answer: the given one, or else the model's own for an input.

    Each word gets its log-probability. From a model that cannot score a text, it gets 1 if it
    comes back in a new answer, and else 0. `claims_of` tells which words must come back together.
    """
    language, prompt = writer.language, make_prompt(item)
    with naming_input([item]):
        written = _write(writer, prompt) if answer is None else Continuation(answer, ())
        text = written.text.strip() if answer is None else answer
        start, stripped = len(text) - len(text.lstrip()), text.strip()
        # A text that is continued needs a space before the answer, which a token begins with.
        lead = " " * (language.continues(prompt) and not str(prompt)[-1:].isspace())
        output = language.tokenize_output(prompt, lead + stripped)
    notices = [*written.warnings]
    if output is None:
        spans, info = breaks.words(text), replace(writer.info, output="score")
        claims = claims_of(text)
        notices.append(_WRITTEN_ANEW)

        def score_words(inputs: Sequence[Input]) -> Floats:
            prompts = [*map(make_prompt, inputs)]
            replies = language.generate(prompts, writer.max_tokens, allows_refusal=True)
            answers = (_answer_in(language, prompt, reply.text) for reply in replies)
            return np.array([recurring_words(text, spans, claims, each) for each in answers], float)

    else:
        found, first_tokens = output_words(lead + stripped, output.ends)
        spans = [(a + start - len(lead), b + start - len(lead)) for a, b in found]
        scorer, info = language.scorer(prompt, [output], one_run=True), writer.info

        def score_words(inputs: Sequence[Input]) -> Floats:
            (by_token,) = scorer([*map(make_prompt, inputs)])
            return np.add.reduceat(by_token, first_tokens, axis=1)

    model = _AnswerModel(writer, replace(info, labels=(*range(len(spans)),)), score_words)
    return Binding(model, None, notices=notices, output=OutputText(text, (*spans,), answer is None))


def _write(writer: Writer, prompt: Prompt) -> Continuation:
    (written,) = writer.language.generate([prompt], writer.max_tokens)
    answer = _answer_in(writer.language, prompt, written.text)
    if not answer.strip():
        raise InputError(
            f"The model wrote nothing but {quote(written.text)}. Change the template, or give the "
            "answer."
        )
    is_whole = len(answer) < len(written.text[reasoning_end(written.text) :].strip())
    return Continuation(extract_answer(answer), (), warnings=() if is_whole else written.warnings)


def _answer_in(language: LanguageModel, prompt: Prompt, reply: str) -> str:
    """Return a reply without its reasoning. A model that continues a text answers in one line."""
    answer = reply[reasoning_end(reply) :].strip()
    return answer.partition("\n")[0] if language.continues(prompt) else answer


def writer_of(model):  # TMP
    if hasattr(model, "new_session"):
        model = model.new_session()
    return Writer(model._language, model.info, model._template, model._max_tokens)
