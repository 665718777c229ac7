"""Removing a term from a row or inserting it into one, and the same edit with random words."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from whyso.audits.analysis.terms import KINDS, FieldSpan, TermIndex
from whyso.audits.audited_model import AuditedModel
from whyso.core.layout import CharacterClass
from whyso.core.records import Feature
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Input


@dataclass(frozen=True)
class TermEdit:
    """An edit of a row, and its control. `spans` were deleted, or mark where `inserted` went."""

    row: int
    edited: Input
    control: Input
    spans: list[FieldSpan]
    inserted: str = ""


class TermEditor:
    """Edits the part of each row that a model reads. What is inserted comes from discovery rows.

    Attributes:
        control_rows: The rows whose words have been inserted as controls.
    """

    def __init__(self, index: TermIndex, model: AuditedModel, seed: int) -> None:
        self._index, self._model, self._seed = index, model, seed
        self._discovery_end = model.rows.discovery_end
        # A row that failed gives no word, since the model may fail on any text with it.
        rows = index.words.rows[: index.words_in(self._discovery_end - 1).stop]
        self._control_words = np.flatnonzero(~np.isin(rows, [*model.failures()])).astype(np.int32)
        self.control_rows: set[int] = set()
        self._read = lru_cache(maxsize=4_096)(self._find_read_words)
        self._gaps = lru_cache(maxsize=4_096)(self._find_gaps)

    def removal(self, term: int, row: int) -> TermEdit | None:
        """Remove a term from a row. Return None where the model does not read it there."""
        segments, read = self._read(row)
        ranges = self._index.word_ranges(term, row)
        removed = {word for first, last in ranges for word in range(first, last)} & set(read)
        if not removed:
            return None
        others = [word for word in read if word not in removed]
        drawn = self._rng(row, len(removed)).permutation(others)[: len(removed)].tolist()
        spans = [self._index.span(word, word + 1) for word in sorted(removed)]
        random_spans = [self._index.span(word, word + 1) for word in sorted(drawn)]
        control = _without(segments, random_spans) if drawn else segments.document.input
        return TermEdit(row, _without(segments, spans), control, spans)

    def insertion(self, term: int, row: int) -> TermEdit | None:
        """Insert a term as one of the discovery rows has it, and about as far into the text."""
        index, segments = self._index, self._read(row)[0]
        occurrences = index.occurrences_of(term, self._discovery_end)
        source = occurrences[self._rng(row, 0).integers(len(occurrences))]
        first, last = int(index.first[source]), int(index.last[source])
        field = index.span(first, last).field
        if (text := segments.document.texts.get(field)) is None:
            return None
        gaps, is_line = self._gaps(row, field), KINDS[index.kinds[term]] == "header"
        position = gaps[0 if is_line else round(self._depth(first, last) * (len(gaps) - 1))]

        def insert(words: str) -> Input:
            spaced = _with_spacing(text, position, words, "\n" if is_line else " ")
            return segments.inserting(field, position, spaced)

        words, control = index.text(first, last), self._random_words(row, last - first)
        spans = [FieldSpan(field, (position, position))]
        return TermEdit(row, insert(words), insert(control), spans, words)

    def _find_read_words(self, row: int) -> tuple[Segments, list[int]]:
        """Return a row's segments, and those of its words that the model reads."""
        index, words = self._index, self._index.words_in(row)
        segments = self._model.segments(index.inputs[row])
        read = list(range(words.start, words.stop))
        for field, (low, high) in segments.windows.items():
            spans = ((word, index.span(word, word + 1)) for word in read)
            read = [word for word, (name, (a, b)) in spans if name != field or low <= a < b <= high]
        return segments, read

    def _find_gaps(self, row: int, field: FieldName) -> list[int]:
        """Return the positions between words, in the part of a text that is read."""
        segments, read = self._read(row)
        text, spans = segments.document.texts[field], (self._index.span(w, w + 1) for w in read)
        gaps = [start for name, (start, _) in spans if name == field and _is_gap(text, start)]
        if field not in segments.windows:
            gaps.append(len(text.rstrip()))
        return gaps or [0]

    def _depth(self, first: int, last: int) -> float:
        """Return the share of its text's other words that stand before a range of words."""
        row = self._index.words.rows[first]
        item, words = self._index.inputs[row], self._index.words_in(row)
        start, stop = words.start, words.stop
        if isinstance(item, tuple):
            border = start + int(np.searchsorted(self._index.words.starts[words], len(item[0]) + 1))
            start, stop = (start, border) if first < border else (border, stop)
        before, after = first - start, stop - last
        return float(before / (before + after or 1))

    def _random_words(self, row: int, count: int) -> str:
        drawn = self._rng(row, count).integers(len(self._control_words), size=count)
        words = self._control_words[drawn].tolist()
        self.control_rows.update(self._index.words.rows[words].tolist())
        return " ".join(self._index.text(word, word + 1) for word in words)

    def _rng(self, row: int, count: int) -> np.random.Generator:
        # The same for every term, so that their controls are one call.
        return np.random.default_rng([self._seed, row, count])


def _without(whole: Segments, spans: list[FieldSpan]) -> Input:
    features = tuple(Feature("", field, (span,)) for field, span in spans)
    segments = Segments(whole.document, features, "word", windows=whole.windows, cuts=whole.cuts)
    return segments.build(np.zeros((1, len(features)), dtype=bool))[0]


def _is_unspaced(character: str) -> bool:
    return CharacterClass.of(character) == CharacterClass.UNSPACED


def _is_gap(text: str, position: int) -> bool:
    return not position or text[position - 1].isspace() or _is_unspaced(text[position - 1])


def _with_spacing(text: str, position: int, words: str, separator: str) -> str:
    """Set words apart from their neighbours, except within a script that has no spaces."""

    def between(neighbour: str, own: str) -> str:
        is_apart = not neighbour.strip() or (_is_unspaced(neighbour) and _is_unspaced(own))
        return "" if is_apart else separator

    before, after = text[:position][-1:], text[position : position + 1]
    return between(before, words[0]) + words + between(after, words[-1])
