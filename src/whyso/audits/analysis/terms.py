"""The index of where terms stand in texts: words, phrases, header lines, markup and addresses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from whyso.core.document import values_of
from whyso.core.types import FieldName, Indices, Input, Masks, Span
from whyso.units.structure import PLACES, TermKind

KINDS: tuple[TermKind, ...] = get_args(TermKind)
WORD, PHRASE = KINDS.index("word"), KINDS.index("phrase")
MOSTLY = 0.8  # The share of a term's occurrences that stands for all of them.

_SAMPLED_OCCURRENCES = 100  # Enough to tell how a term is usually written.

TermKeys: TypeAlias = NDArray[np.uint64]
Int32s: TypeAlias = NDArray[np.int32]


class CandidateTerm(NamedTuple):
    """A term, and the label that it may push the model towards."""

    term: int
    label: int


class FieldSpan(NamedTuple):
    """A range of characters in one text of an input."""

    field: FieldName
    span: Span


class WordTable(NamedTuple):
    """Each word's row, characters, and place in `PLACES`.

    `starts` and `ends` run on through both texts of a pair, with one character between them.
    """

    rows: Int32s
    starts: Int32s
    ends: Int32s
    places: NDArray[np.int8]


@dataclass(frozen=True)
class TermIndex:
    """Every occurrence of each term. Words are numbered on through all rows.

    Attributes:
        distinct: False for a row whose text came before.
        keys: A 64-bit hash of each term, by which two indexes share terms with no vocabulary.
        kinds: Each term's position in `KINDS`.
        names: The name of each structural term, by its key.
        terms, first, last: Each occurrence's term, its first word, and the word after its last.
    """

    inputs: Sequence[Input]
    distinct: Masks
    keys: TermKeys
    kinds: NDArray[np.int8]
    names: dict[int, str]
    words: WordTable
    terms: Int32s
    first: Int32s
    last: Int32s

    @cached_property
    def rows(self) -> Int32s:
        """Each occurrence's row."""
        return self.words.rows[self.first]

    def words_in(self, row: int) -> slice:
        """Return the words of a row."""
        return slice(*self._word_bounds[row : row + 2])

    def occurrences_in(self, row: int) -> slice:
        """Return the occurrences of all terms in a row."""
        return slice(*self._occurrence_bounds[row : row + 2])

    def occurrences_of(self, term: int, row_limit: int | None = None) -> Indices:
        """Return a term's occurrences in order: all, or those in the rows before `row_limit`."""
        order, bounds = self._by_term
        found = order[bounds[term] : bounds[term + 1]]
        return found if row_limit is None else found[self.rows[found] < row_limit]

    def rows_with(self, term: int) -> Indices:
        """Return the rows that hold a term, in order."""
        return np.unique(self.rows[self.occurrences_of(term)]).astype(np.intp)

    def word_ranges(self, term: int, row: int) -> list[tuple[int, int]]:
        """Return `first` and `last` of each occurrence of a term in a row."""
        near = self.occurrences_in(row)
        is_term = self.terms[near] == term
        first, last = self.first[near][is_term], self.last[near][is_term]
        return list(zip(first.tolist(), last.tolist(), strict=True))

    def spans_of(self, term: int, row: int) -> list[FieldSpan]:
        """Return where a term stands in a row."""
        return [self.span(first, last) for first, last in self.word_ranges(term, row)]

    def words_of(self, occurrences: Indices) -> Indices:
        """Return every word of some occurrences, one occurrence after another."""
        first = self.first[occurrences]
        lengths = self.last[occurrences] - first
        offsets = np.repeat(first - (lengths.cumsum() - lengths), lengths)
        return np.asarray(offsets + np.arange(lengths.sum()))

    def enclosing_phrase(self, term: int, row_limit: int | None) -> int:
        """Return the longest phrase that a term mostly stands in, or else the term itself."""
        sample = self.occurrences_of(term, row_limit)[:_SAMPLED_OCCURRENCES]
        counts = Counter[tuple[int, int]]()
        for at in sample.tolist():
            near = self.occurrences_in(self.rows[at])
            first, last, terms = self.first[near], self.last[near], self.terms[near]
            around = (first <= self.first[at]) & (last >= self.last[at])
            around &= self.kinds[terms] == PHRASE
            counts.update(zip((last - first)[around].tolist(), terms[around].tolist(), strict=True))
        common = (phrase for phrase, count in counts.items() if count >= MOSTLY * len(sample))
        return max(common, default=(0, term))[1]

    def count_texts(self, labels: Indices, label_count: int) -> Indices:
        """Return how many distinct texts of each label hold each term: (terms, labels)."""
        known = np.flatnonzero(self.distinct & (labels >= 0))
        cells = np.ones(len(self.terms), dtype=bool), (self.terms, self.rows)
        holds = sparse.csr_array(cells, (len(self.keys), len(labels)))
        one_hot = np.ones(len(known)), (known, labels[known])
        has_label = sparse.csr_array(one_hot, (len(labels), label_count))
        return np.asarray((holds @ has_label).toarray(), dtype=np.intp)

    def span(self, first: int, last: int) -> FieldSpan:
        """Return where a range of words stands in its input."""
        item = self.inputs[self.words.rows[first]]
        start, end = int(self.words.starts[first]), int(self.words.ends[last - 1])
        if isinstance(item, str):
            return FieldSpan("text", (start, end))
        shift = len(values_of(item)[0]) + 1
        if start < shift:
            return FieldSpan(0, (start, end))
        return FieldSpan(1, (start - shift, end - shift))

    def text(self, first: int, last: int) -> str:
        """Return a range of words as it is written."""
        field, (start, end) = self.span(first, last)
        texts = values_of(self.inputs[self.words.rows[first]])
        return str(texts[field == 1][start:end])

    def describe(self, term: int) -> tuple[str, TermKind]:
        """Return a term as it is usually written, and its kind."""
        sample, kind = self.occurrences_of(term)[:_SAMPLED_OCCURRENCES], KINDS[self.kinds[term]]
        forms = Counter(self.text(self.first[at], self.last[at]) for at in sample)
        text = self.names.get(int(self.keys[term])) or forms.most_common(1)[0][0]
        if kind == "word" and not any(map(str.isalnum, text)):
            kind = "punctuation"
        elif kind in ("word", "phrase") and self._is_name(sample):
            kind = "name"
        field = self.span(self.first[sample[0]], self.last[sample[0]]).field
        return text if isinstance(field, str) else f"{text} (text {field + 1})", kind

    def place_shares(self, term: int) -> dict[str, float]:
        """Return the share of a term's occurrences in each place. Every text counts once."""
        found = self.occurrences_of(term)
        found = found[self.distinct[self.rows[found]]]
        _, texts, counts = np.unique(self.rows[found], return_inverse=True, return_counts=True)
        shares = np.bincount(self.words.places[self.first[found]], 1 / counts[texts]) / len(counts)
        ranked = np.argsort(-shares, kind="stable").tolist()
        return {PLACES[at]: round(float(shares[at]), 3) for at in ranked if shares[at]}

    @cached_property
    def _word_bounds(self) -> list[int]:
        return list(np.searchsorted(self.words.rows, np.arange(len(self.inputs) + 1)).tolist())

    @cached_property
    def _occurrence_bounds(self) -> list[int]:
        return list(np.searchsorted(self.rows, np.arange(len(self.inputs) + 1)).tolist())

    @cached_property
    def _by_term(self) -> tuple[Indices, Indices]:
        order = np.argsort(self.terms, kind="stable")
        return order, np.searchsorted(self.terms[order], np.arange(len(self.keys) + 1))

    def _is_name(self, occurrences: Indices) -> bool:
        """Tell whether they are capitalised even after a word in lower case, and no mere "I"."""
        titled = []
        for first, last in zip(self.first[occurrences], self.last[occurrences], strict=True):
            follows = first and self.words.rows[first - 1] == self.words.rows[first]
            if follows and self.text(first - 1, first).islower():
                text = self.text(first, last)
                titled.append(len(text) > 1 and text.istitle() and "'" not in text)
        return len(titled) >= 3 and sum(titled) >= 0.9 * len(titled)
