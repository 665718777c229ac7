"""Mining patterns of words in order that are correlated with a model's residuals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

from whyso.core.types import Floats, Indices
from whyso.glassbox.learners.tokenized import (
    SparseMatrix,
    TokenizedTexts,
    matrix_of_columns,
    rows_of_column,
)
from whyso.glassbox.structures import Arc

Chain: TypeAlias = tuple[Arc, ...]

_GAPS = (0, 3, None)
MAX_ARCS = 4
_MIN_TEXTS = 5
_MAX_OVERLAP = 0.8  # The share of the texts of its rarer part that a pattern may match.
_BEST_PER_PREFIX = 3  # The continuations that are kept of each prefix and gap.


class PatternMiner:
    """An index of texts for matching and extending chains of arcs, over words and classes."""

    def __init__(self, corpus: TokenizedTexts, classes: Mapping[str, Sequence[str]]) -> None:
        self._corpus = corpus
        words = corpus.frequent_words(_MIN_TEXTS)
        self._class_arcs = [Arc(None, name) for name in classes]
        self._symbols = [Arc(corpus.words[at]) for at in words] + self._class_arcs
        self._word_count = len(words)
        self._symbol_ids = {symbol: at for at, symbol in enumerate(self._symbols)}
        members = [*words[:, None], *([corpus.word_ids[w] for w in c] for c in classes.values())]
        by_word = matrix_of_columns(members, len(corpus.words))
        self._by_token = sparse.csr_array(by_word)[corpus.tokens]
        self._by_symbol = self._by_token.tocsc()
        self._counts = (corpus.present @ by_word).tocsc()
        self._frequency = np.diff(self._counts.indptr)

    def match_matrix(self, chains: Sequence[Chain]) -> SparseMatrix:
        """Return which texts match which chains: (texts, chains)."""
        return matrix_of_columns([*map(self._matching_texts, chains)], len(self._corpus))

    def class_counts(self) -> SparseMatrix:
        """Return how many words of each class each text has, and then whether it has any."""
        counts = self._counts[:, self._word_count :]
        return sparse.hstack([counts, counts.sign()])

    def best_extensions(
        self, prefixes: Sequence[Chain], residuals: Floats, variances: Floats, count: int
    ) -> tuple[list[Chain], int]:
        """Return the chains of one more arc with the best score test, and how many were tested."""
        found: list[tuple[float, Chain]] = []
        tested, words = 0, self._word_count
        for chain, gap, matches in self._extensions(prefixes):
            scores = ((matches.T @ residuals) ** 2 / (matches.T @ variances + 1)).sum(axis=1)
            texts = np.bincount(matches.indices, minlength=len(scores))
            # One that matches wherever a part of it does, as "fun" ... ".", says nothing of order.
            rarer_part = np.minimum(self._frequency, len(self._matching_texts(chain)))
            usable = (texts >= _MIN_TEXTS) & (texts <= _MAX_OVERLAP * rarer_part)
            tested += int(usable.sum())
            best = np.argsort(-(scores * usable)[:words], kind="stable")[:_BEST_PER_PREFIX].tolist()
            # A class stands for words that have weights, which hide what its place adds.
            # Two classes in one pattern would only count those words again.
            classes = range(words, len(scores)) if all(arc.word for arc in chain) else ()
            for at in (*best, *classes):
                if usable[at]:
                    symbol = self._symbols[at]
                    found.append((scores[at], (*chain, Arc(symbol.word, symbol.among, gap))))
        found.sort(key=lambda each: -each[0])
        return [chain for _, chain in found[:count]], tested

    def first_arcs(self, words: Indices) -> list[Chain]:
        """Return a chain of one arc for each of these words that is frequent, and each class."""
        arcs = (Arc(self._corpus.words[at]) for at in words)
        return [(arc,) for arc in (*arcs, *self._class_arcs) if arc in self._symbol_ids]

    def _extensions(
        self, prefixes: Sequence[Chain]
    ) -> Iterator[tuple[Chain, int | None, SparseMatrix]]:
        """Yield each prefix and gap, with the texts in which each symbol can come next."""
        shape = len(self._corpus), len(self._corpus.tokens)
        for chain in prefixes:
            ends = self._ends(chain)
            for gap in _GAPS:
                reach = self._next_tokens(ends, gap)
                offsets = np.searchsorted(reach, self._corpus.offsets)
                by_text = sparse.csr_array((np.ones(len(reach)), reach, offsets), shape)
                matches = by_text @ self._by_token
                matches.data[:] = 1
                yield chain, gap, matches

    def _matching_texts(self, chain: Chain) -> Indices:
        return np.unique(self._corpus.text_of_token[self._ends(chain)])

    def _ends(self, chain: Chain) -> Indices:
        """Return the tokens at which a match of the chain ends."""
        last = chain[-1]
        tokens = rows_of_column(self._by_symbol, self._symbol_ids[Arc(last.word, last.among)])
        if len(chain) == 1:
            return tokens
        return tokens[np.isin(tokens, self._next_tokens(self._ends(chain[:-1]), last.gap))]

    def _next_tokens(self, ends: Indices, gap: int | None) -> Indices:
        """Return the tokens that may follow any of `ends` within a gap, each once and in order."""
        stops = self._corpus.offsets[self._corpus.text_of_token[ends] + 1]
        stops = stops if gap is None else np.minimum(stops, ends + gap + 2)
        starts = np.maximum(ends + 1, np.append(0, stops[:-1]))
        lengths = np.maximum(stops - starts, 0)
        offsets = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
        return np.asarray(offsets + np.arange(lengths.sum()))
