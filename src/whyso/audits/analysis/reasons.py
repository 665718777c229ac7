"""The decisions that rest on what the user listed as poor reasons."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from whyso.audits.analysis import excerpts
from whyso.audits.analysis.corpus import Spot
from whyso.audits.analysis.edits import uncut
from whyso.audits.analysis.subject import Subject
from whyso.audits.classes import UNKNOWN
from whyso.core.audit import AuditFinding, Excerpt, Gate
from whyso.core.document import Document
from whyso.core.errors import Error, listing
from whyso.core.records import Notice
from whyso.core.segments import Segments
from whyso.core.types import Scores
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


def judge_reasons(subject: Subject, reasons: PoorReasons, limit: float | None) -> Verdict:
    """On every audited row, explained or not."""
    resting, untested, examples = [], 0, list[Excerpt]()
    absent: set[str] | None = None
    for start in range(0, len(subject.scores), _AT_ONCE):
        rows = range(start, min(start + _AT_ONCE, len(subject.scores)))
        tests = {row: ReasonEdits(reasons, _whole(subject, row)) for row in rows}
        scores = subject.score([item for own in tests.values() for item in own.inputs.values()])
        decided, done = subject.classes.decide(scores), 0
        for row, own in tests.items():
            absent = {*own.absent} if absent is None else absent & {*own.absent}
            after, first, done = decided[done : done + len(own)], done, done + len(own)
            flips = np.flatnonzero((after != subject.decided[row]) & (after != UNKNOWN))
            if len(flips) and subject.decided[row] != UNKNOWN:
                resting.append(row)
                if len(examples) < _EXAMPLES:
                    edit = [*own.inputs][flips[0]]
                    examples.append(_example(subject, row, edit, scores[first + flips[0]]))
            elif len(own) and UNKNOWN in (subject.decided[row], *after):
                untested += 1
    gate = Gate(len(subject.scores), len(resting), untested, limit)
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


def _example(subject: Subject, row: int, edit: ReasonEdit, after: Scores) -> Excerpt:
    texts = Document.of(subject.rows.inputs[row]).texts
    spots = [
        Spot(each.field, span)
        for each in edit.found
        for span in each.spans or [(0, len(texts[each.field]))]
    ]
    swapped = edit.replacements and f"with {listing(dict.fromkeys(edit.replacements), 4)} instead"
    caption = (
        f"decided {subject.answer(subject.scores[row])}; {swapped or 'without it'}, "
        f"{subject.answer(after)}"
    )
    return excerpts.marked(subject.rows, row, caption, spots, Run("", edit="deleted"))


def _warnings(absent: set[str]) -> Iterator[Notice]:
    if absent:
        yield Notice(
            "absent-reason",
            f"No audited row holds {listing(sorted(absent), 8)}, so nothing is known of the "
            "model's reliance on that. Check the spelling.",
        )
