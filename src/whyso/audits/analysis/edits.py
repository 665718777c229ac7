"""Removing a term from a row and inserting it into another, and the same with random words."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from whyso.audits.analysis.corpus import KINDS, Corpus, Spot
from whyso.core.layout import CharacterClass
from whyso.core.records import Feature
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Input


@dataclass(frozen=True)
class Edit:
    """An edit of a row and its control. `spots` were deleted, or mark where `inserted` went."""

    row: int
    edited: Input
    control: Input
    spots: tuple[Spot, ...]
    inserted: str = ""


class Editor:
    """Edits only what the model reads. The rows before `boundary` lend the words to insert."""

    def __init__(
        self,
        corpus: Corpus,
        segments: Callable[[Input], Segments],
        boundary: int,
        seed: int,
        failed: Collection[int],
    ) -> None:
        """`failed` are rows that lend no word, since the model may fail on any text with it."""
        self._corpus, self._segments, self._boundary, self._seed = corpus, segments, boundary, seed
        owners = corpus.words.rows[: corpus.words_in(boundary - 1).stop]
        self._lent = np.flatnonzero(~np.isin(owners, [*failed])).astype(np.int32)
        self.lenders: set[int] = set()  # The rows whose words were inserted at random.
        self._read = lru_cache(maxsize=4_096)(self._reading)
        self._gaps = lru_cache(maxsize=4_096)(self._gaps_in)

    def removal(self, term: int, row: int) -> Edit | None:
        """None where the model does not read the term in this row."""
        corpus, near = self._corpus, self._corpus.occurrences_in(row)
        whole, read = self._read(row)
        own = corpus.terms[near] == term
        runs = zip(corpus.first[near][own].tolist(), corpus.last[near][own].tolist(), strict=True)
        gone = {word for run in runs for word in range(*run)} & {*read}
        if not gone:
            return None
        others = [word for word in read if word not in gone]
        drawn = self._random(row, len(gone)).permutation(others)[: len(gone)].tolist()
        spots, random = ([corpus.spot(at, at + 1) for at in sorted(each)] for each in (gone, drawn))
        control = _without(whole, random) if random else whole.document.input
        return Edit(row, _without(whole, spots), control, (*spots,))

    def insertion(self, term: int, row: int) -> Edit | None:
        """As it stands in one of the rows that it was found in, and about as far into the text."""
        corpus, whole = self._corpus, self._read(row)[0]
        own = corpus.occurrences_of(term)
        own = own[corpus.rows[own] < self._boundary]
        at = own[self._random(row, 0).integers(len(own))]
        first, last = int(corpus.first[at]), int(corpus.last[at])
        field, around = corpus.spot(first, last).field, corpus.words_in(corpus.rows[at])
        if (text := whole.document.texts.get(field)) is None:
            return None
        before, after = self._around(first, last, around)
        gaps = self._gaps(row, field)
        is_line = KINDS[corpus.kinds[term]] == "header"
        place = gaps[0 if is_line else round(before / (before + after or 1) * (len(gaps) - 1))]

        def into(words: str) -> Input:
            new = _spaced(text, place, words, "\n" if is_line else " ")
            return whole.inserting(field, place, new)

        words = corpus.written(first, last)
        spots = (Spot(field, (place, place)),)
        return Edit(row, into(words), into(self._random_words(row, last - first)), spots, words)

    def _gaps_in(self, row: int, field: FieldName) -> list[int]:
        """The places between words, in the part that is read."""
        whole, read = self._read(row)
        text, spots = whole.document.texts[field], (self._corpus.spot(w, w + 1) for w in read)
        gaps = [start for own, (start, _) in spots if own == field and _is_gap(text, start)]
        return gaps + [len(text.rstrip())] * (field not in whole.windows) or [0]

    def _around(self, first: int, last: int, row: slice) -> tuple[int, int]:
        """How many words of the same text stand before and after a run."""
        corpus = self._corpus
        item = corpus.inputs[corpus.words.rows[first]]
        border = row.stop
        if isinstance(item, tuple):
            border = row.start + int(np.searchsorted(corpus.words.starts[row], len(item[0]) + 1))
        start, stop = (row.start, border) if first < border else (border, row.stop)
        return first - start, stop - last

    def _random_words(self, row: int, count: int) -> str:
        drawn = self._lent[self._random(row, count).integers(len(self._lent), size=count)].tolist()
        self.lenders.update(self._corpus.words.rows[drawn].tolist())
        return " ".join(self._corpus.written(at, at + 1) for at in drawn)

    def _random(self, row: int, count: int) -> np.random.Generator:
        # The same for every term, so that their controls are one call.
        return np.random.default_rng([self._seed, row, count])

    def _reading(self, row: int) -> tuple[Segments, list[int]]:
        corpus, own = self._corpus, self._corpus.words_in(row)
        whole = self._segments(corpus.inputs[row])
        read = [*range(own.start, own.stop)]
        for field, (low, high) in whole.windows.items():
            spots = ((word, corpus.spot(word, word + 1)) for word in read)
            read = [w for w, (name, (a, b)) in spots if name != field or low <= a < b <= high]
        return whole, read


def _without(whole: Segments, spots: list[Spot]) -> Input:
    features = tuple(Feature("", field, (span,)) for field, span in spots)
    cut = Segments(whole.document, features, "word", windows=whole.windows, cuts=whole.cuts)
    return cut.build(np.zeros((1, len(features)), dtype=bool))[0]


def _is_gap(text: str, at: int) -> bool:
    return (
        not at
        or text[at - 1].isspace()
        or CharacterClass.of(text[at - 1]) == CharacterClass.UNSPACED
    )


def _spaced(text: str, at: int, words: str, gap: str) -> str:
    """Set apart from its neighbours, except within a script that has no spaces."""

    def between(neighbour: str, own: str) -> str:
        unspaced = (
            neighbour
            and CharacterClass.of(neighbour) == CharacterClass.of(own) == CharacterClass.UNSPACED
        )
        return "" if not neighbour.strip() or unspaced else gap

    return between(text[:at][-1:], words[0]) + words + between(text[at : at + 1], words[-1])
