"""A language model that is prompted to name a label."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from whyso.core.errors import SettingError
from whyso.core.model import Answer
from whyso.core.types import Input, Label, Span
from whyso.models.language.base import MOST_TOKENS, Language, Scorer
from whyso.models.language.prompts import Prompter
from whyso.models.options import Options


class Chooses:
    """What a prompted classifier is, wherever it runs."""

    def __init__(self, language: Language, options: Options) -> None:
        if len(options.labels or ()) < 2 or options.task not in (None, "single-label"):
            raise SettingError("A prompted model chooses one label. Give two or more, and no task.")
        options.refuse("is prompted", "hypothesis_template windows")
        self._language, self._prompter = language, Prompter(options.template)
        self._most, self.source = options.max_tokens or MOST_TOKENS, language.source
        self.tokenizer = getattr(language, "tokenizer", None)
        self.info = replace(options.over(language.info), task="single-label", output="probability")

    def token_spans(self, text: str) -> list[Span] | None:
        return self._language.token_spans(text)

    def reason(self, item: Input, label: Label, ask: object) -> str:
        prompt = self._prompter.asking_why(item, label, ask)
        return self._language.write([prompt], self._most)[0].text.strip()


class Prompted(Chooses):
    """Each label's probability as the continuation, among the labels alone."""

    def score(self, inputs: Sequence[Input]) -> Answer:
        totals = [each.sum(axis=1) for each in self._scorer([*map(self._prompter, inputs)])]
        return Answer(softmax(np.column_stack(totals), axis=1))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_scorer"}

    @cached_property
    def _scorer(self) -> Scorer:
        usual = self._prompter.blank()
        apart = not self._language.continues(usual) or str(usual).endswith("\n")
        names = (" " * (not apart) + str(label) for label in self.info.labels or ())
        forced = [self._language.forced(usual, name) for name in names]
        return self._language.scorer(usual, [*filter(None, forced)])
