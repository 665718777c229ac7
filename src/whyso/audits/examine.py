"""The course of an audit, from the first predictions to the findings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whyso.audits.analysis import doubts, mistakes, second
from whyso.audits.analysis.corpus import Corpus
from whyso.audits.analysis.drivers import Ranking
from whyso.audits.analysis.edits import Editor
from whyso.audits.analysis.grounds import Counts
from whyso.audits.analysis.reasons import judge_reasons
from whyso.audits.analysis.reliance import Training, candidates_of, reliance_findings
from whyso.audits.analysis.subject import Subject
from whyso.audits.analysis.tally import Survey, survey
from whyso.audits.analysis.trials import Candidate, Outcome, run_trials
from whyso.audits.classes import UNKNOWN, Classes
from whyso.audits.job.work import Work
from whyso.audits.result import Audit, Failure, Second
from whyso.audits.rows import Rows
from whyso.audits.truth import refuse_ids, truth_of
from whyso.core.errors import Error, InputError
from whyso.core.records import ModelRecord, ResultWarning, Value
from whyso.core.types import Indices
from whyso.methods.pick import submodular_pick
from whyso.units.reasons import PoorReasons

_DRIVERS = 12
_PICKED = 5
_MANY = 200  # From so many explanations on, a term needs more texts to count.
_TRIES = (40, 100)  # As many as there are explanations, within this range.


@dataclass(frozen=True)
class Brief:
    """What the user asks of the rows. No stored result depends on it."""

    train: Rows | None
    sample: int | None
    errors_only: bool
    poor_reasons: PoorReasons | None
    limit: float | None

    def facts(self, rows: Rows) -> dict[str, object]:
        """By which a later run tells what has changed."""
        return {
            "the labels": rows.label_digest,
            "the training data": self.train and [self.train.digest, self.train.label_digest],
            "the rows to explain": [self.sample, self.errors_only],
            "the poor reasons": repr(self.poor_reasons),
            "the limit": self.limit,
        }


class Examination:
    """Making one does the long part of the work: every prediction and explanation."""

    def __init__(
        self,
        work: Work,
        models: Sequence[tuple[ModelRecord, Classes]],
        rows: Rows,
        brief: Brief,
    ) -> None:
        self._work, self._rows, self._brief = work, rows, brief
        self._records, (record, classes) = [own for own, _ in models], models[0]
        truth, self._warnings = truth_of(rows, classes, record.task, "the data")
        self._taught = None
        if brief.train:
            self._taught, warnings = truth_of(
                brief.train, classes, record.task, "the training data"
            )
            self._warnings += warnings
        for own, need in ((truth, brief.errors_only), (self._taught, brief.train)):
            if need and own is not None and (own == UNKNOWN).all():
                what = "Errors need" if own is truth else "The training data needs"
                raise InputError(f"{what} labels. Name their column with label= or --label.")
        count = len(rows) if brief.errors_only else min(brief.sample or len(rows), len(rows))
        self.subjects = [
            Subject.of(work, at, own, rows, truth, count) for at, (_, own) in enumerate(models)
        ]
        first = self.subjects[0]
        if doubts.is_below_chance(first):
            refuse_ids(rows, classes)
        eligible = first.errors if brief.errors_only else first.answered
        self.wanted: list[int] = eligible[: brief.sample].tolist()
        for subject in self.subjects:
            wanted = {rows.keys[row]: rows.inputs[row] for row in self.wanted}
            work.explain(subject.index, wanted, subject.classes.target)

    def result(self, settings: dict[str, Value], versions: dict[str, str]) -> Audit:
        rows, brief, first = self._rows, self._brief, self.subjects[0]
        labels, least = first.classes.labels, 5 if len(self.wanted) >= _MANY else 3
        corpus = Corpus(rows.inputs, rows.distinct, least)
        training = self._training(corpus)
        surveys = [self._survey(corpus, subject) for subject in self.subjects]
        tally, explained = surveys[0].tally, {*surveys[0].explained}
        free = np.flatnonzero(rows.distinct & (np.arange(len(rows)) >= rows.boundary))
        editors = [
            Editor(corpus, s.segments, rows.boundary, self._work.seed, s.failed)
            for s in self.subjects
        ]
        outcomes = self._outcomes(corpus, surveys, editors, training, free)

        audited = Counts.of(corpus, first.truth, len(labels))
        relied = reliance_findings(corpus, first, outcomes[0], audited, training)
        shortcuts = [each for each, finding in relied.items() if finding.kind == "shortcut"]
        verdict = brief.poor_reasons and judge_reasons(first, brief.poor_reasons, brief.limit)
        of_errors = [
            Ranking(corpus, each.errors, each.ends, least=3, limit=len(rows))
            for each in (tally, *surveys[0].others)
        ]
        findings = [
            *([verdict.finding] if verdict else ()),
            *relied.values(),
            *mistakes.error_findings(corpus, first, of_errors, editors[0], explained),
            *mistakes.label_findings(corpus, first, shortcuts, explained),
        ]
        other = None
        if len(self.subjects) > 1:
            contrasts = second.contrasts_of(corpus, first, *outcomes)
            findings.append(second.disagreement(first, self.subjects[1], contrasts, explained))
            other = Second(self._records[1], self.subjects[1].accuracy, (*contrasts,))
        ranking = Ranking(corpus, tally.every, tally.ends, least=least, limit=len(rows))
        failures = self._failures(surveys)
        return Audit(
            findings=(*findings, *doubts.untrusted(first, surveys[0])),
            gate=verdict.gate if verdict else None,
            labels=labels,
            drivers=tuple(ranking.drivers(label, _DRIVERS) for label in range(len(labels))),
            scale=tally.scale,
            representative=tuple(
                first.shown(tally.rows[at], explained=True)
                for at in submodular_pick(tally.leading, _PICKED)
            ),
            rows=len(rows) + len(rows.failures),
            audited=len(first.scores),
            explained=len(explained),
            accuracy=first.accuracy,
            failures=failures,
            warnings=(
                *self._warnings,
                *(verdict.warnings if verdict else ()),
                *doubts.warnings_of(first, surveys[0], training, free=len(free), failed=failures),
            ),
            model=self._records[0],
            second=other,
            settings=settings,
            versions=versions,
        )

    def _training(self, corpus: Corpus) -> Training | None:
        if (rows := self._brief.train) is None or self._taught is None:
            return None
        if rows.failures:
            message = (
                f"{len(rows.failures):,} training row(s) are left out. {rows.failures[0].reason}"
            )
            self._warnings.append(ResultWarning("unread-training", message))
        own = Corpus(rows.inputs, rows.distinct, corpus.keys)
        size = len(self.subjects[0].classes.labels)
        return Training(rows, self._taught, own, Counts.of(own, self._taught, size))

    def _survey(self, corpus: Corpus, subject: Subject) -> Survey:
        mistaken = np.full(len(self._rows), UNKNOWN)
        mistaken[subject.errors] = subject.decided[subject.errors]
        found = survey(
            corpus,
            subject.classes,
            self.wanted,
            boundary=self._rows.boundary,
            mistaken=mistaken,
            explanation=subject.explanation,
        )
        if self.wanted and not found.explained:
            row, fault = next(iter(found.faults.items()))
            raise Error(f"No row could be explained. For row {self._rows.numbers[row]}: {fault}")
        return found

    def _outcomes(
        self,
        corpus: Corpus,
        surveys: Sequence[Survey],
        editors: Sequence[Editor],
        training: Training | None,
        free: Indices,
    ) -> list[dict[Candidate, Outcome]]:
        """Every model is tried on the candidates of all."""
        first, boundary = self.subjects[0], self._rows.boundary
        truth = np.where(np.arange(len(self._rows)) < boundary, first.truth, UNKNOWN)
        counts = Counts.of(corpus, truth, len(first.classes.labels))
        found: list[Candidate] = []
        least = 3 if len(self.wanted) >= _MANY else 2
        for tally in (each for own in surveys for each in (own.tally, *own.others)):
            ranking = Ranking(corpus, *tally.finding(), least=least, limit=boundary)
            found += candidates_of(corpus, ranking, training.counts if training else None, counts)
        found, tries = [*dict.fromkeys(found)], int(np.clip(len(self.wanted), *_TRIES))
        trials = (
            run_trials(corpus, editor, subject, found, free=free, tries=tries)
            for subject, editor in zip(self.subjects, editors, strict=True)
        )
        return [dict(zip(found, own, strict=True)) for own in trials]

    def _failures(self, surveys: Sequence[Survey]) -> tuple[Failure, ...]:
        found = [*self._rows.failures]
        for subject, own in zip(self.subjects, surveys, strict=True):
            whose = "With the second model: " * subject.index
            faults = (own.faults | subject.failed).items()
            found += [Failure(int(self._rows.numbers[row]), whose + fault) for row, fault in faults]
        return tuple(sorted(found, key=lambda each: each.row))
