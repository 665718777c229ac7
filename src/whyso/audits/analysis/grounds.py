"""The grounds to suspect that a term which the model relies on is a shortcut."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import stats

from whyso.audits.analysis.corpus import PHRASE, Corpus
from whyso.audits.analysis.drivers import MOSTLY
from whyso.audits.analysis.trials import Candidate
from whyso.audits.classes import UNKNOWN
from whyso.audits.result import Ground, Spread
from whyso.core.types import Floats, Indices

GROUNDS: tuple[Ground, ...] = ("drift", "unrelated", "place")  # The most pressing first.
_CHANCE = 0.01  # That any word in the data is suspected by luck.
_SURE = 3  # Standard errors.
_ASIDE = ("header", "markup", "address", "signature")


@dataclass(frozen=True)
class Counts:
    """Of the distinct, labelled texts."""

    carriers: Indices  # (terms, labels)
    totals: Indices

    @classmethod
    def of(cls, corpus: Corpus, truth: Indices, labels: int) -> "Counts | None":
        """None unless there are two labels to tell apart."""
        totals = np.bincount(truth[corpus.distinct & (truth != UNKNOWN)], minlength=labels)
        return cls(corpus.counts(truth, labels), totals) if np.count_nonzero(totals) > 1 else None

    @property
    def base(self) -> Floats:
        return np.asarray((self.totals + 0.5) / (self.totals.sum() + 1))

    @property
    def sizes(self) -> Indices:
        return np.asarray(self.carriers.sum(axis=1, keepdims=True))

    @property
    def lifts(self) -> Floats:
        """0 where a term tells nothing of a label, and 1 where all its texts have that label."""
        shares = np.where(self.sizes, self.carriers / np.maximum(self.sizes, 1), self.base)
        return np.asarray((shares - self.base) / (1 - self.base))

    @property
    def variances(self) -> Floats:
        """Of the lifts, were the terms to tell nothing."""
        return np.asarray(self.base / (1 - self.base) / np.maximum(self.sizes, 1e-9))

    def spread(self, term: int) -> Spread:
        return Spread((*self.carriers[term].tolist(),), (*self.totals.tolist(),))


def drifted(training: Counts, audited: Counts) -> Iterator[Candidate]:
    """Terms that tell a label much better in training, by how sure that is."""
    gaps = training.lifts - audited.lifts
    sureness = gaps / np.sqrt(training.variances + audited.variances)
    telling = training.lifts > _SURE * np.sqrt(training.variances)
    sureness[~telling | (gaps < training.lifts / 4)] = 0
    for cell in np.argsort(-sureness, axis=None, kind="stable")[: np.count_nonzero(sureness > 1)]:
        yield Candidate(*divmod(int(cell), sureness.shape[1]))


class Grounds:
    def __init__(
        self,
        corpus: Corpus,
        truth: Indices,
        decided: Indices,
        audited: Counts | None,
        training: Counts | None,
    ) -> None:
        self._corpus, self._truth, self._decided = corpus, truth, decided
        self._audited, self._training = audited, training
        # Terms were picked for how they look in this data, so the bar allows for all of them.
        self._bar = _CHANCE / max(1, int((corpus.kinds != PHRASE).sum()))

    def __call__(self, candidate: Candidate) -> tuple[Ground, ...]:
        places = self._corpus.places_of(candidate.term)
        holding = {
            "drift": self._drift(*candidate) < self._bar,
            "unrelated": self._unrelated(*candidate) < self._bar,
            "place": sum(places.get(place, 0) for place in _ASIDE) >= MOSTLY,
        }
        return tuple(ground for ground in GROUNDS if holding[ground])

    def _drift(self, term: int, label: int) -> float:
        """The chance that, by luck, it tells the label under half as well as in training."""
        before, now = self._training, self._audited
        if not (before and now and now.totals[label]):
            return 1.0
        lift = before.lifts[term, label]
        if (
            lift < _SURE * np.sqrt(before.variances[term, label])
            or now.lifts[term, label] >= lift / 2
        ):
            return 1.0
        sizes = before.sizes[term, 0], now.sizes[term, 0]
        hits = before.carriers[term, label], now.carriers[term, label]
        odds = [each.base[label] / (1 - each.base[label]) for each in (before, now)]
        law = stats.nchypergeom_fisher(sum(sizes), sizes[1], sum(hits), odds[1] / odds[0])
        return float(law.cdf(hits[1])) if sizes[1] else 1.0

    def _unrelated(self, term: int, label: int) -> float:
        """The chance that, by luck, it tells nothing of the label and yet brings mistakes."""
        if not ((now := self._audited) and now.totals[label]):
            return 1.0
        lift, error = now.lifts[term, label], np.sqrt(now.variances[term, label])
        mistakes = mistakes_with(self._corpus, Candidate(term, label), self._truth, self._decided)
        excess = mistakes.rate - mistakes.usual
        return mistakes.chance if lift < min(_SURE * error, excess / 3) else 1.0


@dataclass(frozen=True)
class Mistakes:
    """Of the distinct texts of other labels, with a term and without: those taken for its label."""

    wrong: int
    carriers: int
    others_wrong: int
    others: int

    @property
    def rate(self) -> float:
        return self.wrong / (self.carriers or 1)

    @property
    def usual(self) -> float:
        return self.others_wrong / (self.others or 1)

    @property
    def chance(self) -> float:
        """Of so many with the term, if it made no difference."""
        every, wrong = self.carriers + self.others, self.wrong + self.others_wrong
        return (
            float(stats.hypergeom.sf(self.wrong - 1, every, wrong, self.carriers)) if wrong else 1
        )


def mistakes_with(
    corpus: Corpus, candidate: Candidate, truth: Indices, decided: Indices
) -> Mistakes:
    open_to = corpus.distinct & (decided != UNKNOWN) & ~np.isin(truth, (candidate.label, UNKNOWN))
    holds = np.zeros(len(truth), dtype=bool)
    holds[corpus.carriers(candidate.term)] = True
    groups = (decided[open_to & (holds == side)] for side in (True, False))
    return Mistakes(*(n for own in groups for n in (int((own == candidate.label).sum()), len(own))))
