"""The log-probabilities of labels after a prompt, from a model that can score a given text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from whyso.core.types import Floats
from whyso.models.language.base import Continuation, LanguageModel, Prompt, Scorer
from whyso.models.language.replies import LabelMention

_CASES = (str, str.capitalize, str.lower, str.upper, str.title)
_ROUNDING = 1e-7


class LabelScorer:
    """Scores one set of labels after the prompts of one template.

    What it keeps depends on the model and the template alone, so all runs may share it.
    """

    def __init__(self, language: LanguageModel, blank: Prompt, labels: Sequence[str]) -> None:
        """`blank` is the template with empty fields: what all of its prompts have in common."""
        self._language, self._blank, self._labels = language, blank, labels

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_scorer"}

    def strip_prompt(self, prompt: Prompt) -> Prompt:
        """Drop the spaces at the end of a text that is continued: a label brings its own."""
        return str(prompt).rstrip(" ") if self._language.continues(prompt) else prompt

    def after_prompts(self, prompts: Sequence[Prompt]) -> Floats:
        """Return each label's log-probability right after each prompt: (prompts, labels)."""
        return _exclusive_totals(self._scorer(prompts), self._continuations)

    def within_reply(self, prompt: Prompt, reply: Continuation, mention: LabelMention) -> Floats:
        """Return each label's log-probability in the place and the case of the written one."""
        count = sum(end <= mention.start for end in reply.ends)
        gap = reply.text[reply.ends[count - 1] if count else 0 : mention.start]
        written = reply.text[mention.start : mention.end]
        case = next((each for each in _CASES if each(self._labels[mention.column]) == written), str)
        outputs = [
            replace(each, ids=reply.ids[:count] + each.ids)
            for each in self._tokenize(prompt, [gap + case(label) for label in self._labels])
        ]
        by_token = self._language.scorer(prompt, outputs)([prompt])
        return np.asarray(_exclusive_totals(by_token, outputs)[0])

    @cached_property
    def _continuations(self) -> list[Continuation]:
        starts_line = not self._language.continues(self._blank) or str(self._blank).endswith("\n")
        texts = self._labels if starts_line else [f" {label}" for label in self._labels]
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
