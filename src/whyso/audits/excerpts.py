"""Excerpts: the marked part of a row, short enough to keep in a summary."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from whyso.audits.analysis.terms import FieldSpan
from whyso.audits.result import Excerpt, ExcerptPiece
from whyso.audits.rows import AuditRows
from whyso.core.document import Document
from whyso.core.explanation import Explanation
from whyso.core.main_reasons import word_strengths
from whyso.core.types import Span
from whyso.formatting import elide, sanitize

_MAX_CHARACTERS = 400  # A longer text is cut down to what is marked.
_CONTEXT_CHARACTERS = 70
_MAX_MARKS = 6
_PAIR_SEPARATOR = ExcerptPiece(" ‖ ")
_HIGHLIGHT = ExcerptPiece("", strength=0.7)


def weighted_excerpt(
    rows: AuditRows, row: int, caption: str, why: Explanation, sign: int
) -> Excerpt:
    """Return a row with the strength of each word. A `sign` of -1 turns them round."""
    strengths = sign * word_strengths(why)
    if sum(len(str(field.value)) for field in why.fields) > _MAX_CHARACTERS:
        strengths[np.argsort(-np.abs(strengths), kind="stable")[_MAX_MARKS:]] = 0
    texts = []
    for field in why.fields:
        text = str(field.value)
        is_long = len(sanitize(text)) > _MAX_CHARACTERS
        # In a long text, a word's first occurrence stands for all.
        marks = [
            (span, 0.0 if is_long and span != min(word.spans) else strength)
            for word, strength in zip(why.features, strengths.tolist(), strict=False)
            if word.field == field.name
            for span in word.spans
        ]
        pieces, position = [], 0
        for (start, end), strength in sorted(marks):
            if start > position:
                pieces.append(ExcerptPiece(sanitize(text[position:start])))
            pieces.append(ExcerptPiece(sanitize(text[start:end]), strength))
            position = end
        if position < len(text):
            pieces.append(ExcerptPiece(sanitize(text[position:])))
        texts.append(pieces)
    return _excerpt(rows, row, caption, texts)


def marked_excerpt(
    rows: AuditRows,
    row: int,
    caption: str,
    spans: Sequence[FieldSpan],
    mark: ExcerptPiece = _HIGHLIGHT,
) -> Excerpt:
    """Return a row with some spans marked. A mark that has a text stands in their place."""
    texts = []
    for name, text in Document.of(rows.inputs[row]).texts.items():
        pieces, position = [], 0
        for start, end in _merge_spans(text, (span for field, span in spans if field == name)):
            space = " " if start == end == len(text) else ""
            pieces.append(ExcerptPiece(sanitize(text[position:start]) + space))
            pieces.append(replace(mark, text=sanitize(mark.text or text[start:end])))
            if start == end < len(text):
                pieces.append(ExcerptPiece(" "))
            position = end
        texts.append([*pieces, ExcerptPiece(sanitize(text[position:]))])
    return _excerpt(rows, row, caption, texts)


def _merge_spans(text: str, spans: Iterable[Span]) -> list[Span]:
    """Return the first few spans, where those that only white space parts are one."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and not text[merged[-1][1] : start].strip():
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged[:_MAX_MARKS]


def _excerpt(rows: AuditRows, row: int, caption: str, texts: list[list[ExcerptPiece]]) -> Excerpt:
    """Shorten the pieces of each text, round their strengths, and join the unmarked ones."""
    pieces = [piece for text in texts for piece in (_PAIR_SEPARATOR, *_shorten(text))][1:]
    joined: list[ExcerptPiece] = []
    for piece in pieces:
        is_long = len(piece.text) > _MAX_CHARACTERS
        text = f"{piece.text[:_MAX_CHARACTERS]}…" if is_long else piece.text
        piece = ExcerptPiece(text, round(piece.strength, 2), piece.edit)
        if joined and not _is_marked(piece) and not _is_marked(joined[-1]):
            joined[-1] = ExcerptPiece(joined[-1].text + text)
        elif text:
            joined.append(piece)
    return Excerpt(int(rows.numbers[row]), rows.ids[row], caption, tuple(joined))


def _shorten(pieces: list[ExcerptPiece]) -> list[ExcerptPiece]:
    """Cut a long text down to its marked pieces, with some context around each."""
    if sum(len(piece.text) for piece in pieces) <= _MAX_CHARACTERS:
        return pieces
    groups = [list(group) for _, group in groupby(pieces, _is_marked)]
    context = _CONTEXT_CHARACTERS if any(map(_is_marked, pieces)) else _MAX_CHARACTERS // 2
    shortened = []
    for at, group in enumerate(groups):
        if _is_marked(group[0]):
            shortened += group
            continue
        text = "".join(piece.text for piece in group)
        keep_start, keep_end = at > 0 or len(groups) == 1, at < len(groups) - 1
        shortened.append(
            ExcerptPiece(elide(text, context, keep_start=keep_start, keep_end=keep_end))
        )
    return shortened


def _is_marked(piece: ExcerptPiece) -> bool:
    return bool(piece.strength or piece.edit)
