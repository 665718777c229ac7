"""Building a `TermIndex`, some rows at a time."""

import hashlib
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whyso.audits.analysis.terms import KINDS, PHRASE, WORD, Int32s, TermIndex, TermKeys, WordTable
from whyso.core.document import values_of
from whyso.core.types import Indices, Input, Masks
from whyso.units import breaks
from whyso.units.structure import PLACES, find_text_parts

_MAX_PHRASE_WORDS = 6
_FIRST_CHUNK_CHARACTERS = 2_000_000  # A term too rare to be found in these is left out.
_CHUNK_CHARACTERS = 500_000
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class _Occurrences(NamedTuple):
    keys: TermKeys
    first: Int32s
    last: Int32s
    kinds: NDArray[np.int8]


class _Chunk(NamedTuple):
    """The words of some rows, with their keys and lines, and the structural terms among them."""

    words: WordTable
    keys: TermKeys
    lines: Indices
    structure: _Occurrences


def build_index(
    inputs: Sequence[Input], distinct: Masks, *, min_texts: int = 1, keys: TermKeys | None = None
) -> TermIndex:
    """Index the terms with these `keys`, or else those that `min_texts` distinct texts hold."""
    names: dict[int, str] = {}
    tables, columns, word_count = [], [], 0
    for rows in _chunk_rows(inputs):
        chunk = _tokenize(inputs, rows, names)
        parts = _find_terms(chunk, keys, distinct, min_texts)
        found = _Occurrences(*map(np.concatenate, zip(*parts, strict=True)))
        keys = np.unique(found.keys) if keys is None else keys
        if not rows.start:
            kinds = np.zeros(len(keys), dtype=np.int8)
        terms = np.searchsorted(keys, found.keys).astype(np.int32)
        kinds[terms] = found.kinds
        stacked = np.stack([terms, found.first + word_count, found.last + word_count])
        columns.append(stacked[:, np.argsort(found.first, kind="stable")])
        tables.append(chunk.words)
        word_count += len(chunk.keys)
    assert keys is not None
    words = WordTable(*map(np.concatenate, zip(*tables, strict=True)))
    return TermIndex(inputs, distinct, keys, kinds, names, words, *np.concatenate(columns, axis=1))


def _chunk_rows(inputs: Sequence[Input]) -> Iterator[range]:
    start = size = 0
    for end, item in enumerate(inputs, 1):
        size += sum(map(len, values_of(item)))
        if size >= (_CHUNK_CHARACTERS if start else _FIRST_CHUNK_CHARACTERS) or end == len(inputs):
            yield range(start, end)
            start, size = end, 0


def _tokenize(inputs: Sequence[Input], rows: range, names: dict[int, str]) -> _Chunk:
    """Cut some rows into words, and add the names of their structural terms to `names`."""
    word_rows, bounds, keys = array("i"), array("i"), array("Q")
    line_ends, place_ranges, structure = [], [], []
    key_cache: dict[tuple[int, str], int] = {}
    for row in rows:
        shift = 0
        for field, text in enumerate(values_of(inputs[row])):
            spans, base, previous_end = breaks.words(text), len(keys), 0
            for start, end in spans:
                if (key := key_cache.get(word := (field, text[start:end]))) is None:
                    key = key_cache[word] = _term_key("word", *word)
                keys.append(key)
                bounds.extend((start + shift, end + shift))
                if "\n" in text[previous_end:start]:
                    line_ends.append(len(keys) - 1)
                previous_end = end
            word_rows.extend([row] * len(spans))
            line_ends.append(len(keys))
            for part in find_text_parts(text):
                first, last = (base + bisect_left(spans, (bound,)) for bound in part.span)
                place_ranges.append((first, last, PLACES.index(part.place)))
                if part.kind in ("markup", "address"):  # Each is one whole, in no phrase.
                    line_ends.extend(range(first, last + 1))
                if part.kind and first < last:
                    names.setdefault(key := _term_key(part.kind, field, part.name), part.name)
                    structure.append((key, first, last, KINDS.index(part.kind)))
            shift += len(text) + 1
    places = np.zeros(len(keys), dtype=np.int8)
    for first, last, place in place_ranges:
        places[first:last] = place
    starts, ends = np.array(bounds, dtype=np.int32).reshape(-1, 2).T.copy()
    records = np.array(structure, dtype="u8,i4,i4,i1")
    return _Chunk(
        WordTable(np.array(word_rows, dtype=np.int32), starts, ends, places),
        np.array(keys, dtype=np.uint64),
        np.searchsorted(np.sort(line_ends), np.arange(len(keys)), side="right"),
        _Occurrences(records["f0"], records["f1"], records["f2"], records["f3"]),
    )


def _find_terms(
    chunk: _Chunk, known: TermKeys | None, distinct: Masks, min_texts: int
) -> Iterator[_Occurrences]:
    """Yield the structural terms, words and phrases that are `known`, or without those, common.

    A phrase is kept only if its beginning is.
    """

    def is_kept(keys: TermKeys, first: Int32s) -> Masks:
        if known is not None:
            return np.isin(keys, known)
        _, terms = np.unique(keys, return_inverse=True)
        rows = chunk.words.rows[first]
        pairs = np.unique((terms * len(distinct) + rows)[distinct[rows]])
        texts = np.bincount(pairs // len(distinct), minlength=len(keys))
        return np.asarray(texts[terms] >= min_texts)

    kept = is_kept(chunk.structure.keys, chunk.structure.first)
    yield _Occurrences._make(column[kept] for column in chunk.structure)
    keys, first = chunk.keys, np.arange(len(chunk.keys), dtype=np.int32)
    for length in range(1, _MAX_PHRASE_WORDS + 1):
        kept = is_kept(keys, first)
        keys, first = keys[kept], first[kept]
        kinds = np.full(len(keys), WORD if length == 1 else PHRASE, dtype=np.int8)
        yield _Occurrences(keys, first, first + length, kinds)
        line_goes_on = np.r_[chunk.lines, -1][first + length] == chunk.lines[first]
        first = first[line_goes_on]
        keys = keys[line_goes_on] * _HASH_MULTIPLIER + chunk.keys[first + length]


def _term_key(kind: str, field: int, text: str) -> int:
    name = f"{kind} {field} {text.casefold()}".encode()
    return int.from_bytes(hashlib.blake2b(name, digest_size=8).digest())
