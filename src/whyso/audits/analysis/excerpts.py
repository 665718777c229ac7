"""The telling part of a row, small enough to keep in a report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from whyso.audits.analysis.corpus import Corpus, Spot
from whyso.audits.analysis.edits import Edit
from whyso.audits.result import Excerpt, Piece
from whyso.audits.rows import Rows
from whyso.core.document import Document
from whyso.core.explanation import Explanation
from whyso.core.types import Span
from whyso.formatting import sanitize
from whyso.views.explanation.highlights import passages
from whyso.views.explanation.weights import strengths
from whyso.views.passage import Passage, TextRun

_SHORT = 400  # Characters. A longer text is cut down to what is marked.
_AROUND = 70
_MARKS = 6
_BETWEEN = TextRun(" ‖ ")
_HIGHLIGHT = TextRun("", strength=0.7)


def weighed(rows: Rows, row: int, caption: str, why: Explanation | str, side: int) -> Excerpt:
    """With its weights, where it has been explained. A `side` of -1 turns their signs."""
    if isinstance(why, str):
        return marked(rows, row, caption, ())
    shares = side * np.array(strengths(why))
    if sum(len(str(field.value)) for field in why.fields) > _SHORT:
        shares[np.argsort(-np.abs(shares), kind="stable")[_MARKS:]] = 0
    fields, seen = [], set()
    for passage in passages(why, shares.tolist()):
        runs, long = [], passage.length > _SHORT
        for run in passage.runs:
            # Of a long text, a word's first occurrence stands for all.
            runs.append(TextRun(run.text) if long and run.feature in seen else run)
            seen.add(run.feature)
        fields.append(runs)
    return _excerpt(rows, row, caption, fields)


def marked(
    rows: Rows, row: int, caption: str, spots: Sequence[Spot], mark: TextRun = _HIGHLIGHT
) -> Excerpt:
    """With `mark` on the spots. One that has a text of its own stands in their place."""
    fields = []
    for name, text in Document.of(rows.inputs[row]).texts.items():
        runs, done = [], 0
        for start, end in _joined(text, (span for field, span in spots if field == name)):
            own = replace(mark, text=sanitize(mark.text or text[start:end]))
            runs += [TextRun(sanitize(text[done:start]) + " " * (start == end == len(text))), own]
            runs += [TextRun(" ")] * (start == end < len(text))
            done = end
        fields.append([*runs, TextRun(sanitize(text[done:]))])
    return _excerpt(rows, row, caption, fields)


def edited(rows: Rows, edit: Edit, caption: str) -> Excerpt:
    mark = TextRun(edit.inserted, edit="inserted" if edit.inserted else "deleted")
    return marked(rows, edit.row, caption, edit.spots, mark)


def spots_of(corpus: Corpus, term: int, row: int) -> list[Spot]:
    near = corpus.occurrences_in(row)
    own = corpus.terms[near] == term
    return [*map(corpus.spot, corpus.first[near][own], corpus.last[near][own])]


def _joined(text: str, spans: Iterable[Span]) -> list[Span]:
    """The first few stretches, where spans that only white space parts are one."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and not text[found[-1][1] : start].strip():
            start, end = found[-1][0], max(end, found.pop()[1])
        found.append((start, end))
    return found[:_MARKS]


def _excerpt(rows: Rows, row: int, caption: str, fields: list[list[TextRun]]) -> Excerpt:
    pieces: list[Piece] = []
    for at, runs in enumerate(fields):
        passage = Passage(None, runs)
        if passage.length > _SHORT:
            runs = passage.excerpt(_AROUND if any(run.marked for run in runs) else _SHORT // 2)
        for run in [_BETWEEN] * bool(at) + runs:
            text = run.text if len(run.text) <= _SHORT else f"{run.text[:_SHORT]}…"
            piece = Piece(text, round(run.strength, 2), run.edit)
            if pieces and Piece(piece.text) == piece and Piece(pieces[-1].text) == pieces[-1]:
                piece = Piece(pieces.pop().text + piece.text)
            pieces += [piece] * bool(piece.text)
    return Excerpt(int(rows.numbers[row]), rows.ids[row], caption, (*pieces,))
