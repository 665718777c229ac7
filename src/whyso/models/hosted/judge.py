"""A judge on a chat or completions route."""

import copy
import operator
from collections.abc import Sequence

from whyso.core.types import Input, Label
from whyso.models.hosted.client import HostedModel
from whyso.models.hosted.completion import Completion, check_finished
from whyso.models.hosted.dialects import dialect_of
from whyso.models.hosted.endpoint import Endpoint
from whyso.models.hosted.language import HostedLanguageModel
from whyso.models.hosted.truncation import TruncationCheck
from whyso.models.language.judge import Judge
from whyso.models.language.replies import naming_input
from whyso.models.options import ModelOptions


class HostedJudge(Judge, HostedModel):
    """A judge on a server. It asks for no log-probabilities."""

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        HostedModel.__init__(self, endpoint, options)
        Judge.__init__(self, self.source.info, options)
        self._dialect = dialect_of(endpoint)
        self._language: HostedLanguageModel | None = None  # Only the copy for one run has it.

    def new_session(self) -> "HostedJudge":
        """Return a copy for one run."""
        session = copy.copy(self)
        session._language = self._connect()
        return session

    def _connect(self) -> HostedLanguageModel:
        truncation = TruncationCheck(self.source)
        return HostedLanguageModel(self.source, self._options, self._dialect, truncation)

    def _verdicts(self, inputs: Sequence[Input]) -> list[Label]:
        def read(reply: Completion) -> Label:
            check_finished(reply)
            return self._reader.read(reply.text)

        language, prompts = self._language or self._connect(), [*map(self._template.fill, inputs)]
        with naming_input(inputs):
            return language.complete(prompts, self._max_tokens, read, operator.eq)
