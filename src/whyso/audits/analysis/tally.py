"""Adding up the explanations, one at a time."""

import copy
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from whyso.api.pick import weights_by_word
from whyso.audits.analysis.corpus import PHRASE, Corpus
from whyso.audits.classes import UNKNOWN, Classes
from whyso.core.document import values_of
from whyso.core.explanation import Explanation
from whyso.core.records import ResultWarning
from whyso.core.types import Floats, Indices, Masks, Scale

_PICKED_FROM = 5_000  # Rows. They come in a random order.
_ENDS = 0.4  # The least weight of a phrase's first and last word, beside that of its mean word.


class Sums:
    """Per term and label, over texts: the weight of all of the term's occurrences in one."""

    def __init__(self, terms: int, labels: int) -> None:
        self._sums = np.zeros((terms, 3, labels))

    def add(self, terms: Indices, weights: Floats, counted: Masks | bool = True) -> None:
        moments = weights[:, None] ** np.arange(3)[:, None]
        self._sums[terms] += moments * counted

    @property
    def support(self) -> Floats:
        return self._sums[:, 0]

    @property
    def means(self) -> Floats:
        return np.asarray(self._sums[:, 1] / np.maximum(self.support, 1))

    @property
    def margins(self) -> Floats:
        """To each side of the mean, in Student's 95% interval."""
        count, free = np.maximum(self.support, 1), np.maximum(self.support - 1, 1)
        variance = np.maximum(self._sums[:, 2] - count * self.means**2, 0) / free
        degrees, slots = np.unique(free, return_inverse=True)
        return np.asarray(special.stdtrit(degrees, 0.975)[slots] * np.sqrt(variance / count))


@dataclass
class Tally:
    """Of the explanations on one scale."""

    scale: Scale | None
    every: Sums
    errors: Sums  # Towards the label that was wrongly decided.
    ends: Floats  # Per term: the sizes of its first word's weight, its last's, and its mean word's.
    at_boundary: tuple[Sums, Floats] | None = None
    rows: list[int] = field(default_factory=list)
    leading: list[dict[Hashable, float]] = field(default_factory=list)

    @classmethod
    def empty(cls, scale: Scale | None, terms: int, labels: int) -> "Tally":
        return cls(scale, Sums(terms, labels), Sums(terms, labels), np.zeros((terms, 3)))

    def finding(self) -> tuple[Sums, Floats]:
        """`every` and `ends`, of the rows before the boundary."""
        return self.at_boundary or (self.every, self.ends)


@dataclass
class Survey:
    """What one model's explanations come to."""

    tally: Tally
    explained: list[int] = field(default_factory=list)
    untrusted: list[int] = field(default_factory=list)
    failed_checks: Counter[str] = field(default_factory=Counter)
    faults: dict[int, str] = field(default_factory=dict)
    # The first of each kind, and the rows that got one.
    warnings: dict[str, tuple[ResultWarning, list[int]]] = field(default_factory=dict)
    others: list[Tally] = field(default_factory=list)  # On the less common scales.


def survey(
    corpus: Corpus,
    classes: Classes,
    rows: Iterable[int],
    *,
    boundary: int,
    mistaken: Indices,
    explanation: Callable[[int], Explanation | str],
) -> Survey:
    """`mistaken` holds each row's decision where that is wrong."""
    shape = len(corpus.keys), len(classes.labels)
    found = Survey(Tally.empty(None, *shape))
    tallies: dict[Scale, Tally] = {}
    for row in rows:
        if isinstance(why := explanation(row), str):
            found.faults[row] = why
            continue
        found.explained.append(row)
        for notice in why.warnings:
            found.warnings.setdefault(notice.code, (notice, []))[1].append(row)
        if why.trust.level == "unreliable":
            found.untrusted.append(row)
            checks = ("stable", "fits", "matters")
            found.failed_checks.update(c for c in checks if getattr(why.trust, c).passed is False)
        if not corpus.distinct[row]:
            continue
        if why.scale not in tallies:
            tallies[why.scale] = Tally.empty(why.scale, *shape)
        tally = tallies[why.scale]
        if row >= boundary and not tally.at_boundary:
            tally.at_boundary = copy.deepcopy((tally.every, tally.ends))
        _add(tally, corpus, row, why, classes, int(mistaken[row]))
    found.tally = max(tallies.values(), key=lambda each: len(each.rows), default=found.tally)
    found.others = [each for each in tallies.values() if each is not found.tally]
    return found


def tight_phrases(corpus: Corpus, ends: Floats) -> Masks:
    """False for a phrase with an idle word at an end, as in "the worst"."""
    return np.asarray((corpus.kinds != PHRASE) | (ends[:, :2].min(axis=1) >= _ENDS * ends[:, 2]))


def _add(
    tally: Tally, corpus: Corpus, row: int, why: Explanation, classes: Classes, mistaken: int
) -> None:
    tally.rows.append(row)
    if len(tally.leading) < _PICKED_FROM:
        tally.leading.append(weights_by_word(why))
    own, start = corpus.occurrences_in(row), corpus.words_in(row).start
    first, last = corpus.first[own] - start, corpus.last[own] - start
    terms, slots = np.unique(corpus.terms[own].astype(np.intp), return_inverse=True)
    weights = _per_word(corpus, row, why, classes)
    sizes = np.abs(weights).max(axis=1)
    running = np.zeros((len(weights) + 1, weights.shape[1] + 1))
    np.cumsum(np.column_stack([weights, sizes]), axis=0, out=running[1:])
    spanned = running[last] - running[first]
    ends = sizes[first], sizes[last - 1], spanned[:, -1] / (last - first)
    summed = np.zeros((len(terms), weights.shape[1] + 3))
    np.add.at(summed, slots, np.column_stack([spanned[:, :-1], *ends]))
    tally.every.add(terms, summed[:, :-3])
    tally.ends[terms] += summed[:, -3:]
    if mistaken != UNKNOWN:
        tally.errors.add(terms, summed[:, :-3], np.arange(weights.shape[1]) == mistaken)


def _per_word(corpus: Corpus, row: int, why: Explanation, classes: Classes) -> Floats:
    """A feature's weight is shared among its occurrences. What was not read gets none."""
    starts, shift = corpus.words.starts[corpus.words_in(row)], len(values_of(why.input)[0]) + 1
    cells = [
        (start + shift * (feature.field == 1), at, len(feature.spans))
        for at, feature in enumerate(why.features)
        for start, _ in feature.spans
    ]
    places, features, counts = np.array(cells).T
    weights = np.zeros((len(starts), len(classes.labels)))
    words = np.maximum(np.searchsorted(starts, places, side="right") - 1, 0)
    np.add.at(weights, words, classes.weights(why)[features] / counts[:, None])
    return weights
