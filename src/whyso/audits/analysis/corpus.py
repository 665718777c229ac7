"""Where every common term stands in some texts: words, phrases, header lines, markup, addresses.

A term is known by a 64-bit key, so two corpora can be compared without sharing a vocabulary.
"""

import hashlib
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from whyso.core.document import values_of
from whyso.core.types import FieldName, Indices, Input, Masks, Span
from whyso.units import breaks
from whyso.units.structure import PLACES, TermKind, parts_of

KINDS: tuple[TermKind, ...] = get_args(TermKind)
WORD, PHRASE = KINDS.index("word"), KINDS.index("phrase")

_LONGEST = 6  # Words in a phrase.
_FIRST_CHARACTERS = 2_000_000  # A term too rare to be found in these is left out.
_CHARACTERS = 500_000  # At once, after those.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_LOOKED_AT = 100  # Occurrences, to tell how a term is usually written.

_Keys: TypeAlias = NDArray[np.uint64]
_Numbers: TypeAlias = NDArray[np.int32]


class Spot(NamedTuple):
    field: FieldName
    span: Span


@dataclass(frozen=True)
class _Words:
    """`starts` and `ends` run on through both texts of a pair, with one between them."""

    rows: _Numbers
    starts: _Numbers
    ends: _Numbers
    places: NDArray[np.int8]


@dataclass(frozen=True)
class _Occurrences:
    """Each runs from one word up to another."""

    keys: _Keys
    first: _Numbers
    last: _Numbers
    kinds: NDArray[np.int8]


_Table = TypeVar("_Table", _Words, _Occurrences)


class Corpus:
    def __init__(self, inputs: Sequence[Input], distinct: Masks, terms: _Keys | int) -> None:
        """`terms` are another corpus's, or else the number of distinct texts that a term needs."""
        self.inputs, self.distinct, self._names = inputs, distinct, dict[int, str]()
        self.keys = np.zeros(0, dtype=np.uint64) if isinstance(terms, int) else terms
        self.kinds = np.zeros(len(self.keys), dtype=np.int8)
        words, found, count = [], [], 0
        for rows in _chunks(inputs):
            own, occurrences = self._index(rows, self.keys if rows.start else terms)
            occurrences[1:] += count
            words.append(own)
            found.append(occurrences)
            count += len(own.rows)
        self.words = _joined(words)
        self.terms, self.first, self.last = np.concatenate(found, axis=1)
        self.rows = self.words.rows[self.first]
        self._word_bounds, self._bounds = (
            np.searchsorted(own, np.arange(len(inputs) + 1)).tolist()
            for own in (self.words.rows, self.rows)
        )

    def words_in(self, row: int) -> slice:
        return slice(*self._word_bounds[row : row + 2])

    def occurrences_in(self, row: int) -> slice:
        return slice(*self._bounds[row : row + 2])

    def occurrences_of(self, term: int) -> Indices:
        order, bounds = self._by_term
        return order[bounds[term] : bounds[term + 1]]

    def carriers(self, term: int) -> Indices:
        """The rows that hold a term, in order."""
        return np.unique(self.rows[self.occurrences_of(term)]).astype(np.intp)

    def widest(self, term: int, limit: int, share: float) -> int:
        """The longest phrase that this share of a term's occurrences before a row stand in."""
        own = self.occurrences_of(term)
        own, around = own[self.rows[own] < limit][:_LOOKED_AT], Counter[tuple[int, int]]()
        for at in own.tolist():
            near = self.occurrences_in(self.rows[at])
            first, last, terms = self.first[near], self.last[near], self.terms[near]
            wider = (
                (first <= self.first[at]) & (last >= self.last[at]) & (self.kinds[terms] == PHRASE)
            )
            around.update(zip((last - first)[wider].tolist(), terms[wider].tolist(), strict=True))
        common = (each for each, count in around.items() if count >= share * len(own))
        return max(common, default=(0, term))[1]

    def counts(self, labels: Indices, size: int) -> Indices:
        """How many distinct texts of each label hold each term: (terms, labels)."""
        known = np.flatnonzero(self.distinct & (labels >= 0))
        cells = np.ones(len(self.terms), dtype=bool), (self.terms, self.rows)
        holds = sparse.csr_array(cells, (len(self.keys), len(labels)))
        has = sparse.csr_array((np.ones(len(known)), (known, labels[known])), (len(labels), size))
        return np.asarray((holds @ has).toarray(), dtype=np.intp)

    def spot(self, first: int, last: int) -> Spot:
        """Of a run of words."""
        item = self.inputs[self.words.rows[first]]
        start, end = int(self.words.starts[first]), int(self.words.ends[last - 1])
        if isinstance(item, str):
            return Spot("text", (start, end))
        shift = len(values_of(item)[0]) + 1
        return Spot(1, (start - shift, end - shift)) if start >= shift else Spot(0, (start, end))

    def written(self, first: int, last: int) -> str:
        field, (start, end) = self.spot(first, last)
        texts = values_of(self.inputs[self.words.rows[first]])
        return str(texts[field == 1][start:end])

    def describe(self, term: int) -> tuple[str, TermKind]:
        """A term as it is usually written, and its kind."""
        own, kind = self.occurrences_of(term)[:_LOOKED_AT], KINDS[self.kinds[term]]
        forms = Counter(self.written(self.first[at], self.last[at]) for at in own)
        text = self._names.get(int(self.keys[term])) or forms.most_common(1)[0][0]
        if kind == "word" and not any(map(str.isalnum, text)):
            kind = "punctuation"
        elif kind in ("word", "phrase") and self._is_name(own):
            kind = "name"
        field = self.spot(self.first[own[0]], self.last[own[0]]).field
        return text if isinstance(field, str) else f"{text} (text {field + 1})", kind

    def places_of(self, term: int) -> dict[str, float]:
        """The share of its occurrences in each place, where every text counts once."""
        own = self.occurrences_of(term)
        own = own[self.distinct[self.rows[own]]]
        _, owners, counts = np.unique(self.rows[own], return_inverse=True, return_counts=True)
        shares = np.bincount(self.words.places[self.first[own]], 1 / counts[owners]) / len(counts)
        ranked = np.argsort(-shares, kind="stable").tolist()
        return {PLACES[at]: round(float(shares[at]), 3) for at in ranked if shares[at]}

    @cached_property
    def _by_term(self) -> tuple[Indices, Indices]:
        order = np.argsort(self.terms, kind="stable")
        return order, np.searchsorted(self.terms[order], np.arange(len(self.keys) + 1))

    def _is_name(self, own: Indices) -> bool:
        """Capitalised even where a word in lower case stands before it, and not a mere "I"."""
        words, titled = self.words, []
        for first, last in zip(self.first[own].tolist(), self.last[own].tolist(), strict=True):
            follows = first and words.rows[first - 1] == words.rows[first]
            if follows and self.written(first - 1, first).islower():
                text = self.written(first, last)
                titled.append(len(text) > 1 and text.istitle() and "'" not in text)
        return len(titled) >= 3 and sum(titled) >= 0.9 * len(titled)

    def _index(self, rows: range, terms: _Keys | int) -> tuple[_Words, _Numbers]:
        """The words of some rows; and of each occurrence its term, its first word and its end."""
        words, keys, lines, parts = self._cut(rows)
        every = _joined([*_phrases(words, keys, lines, parts, self.distinct, terms)])
        if isinstance(terms, int):
            self.keys = np.unique(every.keys)
            self.kinds = np.zeros(len(self.keys), dtype=np.int8)
        numbers = np.searchsorted(self.keys, every.keys).astype(np.int32)
        self.kinds[numbers] = every.kinds
        order = np.argsort(every.first, kind="stable")
        return words, np.stack([numbers[order], every.first[order], every.last[order]])

    def _cut(self, rows: range) -> tuple[_Words, _Keys, Indices, _Occurrences]:
        """The words of some rows, their keys and lines, and the structural terms among them."""
        owners, bounds, keys, line_ends = array("i"), array("i"), array("Q"), []
        known: dict[tuple[int, str], int] = {}
        placed, named = [], []
        for row in rows:
            shift = 0
            for field, text in enumerate(values_of(self.inputs[row])):
                spans, base, before = breaks.words(text), len(keys), 0
                for start, end in spans:
                    if (key := known.get(name := (field, text[start:end]))) is None:
                        key = known[name] = _key("word", *name)
                    keys.append(key)
                    bounds.extend((start + shift, end + shift))
                    if "\n" in text[before:start]:
                        line_ends.append(len(keys) - 1)
                    before = end
                owners.extend([row] * len(spans))
                line_ends.append(len(keys))
                for part in parts_of(text):
                    first, last = (base + bisect_left(spans, (bound,)) for bound in part.span)
                    placed.append((first, last, PLACES.index(part.place)))
                    if part.kind in ("markup", "address"):  # Each is one whole, in no phrase.
                        line_ends.extend(range(first, last + 1))
                    if part.kind and first < last:
                        self._names.setdefault(key := _key(part.kind, field, part.name), part.name)
                        named.append((key, first, last, KINDS.index(part.kind)))
                shift += len(text) + 1
        places = np.zeros(len(keys), dtype=np.int8)
        for first, last, place in placed:
            places[first:last] = place
        starts, ends = np.array(bounds, dtype=np.int32).reshape(-1, 2).T.copy()
        types = (np.uint64, np.int32, np.int32, np.int8)
        columns: list[Any] = [np.array([n[at] for n in named], own) for at, own in enumerate(types)]
        lines = np.searchsorted(np.sort(line_ends), np.arange(len(keys)), side="right")
        words = _Words(np.array(owners, dtype=np.int32), starts, ends, places)
        return words, np.array(keys, dtype=np.uint64), lines, _Occurrences(*columns)


def _phrases(
    words: _Words,
    keys: _Keys,
    lines: Indices,
    parts: _Occurrences,
    distinct: Masks,
    terms: _Keys | int,
) -> Iterator[_Occurrences]:
    """The common parts, words and phrases. A phrase is common only if its beginning is."""

    def common(own: _Keys, first: _Numbers) -> Masks:
        if not isinstance(terms, int):
            return np.isin(own, terms)
        _, slots = np.unique(own, return_inverse=True)
        rows = words.rows[first]
        pairs = np.unique((slots * len(distinct) + rows)[distinct[rows]])
        return np.asarray(np.bincount(pairs // len(distinct), minlength=len(own))[slots] >= terms)

    kept = common(parts.keys, parts.first)
    yield _Occurrences(*(getattr(parts, each.name)[kept] for each in fields(parts)))
    own, first = keys, np.arange(len(keys), dtype=np.int32)
    for length in range(1, _LONGEST + 1):
        kept = common(own, first)
        own, first = own[kept], first[kept]
        kind = np.full(len(own), WORD if length == 1 else PHRASE, dtype=np.int8)
        yield _Occurrences(own, first, first + length, kind)
        more = np.r_[lines, -1][first + length] == lines[first]
        own, first = own[more] * _MIXER + keys[first[more] + length], first[more]


def _chunks(inputs: Sequence[Input]) -> Iterator[range]:
    start = size = 0
    for end, item in enumerate(inputs, 1):
        size += sum(map(len, values_of(item)))
        if size >= (_CHARACTERS if start else _FIRST_CHARACTERS) or end == len(inputs):
            yield range(start, end)
            start, size = end, 0


def _joined(parts: Sequence[_Table]) -> _Table:
    names = (each.name for each in fields(parts[0]))
    return type(parts[0])(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))


def _key(kind: str, field: int, text: str) -> int:
    name = f"{kind} {field} {text.casefold()}".encode()
    return int.from_bytes(hashlib.blake2b(name, digest_size=8).digest())
