"""Finding the patterns of words in order that a model's errors point to."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse

from whyso.core.types import Floats, Indices
from whyso.glassbox.learners.corpus import Corpus, Table, ones_at
from whyso.glassbox.structures import Arc

Chain: TypeAlias = tuple[Arc, ...]

GAPS = (0, 3, None)
LONGEST = 4
_FEWEST_TEXTS = 5
_OWN = 0.8
_EACH = 3  # Continuations kept of each beginning and gap.


class Miner:
    """A symbol is a word, or a class of words."""

    def __init__(self, corpus: Corpus, classes: Mapping[str, Sequence[str]]) -> None:
        self._corpus = corpus
        words = corpus.common(_FEWEST_TEXTS)
        self._symbols = [Arc(corpus.words[at]) for at in words] + [Arc(None, c) for c in classes]
        self._numbers = {symbol: at for at, symbol in enumerate(self._symbols)}
        members = [*words[:, None], *([corpus.numbers[w] for w in c] for c in classes.values())]
        columns = np.repeat(np.arange(len(members)), [*map(len, members)])
        by_word = ones_at(np.concatenate(members), columns, (len(corpus.words), len(members)))
        self._by_token = sparse.csr_array(by_word)[corpus.tokens]
        self._by_symbol = self._by_token.tocsc()
        self._classes = len(classes)
        self._counts = (corpus.present @ by_word).tocsc()
        self._texts = np.diff(self._counts.indptr)

    def table(self, chains: Sequence[Chain]) -> Table:
        """Which texts match which of these."""
        texts = [np.unique(self._corpus.owners[self._ends(chain)]) for chain in chains]
        columns = np.repeat(np.arange(len(chains)), [*map(len, texts)])
        rows = np.concatenate([np.zeros(0, np.intp), *texts])
        return ones_at(rows, columns, (len(self._corpus), len(chains)))

    def class_counts(self) -> Table:
        """For each text and class: how many of its words it has, and whether it has any."""
        counts = self._counts[:, len(self._symbols) - self._classes :]
        return sparse.hstack([counts, counts.sign()])

    def hopeful(
        self, beginnings: Sequence[Chain], errors: Floats, spreads: Floats, count: int
    ) -> tuple[list[Chain], int]:
        """The continuations that go most with the errors, and how many were looked at."""
        found: list[tuple[float, Chain]] = []
        looked = 0
        for chain, gap, table in self._continued(beginnings):
            scores = ((table.T @ errors) ** 2 / (table.T @ spreads + 1)).sum(axis=1)
            texts = np.bincount(table.indices, minlength=len(scores))
            # One that matches wherever a part of it does, as "fun" ... ".", says nothing of order.
            parts = np.minimum(self._texts, len(np.unique(self._corpus.owners[self._ends(chain)])))
            usable = (texts >= _FEWEST_TEXTS) & (texts <= _OWN * parts)
            words = len(scores) - self._classes
            looked += int(usable.sum())
            best = np.argsort(-(scores * usable)[:words], kind="stable")[:_EACH].tolist()
            # A class stands for words that have weights, which hide what its place adds.
            # Two classes in one pattern would only count those words again.
            classes = range(words, len(scores)) if all(arc.word for arc in chain) else ()
            for at in (*best, *classes):
                if usable[at]:
                    symbol = self._symbols[at]
                    found.append((scores[at], (*chain, Arc(symbol.word, symbol.among, gap))))
        found.sort(key=lambda each: -each[0])
        return [chain for _, chain in found[:count]], looked

    def starts(self, words: Indices) -> list[Chain]:
        """Chains of one arc: on each of these words that is common enough, and on each class."""
        arcs = (Arc(self._corpus.words[at]) for at in words)
        own = self._symbols[len(self._symbols) - self._classes :]
        return [(arc,) for arc in (*arcs, *own) if arc in self._numbers]

    def _continued(self, beginnings: Sequence[Chain]) -> Iterator[tuple[Chain, int | None, Table]]:
        shape = len(self._corpus), len(self._corpus.tokens)
        for chain in beginnings:
            ends = self._ends(chain)
            for gap in GAPS:
                reach = self._reach(ends, gap)
                bounds = np.searchsorted(reach, self._corpus.bounds)
                table = (
                    sparse.csr_array((np.ones(len(reach)), reach, bounds), shape) @ self._by_token
                )
                table.data[:] = 1
                yield chain, gap, table

    def _ends(self, chain: Chain) -> Indices:
        """The tokens at which a match ends."""
        table, at = self._by_symbol, self._numbers[Arc(chain[-1].word, chain[-1].among)]
        own = table.indices[table.indptr[at] : table.indptr[at + 1]].astype(np.intp)
        if len(chain) == 1:
            return own
        return own[np.isin(own, self._reach(self._ends(chain[:-1]), chain[-1].gap))]

    def _reach(self, ends: Indices, gap: int | None) -> Indices:
        """The tokens that may come next, each once and in order."""
        stops = self._corpus.bounds[self._corpus.owners[ends] + 1]
        stops = stops if gap is None else np.minimum(stops, ends + gap + 2)
        starts = np.maximum(ends + 1, np.append(0, stops[:-1]))
        lengths = np.maximum(stops - starts, 0)
        offsets = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
        return np.asarray(offsets + np.arange(lengths.sum()))
