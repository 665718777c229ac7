"""A language model that is prompted to name a label."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp, softmax

from whyso.core.document import Document
from whyso.core.errors import SettingError, quote, quote_all
from whyso.core.model import Binding, ModelOutput
from whyso.core.targets import Target
from whyso.core.types import Floats, Input, Label
from whyso.models.language.base import (
    MAX_OUTPUT_TOKENS,
    MAX_REPLY_TOKENS,
    Continuation,
    LanguageModel,
    Prompt,
)
from whyso.models.language.label_scores import LabelScorer
from whyso.models.language.prompts import PromptTemplate
from whyso.models.language.replies import (
    DECORATION,
    RAISE_LIMIT,
    ConflictingLabels,
    LabelMention,
    UnusableReply,
    extract_answer,
    is_refusal,
    naming_input,
    opens_reasoning,
    parse_label,
    reasoning_end,
)
from whyso.models.options import ModelOptions

_REASON_TOKENS = 200
_LEAD_IN_TOKENS = 14
# Probabilities: of all labels together, or of the first token that the model would write.
_NEGLIGIBLE, _LIKELY, _MAJORITY, _SURE = 0.001, 0.1, 0.5, 0.9


class PromptedModel:
    """The base class of prompted classifiers, local or hosted. A subclass adds `score`."""

    def __init__(self, language: LanguageModel, options: ModelOptions) -> None:
        labels = options.labels or ()
        if len(labels) < 2 or options.task not in (None, "single-label"):
            raise SettingError("A prompted model chooses one label. Give two or more, and no task.")
        options.refuse("is prompted", "hypothesis_template windows")
        self._language, self._options = language, options
        self._template = PromptTemplate(options.template)
        self.source, self.tokenizer = language.source, language.tokenizer
        self.coverage, self.token_spans = language.coverage, language.token_spans
        self.info = replace(
            options.apply_to(language.info), task="single-label", output="probability"
        )
        self._labels = [str(label).strip() for label in labels]
        if len({name.casefold() for name in self._labels} - {""}) < len(labels):
            raise SettingError(
                f"A reply cannot tell {quote_all(labels)} apart. Give labels that are not blank, "
                "and that differ by more than their case."
            )

    def reason(self, item: Input, label: Label, ask: object) -> str:
        """Ask the model why it gave this label. `ask` is a template for that question, or None."""
        prompt = self._template.fill_why(item, label, ask)
        continues = self._language.continues(prompt)
        is_chat = (self.info.runtime.remote or not isinstance(prompt, str)) and not continues
        max_tokens = self._options.max_tokens or (MAX_REPLY_TOKENS if is_chat else _REASON_TOKENS)
        with naming_input([item]):
            (reply,) = self._language.generate([prompt], max_tokens)
            answer = extract_answer(reply.text).strip()
            if not reply.is_cut:
                return answer
            if continues and "\n" in answer:  # It goes on without end.
                return answer.partition("\n")[0]
            raise UnusableReply(f"The model had not finished giving its reasons. {RAISE_LIMIT}")

    def _token_limit(self, default: int) -> int:
        """Return the most tokens of a reply that holds a label. `max_tokens` can only raise it."""
        return max(self._options.max_tokens or 0, default)


class PromptedClassifier(PromptedModel):
    """A local classifier: each label's probability where the model answers, among the labels.

    Args:
        language: The model to prompt.
        options: They hold the template and the labels.
        scorer: That of another classifier with the same model and options.
        min_mass: With less probability than this on the labels right after a prompt, the reply is
            generated, to find where it gives its label.
    """

    def __init__(
        self,
        language: LanguageModel,
        options: ModelOptions,
        scorer: LabelScorer | None = None,
        min_mass: float = _MAJORITY,
    ) -> None:
        super().__init__(language, options)
        self._scorer = scorer or LabelScorer(language, self._template.fill_blank(), self._labels)
        self._min_mass = min_mass

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        """Check that the scores stand for the reply to this input, and return its classifier."""
        prompt = self._prompt(document.input)
        (immediate,) = self._scorer.after_prompts([prompt])
        with naming_input([document.input]):
            logprobs = self._at_answer(prompt, immediate)
            self._check_reply(prompt, immediate, logprobs)
        min_mass = _MAJORITY
        if logprobs is immediate and self._language.continues(prompt):
            # Such a model spreads its probability widely, so only a sharp fall is a sign.
            min_mass = _mass(immediate) / 10
        bound = PromptedClassifier(self._language, self._options, self._scorer, min_mass)
        return Binding.to_labels(bound, target, versus, [])

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Return the probabilities of the labels, which add up to 1 for each input."""
        prompts = [*map(self._prompt, inputs)]
        table = self._scorer.after_prompts(prompts)
        for row, item, prompt in zip(table, inputs, prompts, strict=True):
            with naming_input([item]):
                row[:] = self._at_answer(prompt, row)
        return ModelOutput(softmax(table, axis=1))

    def _prompt(self, item: Input) -> Prompt:
        return self._scorer.strip_prompt(self._template.fill(item))

    def _at_answer(self, prompt: Prompt, immediate: Floats) -> Floats:
        """Return the labels' log-probabilities in the place where the model answers.

        They are `immediate`, those right after the prompt, unless it begins with something else.
        """
        mass = _mass(immediate)
        if mass >= self._min_mass:
            return immediate
        # A plain text may be a sentence to complete, whose next word is open.
        first, probability = self._first_token(prompt) if isinstance(prompt, str) else ("", 1.0)
        if probability < _MAJORITY and first and not first.lstrip().startswith(("<", "[")):
            return immediate
        # Most replies give their label at once, and generating is what takes the time.
        (reply,) = self._language.generate([prompt], _LEAD_IN_TOKENS)
        with suppress(UnusableReply):
            mention = parse_label(reply.text, self._labels, runs_on=reply.is_cut)
            return self._scorer.within_reply(prompt, reply, mention)
        if reply.is_cut:
            reply = self._whole_reply(prompt)
        try:
            return self._scorer.within_reply(prompt, reply, self._label_in(prompt, reply))
        except UnusableReply:
            declines = opens_reasoning(reply.text) or is_refusal(reply.text)
            if declines or probability >= _SURE or mass < _NEGLIGIBLE:
                raise
        return immediate

    def _check_reply(self, prompt: Prompt, immediate: Floats, logprobs: Floats) -> None:
        """Raise `UnusableReply` where the whole reply gives no label, or not the likeliest."""
        reply = self._whole_reply(prompt)
        try:
            mention = self._label_in(prompt, reply)
        except UnusableReply as error:
            # Only a text that is being continued need not come to a label that stands alone.
            continued = isinstance(prompt, str) and (
                reply.is_cut or self._language.continues(prompt)
            )
            if isinstance(error, ConflictingLabels) or not continued:
                raise
            if _mass(immediate) < _NEGLIGIBLE and self._first_token(prompt)[1] >= _LIKELY:
                raise
            return
        lead_in = reply.text[: mention.start].strip(DECORATION)
        if lead_in and mention.column != logprobs.argmax():
            raise UnusableReply(
                f"The reply {quote(reply.text, 200)} gives {quote(self._labels[mention.column])}, "
                "but not at its start. Make the template ask for just the label."
            )

    def _first_token(self, prompt: Prompt) -> tuple[str, float]:
        """Return the likeliest token and its probability. A control token is "", and sure."""
        (first,) = self._language.generate([prompt], 1)
        if not first.ids:
            return "", 1.0
        return first.text, float(np.exp(self._language.scorer(prompt, [first])([prompt])[0].sum()))

    def _whole_reply(self, prompt: Prompt) -> Continuation:
        """Generate the reply, with the higher limit of tokens only for a chat or for reasoning."""
        (reply,) = self._language.generate([prompt], self._token_limit(MAX_OUTPUT_TOKENS))
        has_reasoning = opens_reasoning(reply.text) or reasoning_end(reply.text)
        if reply.is_cut and (has_reasoning or not isinstance(prompt, str)):
            (reply,) = self._language.generate([prompt], self._token_limit(MAX_REPLY_TOKENS))
        return reply

    def _label_in(self, prompt: Prompt, reply: Continuation) -> LabelMention:
        mention = parse_label(reply.text, self._labels, runs_on=reply.is_cut)
        if reply.is_cut and not isinstance(prompt, str):
            raise UnusableReply(f"The model had not finished its reply. {RAISE_LIMIT}")
        return mention


def _mass(logprobs: Floats) -> float:
    """Return the probability of all labels together."""
    return float(np.exp(logsumexp(logprobs)))
