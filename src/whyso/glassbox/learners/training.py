"""Checking training data, and handing it to the learner of a kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from whyso.core.errors import InputError, SettingError, quote, quote_all
from whyso.core.labels import find_label
from whyso.core.types import Indices, Label
from whyso.core.version import versions_of
from whyso.glassbox.cards import glassbox_card
from whyso.glassbox.kinds import check_size
from whyso.glassbox.learners.automaton import fit_automaton
from whyso.glassbox.learners.linear import fit_linear
from whyso.glassbox.learners.rules import fit_rules
from whyso.glassbox.learners.tokenized import TokenizedTexts
from whyso.glassbox.learners.tree import fit_tree
from whyso.glassbox.result import GlassBox
from whyso.glassbox.structures import ModelStructure
from whyso.models.labels import as_labels

_MIN_ROWS = 10


@dataclass(frozen=True)
class TrainingSet:
    """Checked training data, cut into words once for any number of models."""

    texts: Sequence[str]
    corpus: TokenizedTexts
    labels: tuple[Label, ...]  # Distinct, and sorted.
    targets: Indices  # The position in `labels` of each row's label.

    @classmethod
    def of(cls, texts: Sequence[str], row_labels: Any) -> "TrainingSet":
        """Check and tokenize the data, or raise an `InputError` if nothing can be learnt."""
        if len(texts) != len(row_labels):
            raise InputError(
                f"There are {len(texts):,} texts and {len(row_labels):,} labels. "
                "Give one label for each text."
            )
        if len(texts) < _MIN_ROWS:
            raise InputError(
                f"{len(texts)} row(s) are too few to learn from. Give at least {_MIN_ROWS}."
            )
        classes, targets = np.unique(row_labels, return_inverse=True)
        labels = as_labels(classes)
        if len(labels) == 1:
            raise InputError(
                f"Every row has the label {quote(labels[0])}, so there is nothing to learn. "
                "Give rows of two labels or more."
            )
        if 2 * len(labels) > len(texts):
            raise InputError(
                f"{len(texts):,} rows have {len(labels):,} different labels, such as "
                f"{quote_all(labels[:3])}. Give a column of classes, with several rows for each."
            )
        corpus = TokenizedTexts(texts)
        if not corpus.words:
            raise InputError("The texts hold no words. Check the column of texts.")
        return cls(texts, corpus, labels, targets)

    def fit(self, kind: str, size: object = None, positive: object = None) -> GlassBox:
        """Train one glass box, with the arguments of `fit_glassbox`."""
        data = self.corpus, self.targets, check_size(kind, size)
        if positive is not None and kind != "rules":
            raise SettingError('`positive` is for the kind "rules". Leave it out.')
        learners: dict[str, Callable[[], ModelStructure]] = {
            "linear": lambda: fit_linear(*data),
            "tree": lambda: fit_tree(*data),
            "rules": lambda: fit_rules(*data, self._positive_column(positive)),
            "automaton": lambda: fit_automaton(*data, [f"word for {x}" for x in self.labels]),
        }
        body = learners[kind]()
        return GlassBox(
            labels=self.labels,
            body=body,
            card=glassbox_card(body, self.texts),
            rows=len(self.texts),
            versions=versions_of(("scikit-learn",)),
        )

    def _positive_column(self, positive: object) -> Literal[0, 1]:
        if len(self.labels) != 2:
            raise InputError(
                "A falling rule list ranks the probability of one label against another, and there "
                f'are {len(self.labels)}. Merge them into two, or use the kind "tree".'
            )
        if positive is not None:
            return 1 if find_label(self.labels, positive) else 0
        # The rules pick out the rarer label, and the last one takes the bulk.
        first, second = np.bincount(self.targets)
        return 0 if 3 * first < 2 * second else 1
