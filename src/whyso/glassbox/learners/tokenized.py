"""Training texts as numbered words, and sparse matrices of what each text has."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from whyso.core.types import Indices
from whyso.glassbox.inference import folded_words

SparseMatrix: TypeAlias = Any  # Usually (texts, features), of ones and zeros.


class TokenizedTexts:
    """The words of many texts, in one array.

    Attributes:
        words: The vocabulary, in order of appearance.
        word_ids: Each word's position in it.
        tokens: The id of every word, text after text.
        offsets: Where each text starts in `tokens`, and where the last one ends.
        text_of_token: The text that each token belongs to.
        present: Which text has which word: (texts, words).
        frequency: In how many texts each word occurs.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        ids: dict[str, int] = {}
        by_text = [
            np.array([ids.setdefault(word, len(ids)) for word in folded_words(text)], np.intp)
            for text in texts
        ]
        self.words, self.word_ids = [*ids], ids
        self.tokens: Indices = np.concatenate(by_text)
        self.offsets: Indices = np.cumsum([0, *map(len, by_text)])
        self.text_of_token: Indices = np.repeat(np.arange(len(texts)), np.diff(self.offsets))
        self.present = indicator_matrix(self.text_of_token, self.tokens, (len(texts), len(ids)))
        self.frequency: Indices = np.diff(self.present.indptr).astype(np.intp)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def frequent_words(self, min_texts: int = 2) -> Indices:
        """Return the words of so many texts, or all if there are none. Rarer ones only memorise."""
        found = np.flatnonzero(self.frequency >= min_texts)
        return found if len(found) else np.arange(len(self.words))


def indicator_matrix(rows: Indices, columns: Indices, shape: tuple[int, int]) -> SparseMatrix:
    """Return a matrix with a one at each of these places, which may repeat."""
    # scikit-learn's solvers take 32-bit indices only.
    places = rows.astype(np.int32), columns.astype(np.int32)
    matrix = sparse.csc_array((np.ones(len(rows)), places), shape=shape)
    matrix.data[:] = 1
    return matrix


def matrix_of_columns(columns: Sequence[Any], height: int) -> SparseMatrix:
    """Return the indicator matrix whose columns have ones in these rows."""
    rows = np.concatenate([np.zeros(0, np.intp), *columns])
    numbers = np.repeat(np.arange(len(columns)), [*map(len, columns)])
    return indicator_matrix(rows, numbers, (height, len(columns)))


def rows_of_column(matrix: SparseMatrix, column: int) -> Indices:
    """Return the rows in which a column has ones, without the cost of slicing the matrix."""
    return np.asarray(matrix.indices[matrix.indptr[column] : matrix.indptr[column + 1]], np.intp)
