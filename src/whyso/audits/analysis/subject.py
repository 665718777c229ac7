"""One model on the audited rows: what it decides, and why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whyso.audits.analysis import excerpts
from whyso.audits.classes import UNKNOWN, Classes
from whyso.audits.job.work import Work
from whyso.audits.result import Excerpt
from whyso.audits.rows import Rows
from whyso.core.document import Document
from whyso.core.explanation import Explanation
from whyso.core.segments import Segments
from whyso.core.types import Indices, Input, Scores
from whyso.formatting import label_text, number, percent


@dataclass(frozen=True)
class Subject:
    """`scores` are those of the audited rows, which come first. `decided` is for all rows."""

    work: Work
    index: int
    classes: Classes
    rows: Rows
    truth: Indices
    scores: Scores
    decided: Indices
    faults: dict[int, str]

    @classmethod
    def of(
        cls, work: Work, index: int, classes: Classes, rows: Rows, truth: Indices, count: int
    ) -> "Subject":
        scores, faults = work.score(index, rows.inputs[:count], "Predicting")
        decided = np.full(len(rows), UNKNOWN)
        decided[:count] = classes.decide(scores)
        return cls(work, index, classes, rows, truth, scores, decided, faults)

    @property
    def failed(self) -> dict[int, str]:
        """Each row that the model has failed on so far, also outside the audited ones, and why."""
        known = self.work.dispatcher.faults[self.index]
        others = {at: known[item] for at, item in enumerate(self.rows.inputs) if item in known}
        return {at: fault for at, fault in others.items() if at >= len(self.scores)} | self.faults

    @property
    def answered(self) -> Indices:
        return np.flatnonzero(self.decided != UNKNOWN)

    @property
    def judged(self) -> Indices:
        """The rows that have both a decision and a label."""
        return np.flatnonzero((self.decided != UNKNOWN) & (self.truth != UNKNOWN))

    @property
    def errors(self) -> Indices:
        return np.intersect1d(self.judged, np.flatnonzero(self.decided != self.truth))

    @property
    def accuracy(self) -> float | None:
        return round(1 - len(self.errors) / len(self.judged), 4) if len(self.judged) else None

    def score(self, inputs: Sequence[Input]) -> Scores:
        return self.work.score(self.index, inputs, "Experimenting")[0]

    def segments(self, item: Input) -> Segments:
        """An input with no features yet, and the part of it that the model reads."""
        reading = self.work.dispatcher.reading(self.index, item)
        return Segments(Document.of(item), (), "word", windows=reading.windows, cuts=reading.cuts)

    def explanation(self, row: int) -> Explanation | str:
        return self.work.store.explanation(self.index, self.rows.keys[row])

    def name(self, label: int) -> str:
        return label_text(self.classes.labels[label])

    def answer(self, scores: Scores) -> str:
        """A decision with its score."""
        label = int(self.classes.decide(scores[None])[0])
        score = float(self.classes.support(scores[None])[0, label])
        figure = (
            percent(score)
            if self.classes.decision_rule.probabilities
            else number(score, abs(score))
        )
        return f"{self.name(label)} ({figure})"

    def shown(self, row: int, explained: bool, note: str = "") -> Excerpt:
        """An audited row, with the weights for its decision."""
        truth = self.truth[row]
        caption = f"{note}decided {self.answer(self.scores[row])}"
        caption += f", labelled {self.name(truth)}" if truth != UNKNOWN else ""
        why = self.explanation(row) if explained else ""
        side = -1 if self.classes.target is not None and not self.decided[row] else 1
        return excerpts.weighed(self.rows, row, caption, why, side)
