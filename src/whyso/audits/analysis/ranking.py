"""Ranking the terms that drive each label."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from whyso.audits.analysis.aggregation import WeightMoments
from whyso.audits.analysis.terms import MOSTLY, PHRASE, WORD, TermIndex
from whyso.audits.result import Driver
from whyso.core.types import Floats, Masks

_MAX_CONSIDERED = 2_000
_MIN_END_WEIGHT = 0.4  # Of a phrase's first and last word, as a share of its mean word's.


@dataclass(frozen=True)
class TermRanking:
    """A score for each term and label, with the figures behind it. Each is (terms, labels).

    Attributes:
        row_limit: Only the occurrences in the rows before it are looked at.
        is_tight: For each term, False if it is a phrase with an idle word at an end: "the worst".
    """

    index: TermIndex
    row_limit: int | None
    is_tight: Masks
    support: Floats
    means: Floats
    half_widths: Floats
    scores: Floats

    def best(self, label: int) -> Iterator[int]:
        """Yield a label's terms by score, but for phrases that add nothing to their words."""
        scores = self.scores[:, label]
        for term in np.argsort(-scores, kind="stable")[:_MAX_CONSIDERED].tolist():
            if scores[term] > 0 and self._adds_to_its_words(term, label):
                yield term

    def non_overlapping(self, terms: Iterable[int], count: int) -> list[int]:
        """Return the first `count` terms that do not mostly lie inside an earlier one."""
        index, chosen = self.index, list[int]()
        covered = np.zeros(len(index.words.rows), dtype=bool)
        for term in terms:
            if len(chosen) == count:
                break
            found = index.occurrences_of(term, self.row_limit)
            is_inside = covered[index.first[found]] & covered[index.last[found] - 1]
            if len(found) and is_inside.mean() < MOSTLY:
                chosen.append(term)
                covered[index.words_of(found)] = True
        return chosen

    def drivers(self, label: int, count: int) -> tuple[Driver, ...]:
        """Return a label's best terms, each with its mean weight and interval."""
        drivers = []
        for term in self.non_overlapping(self.best(label), count):
            mean, half = self.means[term, label], self.half_widths[term, label]
            figures = (float(f"{each:.4g}") for each in (mean, mean - half, mean + half))
            support = int(self.support[term, label])
            drivers.append(Driver(*self.index.describe(term), support, *figures))
        return tuple(drivers)

    def _adds_to_its_words(self, term: int, label: int) -> bool:
        """Tell whether a phrase's words rarely stand apart, or do much less elsewhere."""
        index = self.index
        if index.kinds[term] != PHRASE:
            return True
        at = index.occurrences_of(term)[0]
        near = index.occurrences_in(index.rows[at])
        inside = (index.first[near] >= index.first[at]) & (index.last[near] <= index.last[at])
        terms = index.terms[near][inside]
        words = terms[index.kinds[terms] == WORD]
        together = self.support[term, label] >= MOSTLY * self.support[words, label].min()
        low = self.means[term, label] - self.half_widths[term, label]
        return bool(together or self.means[words, label].sum() < low / 2)


def rank_terms(
    index: TermIndex,
    moments: WeightMoments,
    word_sizes: Floats,
    min_texts: int,
    row_limit: int | None = None,
) -> TermRanking:
    """Score each term by the low end of its interval, times the root of its support.

    The first keeps a lucky term down, and the second one that is strong but rare.
    """
    support, means, half_widths = moments.support, moments.means, moments.half_widths
    ends_count = word_sizes[:, :2].min(axis=1) >= _MIN_END_WEIGHT * word_sizes[:, 2]
    is_tight = (index.kinds != PHRASE) | ends_count
    lows, rounding = means - half_widths, 1e-6 * np.abs(means).max(initial=0)
    usable = (support >= min_texts) & is_tight[:, None] & (lows > rounding)
    scores = np.where(usable, lows * np.sqrt(support), 0)
    return TermRanking(index, row_limit, is_tight, support, means, half_widths, scores)
