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
from whyso.core.model import Binding, ModelOutput
from whyso.core.targets import Target
from whyso.core.types import Floats, Input, Label, Span
from whyso.models.language.base import (
    MOST_REPLY_TOKENS,
    MOST_TOKENS,
    Continuation,
    Language,
    Prompt,
    Scorer,
)
from whyso.models.language.prompts import Prompter
from whyso.models.language.replies import (
    MARKS,
    RAISE_LIMIT,
    ConflictingLabels,
    NoAnswer,
    Verdict,
    answer_in,
    is_refusal,
    naming_input,
    opens_reasoning,
    reasoning_end,
    verdict_in,
)
from whyso.models.options import ModelOptions

_REASON_TOKENS = 200
_LEAD_IN_TOKENS = 14
# Probabilities: of all labels together, or of the first token that the model would write.
_NEGLIGIBLE, _LIKELY, _MAJORITY, _SURE = 0.001, 0.1, 0.5, 0.9


class Chooses:
    """What a prompted classifier is, wherever it runs."""

    def __init__(self, language: Language, options: ModelOptions) -> None:
        if len(options.labels or ()) < 2 or options.task not in (None, "single-label"):
            raise SettingError("A prompted model chooses one label. Give two or more, and no task.")
        options.refuse("is prompted", "hypothesis_template windows")
        self._language, self._prompter = language, Prompter(options.template)
        self._max_tokens, self.source = options.max_tokens, language.source
        self.tokenizer = getattr(language, "tokenizer", None)
        self.info = replace(options.over(language.info), task="single-label", output="probability")
        self._names = [str(label).strip() for label in options.labels or ()]
        if len({name.casefold() for name in self._names} - {""}) < len(self._names):
            raise SettingError(
                f"A reply cannot tell {quote_all(options.labels or ())} apart. Give labels that are "
                "not blank, and that differ by more than their case."
            )

    def token_spans(self, text: str) -> list[Span] | None:
        return self._language.token_spans(text)

    def reason(self, item: Input, label: Label, ask: object) -> str:
        prompt, most = self._prompter.asking_why(item, label, ask), self._max_tokens
        with naming_input([item]):
            (reply,) = self._language.write([prompt], most or self._reason_tokens(prompt))
            said = answer_in(reply.text).strip()
            if not reply.is_cut:
                return said
            if self._language.continues(prompt) and "\n" in said:  # It goes on without end.
                return said.partition("\n")[0]
            raise NoAnswer(f"The model had not finished giving its reasons. {RAISE_LIMIT}")

    def _reason_tokens(self, prompt: Prompt) -> int:
        is_chat = self.info.runtime.remote or not isinstance(prompt, str)
        return (
            MOST_REPLY_TOKENS
            if is_chat and not self._language.continues(prompt)
            else _REASON_TOKENS
        )

    def _limit(self, usual: int) -> int:
        """The most tokens of a reply that holds a label. `max_tokens` can only raise it."""
        return max(self._max_tokens or 0, usual)


class Prompted(Chooses):
    """Each label's probability where the model answers, among the labels alone."""

    _usual_mass = _MAJORITY  # With less than this on the labels, the reply is looked into.

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        """The whole reply to the input is read, to see that the scores stand for its answer."""
        prompt = self._prompt(document.input)
        (totals,) = self._totals([prompt])
        with naming_input([document.input]):
            scored = self._at_answer(prompt, totals)
            self._check_reply(prompt, totals, scored)
        bound = copy.copy(self)
        bound._scorer = self._scorer
        if scored is totals and self._language.continues(prompt):
            # Such a model spreads its probability widely, so only a sharp fall is a sign.
            bound._usual_mass = float(np.exp(logsumexp(totals))) / 10
        return Binding.to_labels(bound, target, versus, [])

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        prompts = [*map(self._prompt, inputs)]
        table = self._totals(prompts)
        for row, item, prompt in zip(table, inputs, prompts, strict=True):
            with naming_input([item]):
                row[:] = self._at_answer(prompt, row)
        return ModelOutput(softmax(table, axis=1))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_scorer"}

    def _prompt(self, item: Input) -> Prompt:
        return self._unpadded(self._prompter(item))

    def _unpadded(self, prompt: Prompt) -> Prompt:
        """A label brings its own space."""
        return str(prompt).rstrip(" ") if self._language.continues(prompt) else prompt

    @cached_property
    def _labels(self) -> list[Continuation]:
        blank = self._prompter.blank()
        apart = not self._language.continues(blank) or str(blank).endswith("\n")
        return self._forced(self._unpadded(blank), [" " * (not apart) + x for x in self._names])

    @cached_property
    def _scorer(self) -> Scorer:
        return self._language.scorer(self._unpadded(self._prompter.blank()), self._labels)

    def _forced(self, prompt: Prompt, texts: Sequence[str]) -> list[Continuation]:
        return [each for text in texts if (each := self._language.forced(prompt, text))]

    def _totals(self, prompts: Sequence[Prompt]) -> Floats:
        """The log-probability of each label right after each prompt."""
        return _exclusive(self._scorer(prompts), self._labels)

    def _at_answer(self, prompt: Prompt, totals: Floats) -> Floats:
        """`totals`, or where the model begins with something else, those after that beginning."""
        mass = np.exp(logsumexp(totals))
        if mass >= self._usual_mass:
            return totals
        # A plain text may be a sentence to complete, whose next word is open.
        is_plain = isinstance(prompt, str)
        first, chance = self._first_token(prompt) if is_plain else ("", 1.0)
        if chance < _MAJORITY and first and not first.lstrip().startswith(("<", "[")):
            return totals
        # Most replies give their label at once, and writing is what takes the time.
        (reply,) = self._language.write([prompt], _LEAD_IN_TOKENS)
        with suppress(NoAnswer):
            return self._after(
                prompt, reply, verdict_in(reply.text, self._names, runs_on=reply.is_cut)
            )
        reply = self._reply(prompt) if reply.is_cut else reply
        try:
            return self._after(prompt, reply, self._verdict(prompt, reply))
        except NoAnswer:
            declines = opens_reasoning(reply.text) or is_refusal(reply.text)
            if declines or chance >= _SURE or mass < _NEGLIGIBLE:
                raise
        return totals

    def _check_reply(self, prompt: Prompt, totals: Floats, scored: Floats) -> None:
        reply = self._reply(prompt)
        try:
            verdict = self._verdict(prompt, reply)
        except NoAnswer as error:
            # Only a text that is being continued need not come to a label that stands alone.
            continued = isinstance(prompt, str) and (
                reply.is_cut or self._language.continues(prompt)
            )
            if isinstance(error, ConflictingLabels) or not continued:
                raise
            unlikely = np.exp(logsumexp(totals)) < _NEGLIGIBLE
            if unlikely and self._first_token(prompt)[1] >= _LIKELY:
                raise
            return
        later = reply.text[: verdict.start].strip(MARKS)
        if later and verdict.column != scored.argmax():
            raise NoAnswer(
                f"The reply {quote(reply.text, 200)} gives {quote(self._names[verdict.column])}, "
                "but not at its start. Make the template ask for just the label."
            )

    def _first_token(self, prompt: Prompt) -> tuple[str, float]:
        """The likeliest, and its probability. A control token has no text, and counts as sure."""
        (first,) = self._language.write([prompt], 1)
        if not first.ids:
            return "", 1.0
        return first.text, float(np.exp(self._language.scorer(prompt, [first])([prompt])[0].sum()))

    def _reply(self, prompt: Prompt) -> Continuation:
        (reply,) = self._language.write([prompt], self._limit(MOST_TOKENS))
        reasons = opens_reasoning(reply.text) or reasoning_end(reply.text)
        if reply.is_cut and (reasons or not isinstance(prompt, str)):
            (reply,) = self._language.write([prompt], self._limit(MOST_REPLY_TOKENS))
        return reply

    def _verdict(self, prompt: Prompt, reply: Continuation) -> Verdict:
        verdict = verdict_in(reply.text, self._names, runs_on=reply.is_cut)
        if reply.is_cut and not isinstance(prompt, str):
            raise NoAnswer(f"The model had not finished its reply. {RAISE_LIMIT}")
        return verdict

    def _after(self, prompt: Prompt, reply: Continuation, verdict: Verdict) -> Floats:
        """Each label's log-probability in the place, and in the case, of the one that it wrote."""
        count = sum(end <= verdict.start for end in reply.ends)
        gap = reply.text[reply.ends[count - 1] if count else 0 : verdict.start]
        written, own = reply.text[verdict.start : verdict.end], self._names[verdict.column]
        cases = (str, str.capitalize, str.lower, str.upper, str.title)
        case = next((each for each in cases if each(own) == written), str)
        labels = [
            replace(each, ids=reply.ids[:count] + each.ids)
            for each in self._forced(prompt, [gap + case(name) for name in self._names])
        ]
        return np.asarray(_exclusive(self._language.scorer(prompt, labels)([prompt]), labels)[0])


def _exclusive(by_token: Sequence[Floats], labels: Sequence[Continuation]) -> Floats:
    """Each label's log-probability, less that of longer labels which begin with its tokens."""
    totals = np.column_stack([each.sum(axis=1) for each in by_token])
    for short in sorted(range(len(labels)), key=lambda at: -len(labels[at].ids)):
        ids = labels[short].ids
        for long, other in enumerate(labels):
            if len(other.ids) > len(ids) and other.ids[: len(ids)] == ids:
                share = np.exp(totals[:, long] - totals[:, short])
                totals[:, short] += np.log(np.maximum(1 - share, 1e-7))  # Below that is rounding.
    return totals
