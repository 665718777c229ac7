"""A hosted language model that is prompted to name a label."""

import copy
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from whyso.core.document import Document
from whyso.core.model import Binding, ModelOutput
from whyso.core.records import ResultWarning
from whyso.core.targets import Target
from whyso.core.types import Floats, Input
from whyso.models.hosted.client import JITTER
from whyso.models.hosted.completion import Completion, check_finished
from whyso.models.hosted.openai import Hosted
from whyso.models.hosted.probabilities import TELLING, Branches, branches_at, probabilities
from whyso.models.hosted.transport import ServerError
from whyso.models.language.base import MOST_REPLY_TOKENS, MOST_TOKENS
from whyso.models.language.prompted import Chooses
from whyso.models.language.replies import (
    MARKS,
    NoAnswer,
    Verdict,
    naming_input,
    verdict_in,
)
from whyso.models.options import ModelOptions

_LISTED = (20, 5, 0)  # How many of the likeliest tokens to ask for, until the server accepts.
_LOG_JITTER = 0.3  # Half precision moves an unlikely token's log-probability by this much.
_SPELLING_TOKENS = 16
_ASCII_MARKS = MARKS.encode("ascii", "ignore")
_DECIDED = ResultWarning(
    "compared-outputs",
    "The server gives no log-probabilities, so only the label that the model wrote is known. A "
    "weight tells how often that changed.",
)


class _Choice(NamedTuple):
    column: int
    branches: Branches | None


class Chooser(Chooses):
    """The whole reply is read for its label, and the labels are scored in that place."""

    def __init__(self, language: Hosted, options: ModelOptions) -> None:
        super().__init__(language, options)
        self._hosted, self._options = language, options
        self._counts = [*_LISTED]
        self._spellings: dict[str, list[bytes] | None] = {}
        self._notices: list[ResultWarning] = []
        self._decides: bool | None = None  # Whether replies come without log-probabilities.

    def uncached(self) -> "Chooser":
        return Chooser(self._hosted.uncached(), self._options)

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        """A copy, which gathers the warnings of one explanation."""
        self._hosted.truncation.reset()
        bound = copy.copy(self)
        bound._notices, bound._decides = [], None
        return Binding.to_labels(bound, target, versus, bound._notices)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        with naming_input(inputs):
            choices = self._choices(inputs)
        rows = []
        for item, choice in zip(inputs, choices, strict=True):
            with naming_input([item]):
                rows.append(self._scores(choice))
        return ModelOutput(np.array(rows))

    def _choices(self, inputs: Sequence[Input]) -> list[_Choice]:
        prompts, hosted = [*map(self._prompter, inputs)], self._hosted
        most = self._limit(MOST_REPLY_TOKENS if hosted.chats else MOST_TOKENS)
        while True:
            listing = hosted.listing(self._counts[0])
            try:
                return hosted.ask(prompts, most, self._choice, self._same, **listing)
            except ServerError as error:
                refused = error.is_refusal or error.status == 403
                if not (listing and refused and "logprob" in str(error).lower()):
                    raise
                del self._counts[0]

    def _choice(self, reply: Completion) -> _Choice:
        if self._hosted.chats:
            check_finished(reply)
        is_cut = reply.finished is False
        verdict = self._shortened(reply) or verdict_in(reply.text, self._names, runs_on=is_cut)
        return _Choice(verdict.column, branches_at(reply, verdict, self._names))

    def _shortened(self, reply: Completion) -> Verdict | None:
        """A server that does not say why a reply ended may have stopped within the label."""
        text = reply.text.strip(MARKS)
        begun = [at for at, x in enumerate(self._names) if x.casefold().startswith(text.casefold())]
        if reply.finished is not None or len(text) < TELLING or len(begun) != 1:
            return None
        return Verdict(begun[0], start := reply.text.index(text), start + len(text))

    def _scores(self, choice: _Choice) -> Floats:
        decides = choice.branches is None
        if self._decides not in (None, decides):
            raise NoAnswer(
                "The server gives log-probabilities with only some replies. Use an address that "
                "always leads to the same model."
            )
        self._decides = decides
        if choice.branches is None:
            self._notices[:] = [_DECIDED]
            return np.asarray(np.eye(len(self._names))[choice.column])
        return probabilities(choice.branches, choice.column, self._names, self._begins_with)

    def _same(self, cached: _Choice, fresh: _Choice) -> bool:
        if not (cached.branches and fresh.branches):
            return cached == fresh
        try:
            old, new = (
                probabilities(each, column, self._names, lambda *_: True)
                for each, column in (
                    (cached.branches, cached.column),
                    (fresh.branches, fresh.column),
                )
            )
        except NoAnswer:
            return cached == fresh
        both = (old > 0) & (new > 0)
        ratios = np.abs(np.log(old[both] / new[both]))
        return bool(np.abs(old - new).max() <= JITTER and (ratios <= _LOG_JITTER).all())

    def _begins_with(self, label: str, token: str) -> bool | None:
        """Whether the model spells a label with this first token. None where it does not show."""
        start = token.lstrip(MARKS + "(")
        word = label.capitalize() if start[:1].isupper() else label.lower()
        word = " " * token.startswith(" ") + word
        if word not in self._spellings:
            self._spellings[word] = self._spelling(word)
        if (tokens := self._spellings[word]) is None:
            return None
        return start.encode(errors="surrogateescape") in tokens

    def _spelling(self, word: str) -> list[bytes] | None:
        """Have the model repeat a word. The result is how much of it each token completes."""
        hosted = self._hosted
        repeated = (word + "\n" * (not word.startswith(" "))) * 4
        prompt = (
            f"Repeat this, and write nothing else: {word.strip()}" if hosted.chats else repeated
        )
        reply = hosted.ask_uncached(prompt, _SPELLING_TOKENS, **hosted.listing(1))
        if any(each.top and each.top[0][0] != each.text for each in reply.tokens):
            return None  # Its entries are not single tokens.
        spelt = [each.lstrip(_ASCII_MARKS) for each in accumulate(x.text for x in reply.tokens)]
        return spelt if spelt and spelt[-1].startswith(word.strip().encode()) else None
