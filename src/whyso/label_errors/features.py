"""TF-IDF vectors of inputs: one of their terms, and one of the character n-grams of their words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from whyso.core.types import Float32s
from whyso.label_errors.terms import (
    FieldTerms,
    Matrix,
    number_terms,
    presence_matrix,
    shared_columns,
)

_NGRAM_SIZES = (2, 3, 4, 5)
_WORD_LENGTH = 24  # Of a longer word, only the start has n-grams.
_FIRST_IDEOGRAPH = "\u2e80"  # From here on, one character can be a word.
_ROWS_AT_ONCE = 1_000


class Features(NamedTuple):
    """A matrix of (inputs, features), as the product of `rows`, `parts` and a diagonal `idf`.

    N-grams are never multiplied out: a text has ten times as many of them as words.

    Attributes:
        presence: `rows` before they were scaled to give vectors of length 1.
    """

    rows: Matrix
    presence: Matrix
    parts: "Matrix | None"
    idf: Float32s

    @property
    def size(self) -> int:
        """The multiplications in one product with a vector."""
        return int(self.rows.nnz + (0 if self.parts is None else self.parts.nnz) + len(self.idf))

    def times(self, weights: Float32s) -> Float32s:
        """Multiply by (features, columns), without the IDF."""
        return self.rows @ (weights if self.parts is None else self.parts @ weights)

    def sums(self, values: Float32s, *, counts: bool = False) -> Float32s:
        """Multiply the transpose by (inputs, columns), without the IDF. `counts` are unscaled."""
        summed = (self.presence if counts else self.rows).T @ values
        return summed if self.parts is None else self.parts.T @ summed


def term_features(fields: Sequence[FieldTerms]) -> Features:
    """Return the vectors of words, word pairs and values. Each field has the same length."""
    return _joined([_scaled(each.presence, None) for each in fields])


def all_features(fields: Sequence[FieldTerms]) -> list[Features]:
    """Return the vectors of terms and, for texts, of n-grams. Any that are empty are left out."""
    ngrams = [
        _scaled(each.word_presence, _ngram_matrix(each.vocabulary, each.word_presence))
        for each in fields
        if each.word_presence is not None and each.vocabulary
    ]
    found = [term_features(fields), *([_joined(ngrams)] if ngrams else [])]
    return [each for each in found if len(each.idf)]


def _ngrams(word: str) -> Iterator[str]:
    padded = f" {word[:_WORD_LENGTH]} "
    yield from (each for each in padded if each >= _FIRST_IDEOGRAPH)
    for size in _NGRAM_SIZES:
        yield from (padded[at : at + size] for at in range(len(padded) - size + 1))


def _ngram_matrix(vocabulary: Sequence[str], presence: Matrix) -> Matrix:
    """Return (words, n-grams), for the n-grams that occur twice or more."""
    names, rows, columns = number_terms(map(_ngrams, vocabulary))
    parts = presence_matrix(rows, columns, (len(vocabulary), len(names)))
    repeated = parts[shared_columns(presence)]
    return parts[:, shared_columns(sparse.vstack([parts, repeated], format="csr"))]


def _scaled(presence: Matrix, parts: "Matrix | None") -> Features:
    count = presence.shape[0]
    frequency = np.bincount(presence.indices, minlength=presence.shape[1]).astype(np.float32)
    if parts is not None:  # As if the words that hold an n-gram occurred independently.
        frequency = -count * np.expm1(-(parts.T @ frequency) / count)
    idf = (1 + np.log((1 + count) / (1 + frequency))).astype(np.float32)
    chunks = (presence[at : at + _ROWS_AT_ONCE] for at in range(0, count, _ROWS_AT_ONCE))
    squares = [(x if parts is None else x @ parts).power(2) @ idf**2 for x in chunks]
    rows = presence.copy()
    rows.data /= np.repeat(np.sqrt(np.concatenate(squares)).clip(1), np.diff(rows.indptr))
    return Features(rows, presence, parts, idf)


def _joined(fields: Sequence[Features]) -> Features:
    if len(fields) == 1:
        return fields[0]
    parts = [each.parts for each in fields if each.parts is not None]
    return Features(
        sparse.hstack([each.rows for each in fields], format="csr")
        * np.float32(len(fields) ** -0.5),
        sparse.hstack([each.presence for each in fields], format="csr"),
        sparse.block_diag(parts, format="csr") if parts else None,
        np.concatenate([each.idf for each in fields]),
    )
