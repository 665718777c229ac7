"""The terms that drive each label."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from whyso.audits.analysis.corpus import PHRASE, WORD, Corpus
from whyso.audits.analysis.tally import Sums, tight_phrases
from whyso.audits.result import Driver
from whyso.core.types import Floats, Indices

MOSTLY = 0.8
_CONSIDERED = 2_000


class Ranking:
    """By the low end of a term's interval, times the root of its support.

    The first keeps a lucky term down, and the second one that is strong but rare.
    """

    def __init__(self, corpus: Corpus, sums: Sums, ends: Floats, *, least: int, limit: int) -> None:
        """Only the rows before `limit` are looked at."""
        self._corpus, self.limit = corpus, limit
        self.support, self.means, self._margins = sums.support, sums.means, sums.margins
        self.tight = tight_phrases(corpus, ends)
        usable = (self.support >= least) & self.tight[:, None]
        self._lows = self.means - self._margins
        dust = 1e-6 * np.abs(self.means).max(initial=0)
        self.scores = np.where(usable & (self._lows > dust), self._lows * np.sqrt(self.support), 0)

    def best(self, label: int) -> Iterator[int]:
        """All that have a score, but for phrases that add nothing to their words."""
        scores = self.scores[:, label]
        for term in np.argsort(-scores, kind="stable")[:_CONSIDERED].tolist():
            if scores[term] > 0 and self._is_whole(term, label):
                yield term

    def apart(self, terms: Iterable[int], count: int) -> list[int]:
        """The first so many that do not mostly lie inside an earlier one."""
        corpus, chosen = self._corpus, list[int]()
        covered = np.zeros(len(corpus.words.rows), dtype=bool)
        for term in terms:
            if len(chosen) == count:
                break
            own = corpus.occurrences_of(term)
            own = own[corpus.rows[own] < self.limit]
            first, last = corpus.first[own], corpus.last[own]
            if len(own) and (covered[first] & covered[last - 1]).mean() < MOSTLY:
                chosen.append(term)
                covered[words_between(first, last)] = True
        return chosen

    def drivers(self, label: int, count: int) -> tuple[Driver, ...]:
        found = []
        for term in self.apart(self.best(label), count):
            mean, margin = self.means[term, label], self._margins[term, label]
            figures = (float(f"{each:.4g}") for each in (mean, mean - margin, mean + margin))
            support = int(self.support[term, label])
            found.append(Driver(*self._corpus.describe(term), support, *figures))
        return tuple(found)

    def _is_whole(self, term: int, label: int) -> bool:
        """A phrase counts where its words rarely stand apart, or do much less elsewhere."""
        corpus = self._corpus
        if corpus.kinds[term] != PHRASE:
            return True
        at = corpus.occurrences_of(term)[0]
        near = corpus.occurrences_in(corpus.rows[at])
        inside = (corpus.first[near] >= corpus.first[at]) & (corpus.last[near] <= corpus.last[at])
        terms = corpus.terms[near][inside]
        words = terms[corpus.kinds[terms] == WORD]
        together = self.support[term, label] >= MOSTLY * self.support[words, label].min()
        return bool(together or self.means[words, label].sum() < self._lows[term, label] / 2)


def words_between(first: NDArray[np.int32], last: NDArray[np.int32]) -> Indices:
    """Every word of these runs."""
    lengths = last - first
    return np.asarray(
        np.repeat(first - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
    )
