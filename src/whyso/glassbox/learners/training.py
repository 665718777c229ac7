"""From texts and labels to a glass box."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from whyso.core.errors import InputError, SettingError, quote, quote_all, unknown_choice
from whyso.core.labels import find_label
from whyso.core.settings import check_count
from whyso.core.types import Indices
from whyso.core.version import versions_of
from whyso.glassbox.cards import card_of
from whyso.glassbox.learners.automaton import fit_automaton
from whyso.glassbox.learners.corpus import Corpus
from whyso.glassbox.learners.linear import fit_linear
from whyso.glassbox.learners.rules import fit_rules
from whyso.glassbox.learners.tree import fit_tree
from whyso.glassbox.result import GlassBox, Kind
from whyso.glassbox.structures import Readable
from whyso.models.labels import as_labels

KINDS: tuple[Kind, ...] = get_args(Kind)
SIZES = {"linear": 100, "tree": 15, "rules": 15, "automaton": 100}
LARGEST = {"linear": 100_000, "tree": 300, "rules": 300, "automaton": 2_000}
FEWEST_ROWS = 10


def check_size(kind: str, size: object) -> int:
    """By default, the kind's usual one."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown_choice("kind", kind, KINDS)
    size = SIZES[kind] if size is None else check_count("size", size, least=1)
    if size > LARGEST[kind]:
        raise SettingError(f"The size of the kind {kind!r} is at most {LARGEST[kind]:,}. Lower it.")
    return size


class Lesson:
    """Checked training data, cut into words once for any number of models."""

    def __init__(self, texts: Sequence[str], labels: Any) -> None:
        if len(texts) != len(labels):
            raise InputError(
                f"There are {len(texts):,} texts and {len(labels):,} labels. Give one each."
            )
        if len(texts) < FEWEST_ROWS:
            raise InputError(
                f"{len(texts)} row(s) are too few to learn from. Give at least {FEWEST_ROWS}."
            )
        self.classes, numbers = np.unique(labels, return_inverse=True)
        self.labels, self._texts = as_labels(self.classes), texts
        self._numbers: Indices = numbers
        if len(self.labels) == 1:
            raise InputError(
                f"Every row has the label {quote(self.labels[0])}, so there is nothing to learn. "
                "Give rows of two labels or more."
            )
        if 2 * len(self.labels) > len(texts):
            raise InputError(
                f"{len(texts):,} rows have {len(self.labels):,} different labels, such as "
                f"{quote_all(self.labels[:3])}. Give a column of classes, with several rows for each."
            )
        self._corpus = Corpus(texts)
        if not self._corpus.words:
            raise InputError("The texts hold no words. Check the column of texts.")

    def fit(self, kind: str, size: object = None, positive: object = None) -> GlassBox:
        body = self._body(kind, check_size(kind, size), positive)
        return GlassBox(
            labels=self.labels,
            body=body,
            card=card_of(body, self._texts),
            rows=len(self._texts),
            versions=versions_of(("scikit-learn",)),
        )

    def _body(self, kind: str, size: int, positive: object) -> Readable:
        given = self._corpus, self._numbers, size
        if kind != "rules":
            if positive is not None:
                raise SettingError('`positive` is for the kind "rules". Leave it out.')
            if kind == "automaton":
                return fit_automaton(*given, [f"word for {label}" for label in self.labels])
            return fit_tree(*given) if kind == "tree" else fit_linear(*given)
        if len(self.labels) != 2:
            raise InputError(
                f"A falling rule list ranks the chance of one label against another, and there are "
                f'{len(self.labels)}. Merge them into two, or use the kind "tree".'
            )
        if positive is None:
            # Rules pick texts out, and the last one takes the bulk.
            counts = np.bincount(self._numbers)
            return fit_rules(*given, 0 if 3 * counts[0] < 2 * counts[1] else 1)
        return fit_rules(*given, 1 if find_label(self.labels, positive) else 0)
