"""The decisions that rest on what the user listed as poor reasons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from whyso.audits.analysis import excerpts
from whyso.audits.analysis.corpus import Spot
from whyso.audits.analysis.edits import uncut
from whyso.audits.analysis.subject import Subject
from whyso.audits.classes import UNKNOWN
from whyso.core.audit import AuditFinding, Excerpt, Gate
from whyso.core.document import Document
from whyso.core.errors import Error, InputError, listing
from whyso.core.records import Notice
from whyso.core.segments import Segments
from whyso.core.types import Input, Scores
from whyso.methods.reasons import ReasonEdit, ReasonEdits
from whyso.units.reasons import PoorReasons
from whyso.views.audit.words import gate_statement
from whyso.views.passage import Run

_EXAMPLES = 6
_AT_ONCE = 5_000  # Rows.


@dataclass(frozen=True)
class Verdict:
    gate: Gate
    finding: AuditFinding
    warnings: tuple[Notice, ...]


def check_held(inputs: Sequence[Input], reasons: PoorReasons) -> None:
    """A limit that no row could break would pass a misspelt list."""
    if not any(ReasonEdits(reasons, Segments(Document.of(each), (), "word")) for each in inputs):
        raise InputError(
            "No row holds any of the poor reasons, so the limit would test nothing. Check their "
            "spelling, give each on its own, or audit rows that hold them."
        )


def judge_reasons(subject: Subject, reasons: PoorReasons, limit: float | None) -> Verdict:
    """On every row, whatever the sample: only those that hold a reason cost any call."""
    resting, examples, count = [], list[Excerpt](), len(subject.rows)
    failed, untested = {*subject.faults}, set[int]()
    absent: set[str] | None = None
    for start in range(0, count, _AT_ONCE):
        tests: dict[int, dict[ReasonEdit, Input]] = {}
        for row in range(start, min(start + _AT_ONCE, count)):
            own = ReasonEdits(reasons, _whole(subject, row))
            absent = {*own.absent} if absent is None else absent & {*own.absent}
            tests |= {row: own.inputs} if own else {}
        inputs = [
            x for row, own in tests.items() for x in (subject.rows.inputs[row], *own.values())
        ]
        parts = np.split(subject.score(inputs), np.cumsum([1 + len(own) for own in tests.values()]))
        for (row, edits), scores in zip(tests.items(), parts, strict=False):
            before, *after = subject.classes.decide(scores).tolist()
            flips = [at for at, decided in enumerate(after) if decided not in (before, UNKNOWN)]
            if flips and before != UNKNOWN:
                resting.append(row)
                if len(examples) < _EXAMPLES:
                    both = scores[[0, 1 + flips[0]]]
                    examples.append(_example(subject, row, [*edits][flips[0]], both))
            elif UNKNOWN in (before, *after):
                untested.add(row)
    gate = Gate(count - len(failed - untested - {*resting}), len(resting), len(untested), limit)
    finding = AuditFinding(
        "poor-reasons", gate_statement(gate), subject.rows.numbered(resting), (*examples,)
    )
    return Verdict(gate, finding, (*_warnings(absent or set()),))


def _whole(subject: Subject, row: int) -> Segments:
    item = subject.rows.inputs[row]
    try:
        return uncut(subject.model, item)
    except Error:  # The model cannot take this row, which is on record already.
        return Segments(Document.of(item), (), "word")


def _example(subject: Subject, row: int, edit: ReasonEdit, scores: Scores) -> Excerpt:
    texts = Document.of(subject.rows.inputs[row]).texts
    spots = [
        Spot(each.field, span)
        for each in edit.found
        for span in each.spans or [(0, len(texts[each.field]))]
    ]
    swapped = edit.replacements and f"with {listing(dict.fromkeys(edit.replacements), 4)} instead"
    caption = (
        f"decided {subject.answer(scores[0])}; {swapped or 'without it'}, "
        f"{subject.answer(scores[1])}"
    )
    return excerpts.marked(subject.rows, row, caption, spots, Run("", edit="deleted"))


def _warnings(absent: set[str]) -> Iterator[Notice]:
    if absent:
        yield Notice(
            "absent-reason",
            f"No row holds {listing(sorted(absent), 8)}, so nothing is known of the "
            "model's reliance on that. Check the spelling.",
        )
