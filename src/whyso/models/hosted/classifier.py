"""A hosted language model that is prompted to name a label."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np

from whyso.core.document import Document
from whyso.core.model import Binding, ModelOutput
from whyso.core.records import ResultWarning
from whyso.core.targets import Target
from whyso.core.types import Floats, Input, Label
from whyso.models.hosted.client import JITTER, HostedModel
from whyso.models.hosted.completion import Completion, check_finished
from whyso.models.hosted.dialects import MAX_TOP_TOKENS, dialect_of
from whyso.models.hosted.endpoint import Endpoint
from whyso.models.hosted.label_probabilities import (
    MIN_PREFIX_LENGTH,
    ReplyBranches,
    answer_tokens,
    branches_at,
    label_probabilities,
)
from whyso.models.hosted.language import HostedLanguageModel
from whyso.models.hosted.truncation import TruncationCheck
from whyso.models.language.prompted import PromptedModel
from whyso.models.language.replies import (
    DECORATION,
    LabelMention,
    UnusableReply,
    naming_input,
    parse_label,
)
from whyso.models.options import ModelOptions

_LOG_JITTER = 0.3  # Half precision moves an unlikely token's log-probability by this much.
_SPELLING_TOKENS = 16
_ASCII_DECORATION = DECORATION.encode("ascii", "ignore")
_LABELS_ONLY = ResultWarning(
    "compared-outputs",
    "The server gives no log-probabilities, so only the label that the model wrote is known. A "
    "weight tells how often that changed.",
)

# For a word, how much of it each token completes. None where that does not show.
_Spellings: TypeAlias = dict[str, list[bytes] | None]


class _LabelReply(NamedTuple):
    column: int
    branches: ReplyBranches | None  # None where the reply has no log-probabilities.


class HostedClassifier(HostedModel):
    """A prompted classifier on a chat or completions route."""

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        super().__init__(endpoint, options)
        # What requests have shown of the server, kept so that no run pays for it again.
        self._dialect = dialect_of(endpoint)
        self._spellings: _Spellings = {}
        # Shared, or each of an audit's many short runs would pay for a check.
        self._truncation = TruncationCheck(self.source)
        self.info = self.new_session().info

    def new_session(self) -> "_ClassifierSession":
        """Return the classifier for one run."""
        return self._session(self._truncation)

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        """Start the run of one explanation, which checks the server's context size anew."""
        session = self._session(TruncationCheck(self.source))
        return Binding.to_labels(session, target, versus, session.notices)

    def reason(self, item: Input, label: Label, ask: object) -> str:
        """Ask the model why it gave this label, as a run of its own."""
        return self.new_session().reason(item, label, ask)

    def _session(self, truncation: TruncationCheck) -> "_ClassifierSession":
        language = HostedLanguageModel(self.source, self._options, self._dialect, truncation)
        return _ClassifierSession(language, self._options, self._spellings)


class _ClassifierSession(PromptedModel):
    """One run. Each reply is read to its end for its label, and the labels are scored there."""

    def __init__(
        self, language: HostedLanguageModel, options: ModelOptions, spellings: _Spellings
    ) -> None:
        super().__init__(language, options)
        self.notices: list[ResultWarning] = []
        self._hosted, self._spellings = language, spellings
        self._is_labels_only: bool | None = None  # Whether replies lack log-probabilities.

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Return each label's probability, or 1 for the written label where there are none."""
        prompts = [*map(self._template.fill, inputs)]
        limit = self._token_limit(self._hosted.default_max_tokens)
        with naming_input(inputs):
            replies = self._hosted.complete(
                prompts, limit, self._parse, self._agree, MAX_TOP_TOKENS
            )
        rows = []
        for item, reply in zip(inputs, replies, strict=True):
            with naming_input([item]):
                rows.append(self._scores(reply))
        return ModelOutput(np.array(rows))

    def _parse(self, reply: Completion) -> _LabelReply:
        if self._hosted.is_chat:
            check_finished(reply)
        mention = self._cut_label(reply)
        if mention is None:
            mention = parse_label(reply.text, self._labels, runs_on=reply.finished is False)
        return _LabelReply(mention.column, branches_at(reply, mention, self._labels))

    def _cut_label(self, reply: Completion) -> LabelMention | None:
        """Find a label within which a server stopped, where it does not say why a reply ended."""
        text = reply.text.strip(DECORATION)
        if reply.finished is not None or len(text) < MIN_PREFIX_LENGTH:
            return None
        folded = text.casefold()
        begun = [at for at, name in enumerate(self._labels) if name.casefold().startswith(folded)]
        start = reply.text.index(text)
        return LabelMention(begun[0], start, start + len(text)) if len(begun) == 1 else None

    def _scores(self, reply: _LabelReply) -> Floats:
        is_labels_only = reply.branches is None
        if self._is_labels_only not in (None, is_labels_only):
            raise UnusableReply(
                "The server gives log-probabilities with only some replies. Use an address that "
                "always leads to the same model."
            )
        self._is_labels_only = is_labels_only
        if reply.branches is None:
            self.notices[:] = [_LABELS_ONLY]
            return np.asarray(np.eye(len(self._labels))[reply.column])
        return label_probabilities(reply.branches, reply.column, self._labels, self._begins_with)

    def _agree(self, cached: _LabelReply, fresh: _LabelReply) -> bool:
        if not (cached.branches and fresh.branches):
            return cached == fresh
        try:
            old = label_probabilities(cached.branches, cached.column, self._labels, lambda *_: True)
            new = label_probabilities(fresh.branches, fresh.column, self._labels, lambda *_: True)
        except UnusableReply:
            return cached == fresh
        both = (old > 0) & (new > 0)
        ratios = np.abs(np.log(old[both] / new[both]))
        return bool(np.abs(old - new).max() <= JITTER and (ratios <= _LOG_JITTER).all())

    def _begins_with(self, label: str, token: str) -> bool | None:
        """Tell whether the model spells a label with this first token. None if it does not show."""
        start = token.lstrip(DECORATION + "(")
        word = label.capitalize() if start[:1].isupper() else label.lower()
        if token.startswith(" "):
            word = f" {word}"
        if word not in self._spellings:
            self._spellings[word] = self._request_spelling(word)
        if (prefixes := self._spellings[word]) is None:
            return None
        return start.encode(errors="surrogateescape") in prefixes

    def _request_spelling(self, word: str) -> list[bytes] | None:
        """Have the model repeat a word, and return how much of it each token completes."""
        if self._hosted.is_chat:
            prompt = f"Repeat this, and write nothing else: {word.strip()}"
        else:
            prompt = 4 * (word if word.startswith(" ") else f"{word}\n")
        tokens = answer_tokens(self._hosted.complete_uncached(prompt, _SPELLING_TOKENS, top=1))
        if any(token.top and token.top[0][0] != token.text for token in tokens):
            return None  # Its entries are not single tokens.
        prefixes = [text.lstrip(_ASCII_DECORATION) for text in accumulate(x.text for x in tokens)]
        return prefixes if prefixes and prefixes[-1].startswith(word.strip().encode()) else None
