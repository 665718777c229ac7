"""A language model that is prompted to name a label."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from whyso.core.document import Document
from whyso.core.errors import SettingError, quote, quote_all
from whyso.core.memory import BatchLimit, KeepsBatchLimit
from whyso.core.model import Binding, ModelOutput
from whyso.core.targets import Target
from whyso.core.types import Floats, Input, Label
from whyso.models.language.base import (
    MAX_OUTPUT_TOKENS,
    MAX_REPLY_TOKENS,
    Continuation,
    LanguageModel,
    Prompt,
    PromptTemplate,
    Scorer,
    SupportsBatchLimit,
)
from whyso.models.language.replies import (
    DECORATION,
    RAISE_LIMIT,
    USE_VERDICT,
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

_CASES = (str, str.capitalize, str.lower, str.upper, str.title)
_ROUNDING = 1e-7
_REASON_TOKENS = 200
_LEAD_IN_TOKENS = 14
# Probabilities: of all labels together, or of the first token that the model would write.
_NEGLIGIBLE, _LIKELY, _MAJORITY, _SURE = 0.001, 0.1, 0.5, 0.9


class LabelScorer:
    """Scores one set of labels after the prompts of one template.

    What it keeps depends on the model and the template alone, so all runs may share it.
    """

    def __init__(
        self, language: LanguageModel, blank: Prompt, labels: Sequence[str], finds_lead_in: bool
    ) -> None:
        """`blank` is the template with empty fields: what all of its prompts have in common.

        With `finds_lead_in`, labels follow the white space with which the reply to that begins.
        """
        self._language, self._blank, self._labels = language, blank, labels
        self._finds_lead_in = finds_lead_in

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_scorer"}

    def strip_prompt(self, prompt: Prompt) -> Prompt:
        """Drop the spaces at the end of a text that is continued: a label brings its own."""
        return str(prompt).rstrip(" ") if self._language.continues(prompt) else prompt

    def after_prompts(self, prompts: Sequence[Prompt], limit: BatchLimit | None = None) -> Floats:
        """Return each label's log-probability right after each prompt: (prompts, labels)."""
        scorer = self._scorer
        if limit and isinstance(scorer, SupportsBatchLimit):
            scorer = scorer.within(limit)
        return _exclusive_totals(scorer(prompts), self._continuations)

    def within_reply(self, prompt: Prompt, reply: Continuation, mention: LabelMention) -> Floats:
        """Return each label's log-probability in the place and the case of the written one."""
        outputs = self._in_place_of(prompt, reply, mention)
        by_token = self._language.scorer(prompt, outputs)([prompt])
        return np.asarray(_exclusive_totals(by_token, outputs)[0])

    def _in_place_of(
        self, prompt: Prompt, reply: Continuation, mention: LabelMention
    ) -> list[Continuation]:
        """Return for each label the reply up to its end, had the model written that one."""
        count = sum(end <= mention.start for end in reply.ends)
        gap = reply.text[reply.ends[count - 1] if count else 0 : mention.start]
        written = reply.text[mention.start : mention.end]
        case = next((each for each in _CASES if each(self._labels[mention.column]) == written), str)
        return [
            replace(each, ids=reply.ids[:count] + each.ids)
            for each in self._tokenize(prompt, [gap + case(label) for label in self._labels])
        ]

    @cached_property
    def _continuations(self) -> list[Continuation]:
        starts_line = not self._language.continues(self._blank) or str(self._blank).endswith("\n")
        texts = self._labels if starts_line else [f" {label}" for label in self._labels]
        if self._finds_lead_in:
            (reply,) = self._language.generate([self._blank], _LEAD_IN_TOKENS)
            with suppress(UnusableReply):
                mention = parse_label(reply.text, self._labels, runs_on=reply.is_cut)
                if not reply.text[: mention.start].strip():
                    return self._in_place_of(self._blank, reply, mention)
        return self._tokenize(self.strip_prompt(self._blank), texts)

    @cached_property
    def _scorer(self) -> Scorer:
        return self._language.scorer(self.strip_prompt(self._blank), self._continuations)

    def _tokenize(self, prompt: Prompt, texts: Sequence[str]) -> list[Continuation]:
        return [each for text in texts if (each := self._language.tokenize_output(prompt, text))]


def _exclusive_totals(by_token: Sequence[Floats], labels: Sequence[Continuation]) -> Floats:
    """Return each label's log-probability, less that of longer labels which begin with it."""
    totals = np.column_stack([each.sum(axis=1) for each in by_token])
    for short in sorted(range(len(labels)), key=lambda at: -len(labels[at].ids)):
        ids = labels[short].ids
        for long, other in enumerate(labels):
            if len(other.ids) > len(ids) and other.ids[: len(ids)] == ids:
                share = np.exp(totals[:, long] - totals[:, short])
                totals[:, short] += np.log(np.maximum(1 - share, _ROUNDING))
    return totals


class PromptedModel:
    """The base class of prompted classifiers, local or hosted. A subclass adds `score`."""

    _template_class = PromptTemplate

    def __init__(self, language: LanguageModel, options: ModelOptions) -> None:
        labels = options.labels or ()
        if len(labels) < 2 or options.task not in (None, "single-label"):
            raise SettingError("A prompted model chooses one label. Give two or more, and no task.")
        options.refuse("is prompted", "hypothesis_template windows")
        self._language, self._options = language, options
        self._template = self._template_class(options.template)
        self.source = language.source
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


class PromptedClassifier(PromptedModel, KeepsBatchLimit):
    """A local classifier: each label's probability where the model answers, among the labels."""

    def __init__(
        self, language: LanguageModel, options: ModelOptions, *, finds_lead_in: bool = False
    ) -> None:
        super().__init__(language, options)
        blank = self._template.fill_blank()
        self._scorer = LabelScorer(language, blank, self._labels, finds_lead_in)
        # With less on the labels right after a prompt, the reply is generated to find its label.
        self._min_mass = _MAJORITY

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        """Check that the scores stand for the reply to this input, and return its classifier."""
        prompt = self._prompt(document.input)
        (immediate,) = self._scorer.after_prompts([prompt])
        with naming_input([document.input]):
            logprobs = self._at_answer(prompt, immediate)
            self._check_reply(prompt, immediate, logprobs)
        bound = copy.copy(self)
        if logprobs is immediate and self._language.continues(prompt):
            # Such a model spreads its probability widely, so only a sharp fall is a sign.
            bound._min_mass = _mass(immediate) / 10
        return Binding.to_labels(bound, target, versus, [])

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Return the probabilities of the labels, which add up to 1 for each input."""
        prompts = [*map(self._prompt, inputs)]
        table = self._scorer.after_prompts(prompts, self._batch_limit)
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
                f"but not at its start. Make the template ask for just the label. {USE_VERDICT}"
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
