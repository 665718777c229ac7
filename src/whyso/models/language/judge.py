"""A judge: a model that writes a whole reply for each input, and is scored by its verdict.

After a rationale, the verdict's token is all but certain, so its probability would measure the
rationale and not the input. Only the verdict that was written counts.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whyso.core.document import as_given
from whyso.core.errors import ModelError, SettingError, quote
from whyso.core.labels import find_label
from whyso.core.model import ModelInfo, ModelOutput
from whyso.core.types import Input, Label
from whyso.models.language.base import MAX_REPLY_TOKENS, LanguageModel, PromptTemplate
from whyso.models.language.replies import RAISE_LIMIT, UnusableReply, naming_input
from whyso.models.language.verdicts import VerdictReader
from whyso.models.options import ModelOptions

GRADE = "the grade"


class Judge(ABC):
    """The base class of judges. A subclass gets the verdicts."""

    def __init__(self, info: ModelInfo, options: ModelOptions) -> None:
        options.refuse("gives a verdict", "task hypothesis_template windows")
        if options.renamed or len(options.labels or "ab") < 2:
            raise SettingError(
                "Give `labels` as a list of all the verdicts, or leave it out for a number or a "
                "boolean."
            )
        self._reader = VerdictReader(options.verdict, options.labels)
        self._template = PromptTemplate(options.template)
        self._max_tokens = options.max_tokens or MAX_REPLY_TOKENS
        info = options.apply_to(info)
        info = replace(info, provenance=replace(info.provenance, verdict=self._reader.description))
        if options.labels:
            info = replace(info, task="single-label", output="probability", votes=True)
        self.info = info

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Return each input's grade, or else 1 for its verdict and 0 for the other labels."""
        verdicts, labels = self._verdicts(inputs), self.info.labels
        if labels is None:
            if len(kinds := {*map(type, verdicts)}) > 1:
                raise ModelError(
                    "Some verdicts are numbers, and some are booleans. Have the prompt ask for one "
                    "kind, or give `verdict` as a function that converts them."
                )
            if kinds != {bool}:
                return ModelOutput(np.array(verdicts, dtype=float)[:, None], (GRADE,))
            labels = (False, True)
        columns = [find_label(labels, verdict) for verdict in verdicts]
        return ModelOutput(np.eye(len(labels))[columns], labels)

    @abstractmethod
    def _verdicts(self, inputs: Sequence[Input]) -> list[Label]:
        """Have the judge reply to each input, and return the verdicts."""


class LocalJudge(Judge):
    """A local language model, which takes the likeliest token each time."""

    def __init__(self, language: LanguageModel, options: ModelOptions) -> None:
        # Replies are written one by one, so a larger batch would only hold up the progress.
        super().__init__(replace(language.info, batch_size=1), options)
        self._language, self.source = language, language.source
        self.coverage, self.token_spans = language.coverage, language.token_spans

    def _verdicts(self, inputs: Sequence[Input]) -> list[Label]:
        replies = self._language.generate([*map(self._template.fill, inputs)], self._max_tokens)
        verdicts = []
        for item, reply in zip(inputs, replies, strict=True):
            with naming_input([item]):
                if reply.is_cut:  # What was still to come may hold another verdict.
                    raise UnusableReply(
                        f"The model had not finished its reply {quote(reply.text)}. {RAISE_LIMIT}"
                    )
                verdicts.append(self._reader.read(reply.text))
        return verdicts


class FunctionJudge(Judge):
    """A function from a list of inputs, or with a template of their prompts, to the replies."""

    def __init__(self, function: Callable[[list[Any]], Any], options: ModelOptions) -> None:
        options.refuse("is a function", "device max_tokens")
        name = getattr(function, "__name__", type(function).__name__)
        super().__init__(ModelInfo(str(name)), options)
        self._function, self._is_prompted = function, options.template is not None
        self.source: object = getattr(function, "__self__", function)

    def _verdicts(self, inputs: Sequence[Input]) -> list[Label]:
        result = self._function(
            [*map(self._template.fill if self._is_prompted else as_given, inputs)]
        )
        is_list = isinstance(result, Iterable) and not isinstance(result, str | Mapping)
        replies = [*result] if is_list else []
        if len(replies) != len(inputs) or not all(isinstance(reply, str) for reply in replies):
            raise ModelError(
                f"The judge was given a list of {len(inputs)} input(s), and returned "
                f"{quote(replies or result)}. With `verdict`, it must return a list with the text "
                "of each reply."
            )
        verdicts = []
        for item, reply in zip(inputs, replies, strict=True):
            with naming_input([item]):
                verdicts.append(self._reader.read(reply))
        return verdicts
