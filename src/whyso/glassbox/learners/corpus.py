"""Texts as the words that a glass box sees."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from whyso.core.types import Indices
from whyso.units.folding import folded_words

Table: TypeAlias = Any  # Sparse, (texts, features), of ones and zeros


class Corpus:
    """All words in one row, text after text. `present` tells which text has which word."""

    def __init__(self, texts: Sequence[str]) -> None:
        numbers: dict[str, int] = {}
        each = [
            np.array([numbers.setdefault(w, len(numbers)) for w in folded_words(text)], np.intp)
            for text in texts
        ]
        self.words, self.numbers = [*numbers], numbers
        self.tokens: Indices = np.concatenate(each)
        self.bounds: Indices = np.cumsum([0, *map(len, each)])
        self.owners: Indices = np.repeat(np.arange(len(each)), np.diff(self.bounds))
        self.present = ones_at(self.owners, self.tokens, (len(each), len(numbers)))
        self.frequency: Indices = np.diff(self.present.indptr).astype(np.intp)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def common(self, least: int = 2) -> Indices:
        """The words of so many texts, where there are any. One of a single text is only a name."""
        found = np.flatnonzero(self.frequency >= least)
        return found if len(found) else np.arange(len(self.words))


def ones_at(rows: Indices, columns: Indices, shape: tuple[int, int]) -> Table:
    # scikit-learn's solvers take 32-bit indices only.
    places = rows.astype(np.int32), columns.astype(np.int32)
    table = sparse.csc_array((np.ones(len(rows)), places), shape=shape)
    table.data[:] = 1
    return table
