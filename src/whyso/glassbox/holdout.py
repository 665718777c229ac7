"""Rows to train glass boxes on and rows to try them on, with the answers of the user's model."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from whyso.api.decisions import decisions
from whyso.core.errors import InputError, quote, quote_all
from whyso.core.model import Model
from whyso.core.records import ResultWarning
from whyso.core.types import Label, Masks
from whyso.data.holdout import check_labels
from whyso.data.labels import ModelLabels
from whyso.data.splitting import held_out
from whyso.evaluation.intervals import FEWEST_ROWS, wilson
from whyso.glassbox.inference import Machine
from whyso.glassbox.learners.training import Lesson
from whyso.glassbox.result import GlassBox, Trial
from whyso.glassbox.rows import Rows, text_key
from whyso.views.progress import new_progress

_AT_ONCE = 256


class Bench:
    """With `imitate`, the model's answers take the place of the labels in training."""

    def __init__(self, rows: Rows, model: Model | None, *, imitate: bool, seed: int) -> None:
        self.rows, self.imitate = rows, imitate
        texts, self.warnings = rows.texts, list[ResultWarning]()
        self._answers: list[Label | None] = [None] * len(texts)
        self._truth = rows.labels
        if model and imitate:
            self._ask(model, range(len(texts)))
            if len(set(self._answers)) == 1:
                raise InputError(
                    f"The model answers {quote(self._answers[0])} for every row, so there is "
                    "nothing to imitate. Give texts on which its answers differ."
                )
        self._taught = self._answers if imitate else rows.labels
        self.held: Masks = np.arange(len(texts)) >= len(texts) - rows.tested
        if not rows.tested:
            self.held = held_out([*map(text_key, texts)], self._taught, seed)
        self.lesson = Lesson(self._part(texts, ~self.held), self._part(self._taught, ~self.held))
        self._texts = self._part(texts, self.held)
        if len(self._texts) < FEWEST_ROWS:
            raise InputError(
                f"{len(self._texts)} row(s) are too few to test on. Give at least 25 different "
                f"texts, or test data of {FEWEST_ROWS} rows or more."
            )
        tested = self._part(self._taught, self.held)
        if strange := set(tested) - set(self.lesson.labels):
            if rows.tested and not imitate:
                unknown = sum(label in strange for label in tested)
                check_labels(unknown, len(tested), sorted(map(str, strange)))
            message = (
                f"The test data has labels that the training data lacks, such as "
                f"{quote_all(sorted(map(str, strange)), 3)}. Those rows count as errors."
            )
            self.warnings.append(ResultWarning("unknown-labels", message))
        if model and not imitate:
            self._ask(model, np.flatnonzero(self.held).tolist())

    @cached_property
    def majority(self) -> float:
        ((commonest, _),) = Counter(self._part(self._taught, ~self.held)).most_common(1)
        return float(np.mean([each == commonest for each in self._part(self._taught, self.held)]))

    def whole(self) -> Lesson:
        return Lesson(self.rows.texts, self._taught)

    def tried(self, box: GlassBox) -> tuple[Trial, Masks]:
        """With which test rows it got right, by the labels that it was taught."""
        said = [
            box.labels[at] for at in Machine(box.body).probabilities(self._texts).argmax(axis=1)
        ]
        hits = self._hits(said, self._taught)
        if not self.imitate:
            return Trial(wilson(hits)), hits
        right = self._hits(said, self._truth)
        return Trial(wilson(right) if len(right) else None, wilson(hits)), hits

    def yours(self) -> tuple[Trial, Masks]:
        hits = self._hits(self._part(self._answers, self.held), self._truth)
        return Trial(wilson(hits) if len(hits) else None), hits

    def _hits(self, said: Sequence[Label], truth: Sequence[Label | None]) -> Masks:
        pairs = zip(said, self._part(truth, self.held), strict=True)
        return np.array([one == other for one, other in pairs if other is not None], dtype=bool)

    @staticmethod
    def _part(items: Sequence[Any], chosen: Masks) -> list[Any]:
        return [items[at] for at in np.flatnonzero(chosen).tolist()]

    def _ask(self, model: Model, rows: Sequence[int]) -> None:
        """Its answers are put in the data's terms; or, to imitate it, the data in its terms."""
        own = [*dict.fromkeys(label for label in self.rows.labels if label is not None)]

        def check(labels: ModelLabels) -> None:
            if self.imitate:
                return
            labels.check_numbering(own, "the data")
            if any(labels.find(label) is None for label in own):
                raise labels.mismatch([*map(str, own)], "the data")

        texts = (self.rows.texts[at] for at in rows)
        columns, lookup = decisions(
            model, texts, len(rows), new_progress(), at_once=_AT_ONCE, check=check
        )
        labels, matched = lookup.names, lookup.find_all(own)
        strays = [label for label, at in matched.items() if at is None]
        names = [*labels]
        if self.imitate:
            known = {label: labels[at] for label, at in matched.items() if at is not None}
            self._truth = [None if strays or x is None else known[x] for x in self.rows.labels]
            message = f"The model lacks the labels {quote_all(strays, 3)}, so no accuracy is given."
            self.warnings += [ResultWarning("unknown-labels", message)] * bool(strays)
        else:
            by_column = {at: label for label, at in matched.items()}
            names = [by_column.get(at, label) for at, label in enumerate(labels)]
        for row, column in zip(rows, columns, strict=True):
            self._answers[row] = names[column]
