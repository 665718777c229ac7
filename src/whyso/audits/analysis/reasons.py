"""The gate: the decisions that rest on what the user listed as poor reasons."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from whyso.api.reasons import ReasonEdit, ReasonEdits
from whyso.audits.analysis import excerpts
from whyso.audits.analysis.corpus import Spot
from whyso.audits.analysis.subject import Subject
from whyso.audits.classes import UNKNOWN
from whyso.audits.result import AuditFinding, Excerpt, Gate
from whyso.audits.rows import Rows, Unreadable
from whyso.audits.statements import Obstacle, gate_statement
from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, SettingError, quote, quote_all
from whyso.core.records import ResultWarning
from whyso.core.segments import Segments
from whyso.core.types import Input, Scores
from whyso.units.reasons import PoorReasons, find_reason, is_plain_word, parts_of_entry
from whyso.views.passage import TextRun

_EXAMPLES = 6
_AT_ONCE = 5_000  # Rows.
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrtf])")


@dataclass(frozen=True)
class Verdict:
    gate: Gate
    finding: AuditFinding
    warnings: tuple[ResultWarning, ...]


@dataclass
class _Results:
    """Of the tests of some reasons. Rows are given by their position."""

    absent: set[str] = field(default_factory=set)
    held: set[str] = field(default_factory=set)
    holding: set[int] = field(default_factory=set)
    resting: list[int] = field(default_factory=list)
    untested: dict[int, Obstacle] = field(default_factory=dict)
    unreadable: int = 0  # The rows that could not be read, and may hold a reason.
    examples: list[Excerpt] = field(default_factory=list)


def check_held(rows: Rows, reasons: PoorReasons) -> None:
    """A limit that no row could break would pass a misspelt list."""
    if any(ReasonEdits(reasons, _whole(each)).is_held for each in rows.inputs):
        return
    if not any(_may_hold(row, reasons) for row in rows.unreadable):
        raise InputError(
            "No row holds any of the poor reasons, so the limit would test nothing. Check their "
            "spelling, give each on its own, or audit rows that hold them."
        )


def judge_reasons(subject: Subject, reasons: PoorReasons, limit: float | None) -> Verdict:
    """On every row, whatever the sample, and with fresh calls only."""
    results = _test(subject, reasons)
    gate = _gate(subject, results, limit)
    if limit is not None and gate.passed:
        _check_other_reading(subject, reasons, results.held, limit)
    obstacles = Counter(results.untested.values())
    obstacles["unreadable"] += results.unreadable
    statement = gate_statement(gate, len(results.holding), +obstacles)
    rows = subject.rows.numbered(results.resting)
    finding = AuditFinding("poor-reasons", statement, rows, (*results.examples,))
    return Verdict(gate, finding, (*_warnings(results.absent),))


def _test(subject: Subject, reasons: PoorReasons) -> _Results:
    inputs = subject.rows.inputs
    results = _Results({*ReasonEdits(reasons, _whole(inputs[0])).absent})
    for start in range(0, len(inputs), _AT_ONCE):
        tests: dict[int, dict[ReasonEdit, Input]] = {}
        for row in range(start, min(start + _AT_ONCE, len(inputs))):
            edits = ReasonEdits(reasons, _whole(inputs[row]))
            results.absent.intersection_update(edits.absent)
            if edits.is_held:
                results.held |= edits.held
                results.holding.add(row)
                tests[row] = _readable_edits(subject, row, reasons, edits, results)
        _run(subject, {row: own for row, own in tests.items() if own}, results)
    for each in subject.rows.unreadable:
        results.unreadable += _may_hold(each, reasons)
        results.absent -= {word for word in results.absent if _holds(each, word)}
    return results


def _readable_edits(
    subject: Subject, row: int, reasons: PoorReasons, edits: ReasonEdits, results: _Results
) -> dict[ReasonEdit, Input]:
    """The edits of the part that the model reads. A reason that they miss makes a row untested."""
    item = subject.rows.inputs[row]
    try:
        if (read := subject.segments(item)).windows or read.cuts:
            edits = ReasonEdits(reasons, read)
    except (InputError, ModelError):
        results.untested[row] = "failed"
        return {}
    if edits.unread or edits.untested or not edits:
        results.untested[row] = "unread" if edits.unread else "unchanged"
    return edits.inputs


def _run(subject: Subject, tests: dict[int, dict[ReasonEdit, Input]], results: _Results) -> None:
    inputs = [x for row, own in tests.items() for x in (subject.rows.inputs[row], *own.values())]
    every = subject.work.score(subject.index, inputs, "Testing the poor reasons", fresh=True)[0]
    parts = np.split(every, np.cumsum([1 + len(own) for own in tests.values()], dtype=np.intp))
    for (row, edits), scores in zip(tests.items(), parts, strict=False):
        before, *after = subject.classes.decide(scores).tolist()
        flips = [at for at, decided in enumerate(after) if decided not in (before, UNKNOWN)]
        if flips and before != UNKNOWN:
            results.resting.append(row)
            results.untested.pop(row, None)
            if len(results.examples) < _EXAMPLES:
                both = scores[[0, 1 + flips[0]]]
                results.examples.append(_example(subject, row, [*edits][flips[0]], both))
        elif UNKNOWN in (before, *after):
            results.untested[row] = "failed"


def _gate(subject: Subject, results: _Results, limit: float | None) -> Gate:
    """A row that fails and holds no reason is no decision."""

    def counted() -> Gate:
        rows, faults = subject.rows.inputs, subject.work.dispatcher.faults[subject.index]
        decided = sum(at in results.holding or item not in faults for at, item in enumerate(rows))
        untested = len(results.untested) + results.unreadable
        return Gate(decided + results.unreadable, len(results.resting), untested, limit)

    gate = counted()
    is_sample = len(subject.scores) < len(subject.rows)
    if is_sample and limit is not None and gate.passed and gate.resting + gate.untested:
        # It passes by the number of the other rows, so those must be decisions.
        subject.work.score(subject.index, subject.rows.inputs, "Predicting")
        return counted()
    return gate


def _check_other_reading(
    subject: Subject, reasons: PoorReasons, held: set[str], limit: float
) -> None:
    """An entry that no row holds may be several words, or a word with some decoration.

    So may one that ends in a full stop, which a few rows hold by chance.
    """
    doubtful = (word for word in _words_of(reasons) if word not in held or word.endswith("."))
    if not (parts := {entry: own for entry in doubtful if (own := parts_of_entry(entry))}):
        return
    more = [part for own in parts.values() for part in own]
    results = _test(subject, replace(reasons, words=[*reasons.words, *more]))
    if not _gate(subject, results, limit).passed:
        found = [part for part in more if part in results.held] or more
        unclear = [entry for entry, own in parts.items() if {*own} & {*found}]
        raise SettingError(
            f"It is not clear what the poor reason {quote_all(unclear, 5)} means: the model passes "
            f"the limit with it, and fails with {quote_all(found, 5)} listed. If such words are "
            "meant, list each on its own. If the whole is meant, write it as "
            f"{quote(f'{unclear[0]} (phrase)', 200)}."
        )


def _words_of(reasons: PoorReasons) -> list[str]:
    return [*reasons.words, *(word for group in reasons.groups for word in group)]


def _whole(item: Input) -> Segments:
    return Segments(Document.of(item), (), "word")


def _may_hold(row: Unreadable, reasons: PoorReasons) -> bool:
    if row.content is None:
        return True
    words = _words_of(reasons)
    # In a row as its file has it, only a plain word can be known to be absent.
    is_certain = row.is_exact or (not reasons.patterns and all(map(is_plain_word, words)))
    is_certain &= "\N{REPLACEMENT CHARACTER}" not in row.content or "".join(words).isascii()
    if row.content.strip() and (reasons.fields or not is_certain):
        return True
    found = (re.search(pattern, row.content) for pattern in reasons.patterns)
    return any(_holds(row, word) for word in words) or any(m and m[0].strip() for m in found)


def _holds(row: Unreadable, word: str) -> bool:
    """Also where JSON has escaped some characters, and in either text of a pair."""
    content = row.content or ""
    plain = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else " ", content)
    return any(find_reason(word, None, text) for text in {content, plain})


def _example(subject: Subject, row: int, edit: ReasonEdit, scores: Scores) -> Excerpt:
    texts = Document.of(subject.rows.inputs[row]).texts
    spots = [
        Spot(each.field, span)
        for each in edit.found
        for span in each.spans or [(0, len(texts[each.field]))]
    ]
    swapped = edit.replacements and f"with {quote_all(dict.fromkeys(edit.replacements), 4)} instead"
    caption = (
        f"decided {subject.answer(scores[0])}; {swapped or 'without it'}, "
        f"{subject.answer(scores[1])}"
    )
    return excerpts.marked(subject.rows, row, caption, spots, TextRun("", edit="deleted"))


def _warnings(absent: set[str]) -> Iterator[ResultWarning]:
    if absent:
        yield ResultWarning(
            "absent-reason",
            f"No row holds {quote_all(sorted(absent), 8)}, so nothing is known of the "
            "model's reliance on that. Check the spelling.",
        )
