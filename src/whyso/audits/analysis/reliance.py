"""The terms that a model relies on: nominated on the discovery rows, confirmed on the held-out."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from whyso.audits.analysis.experiments import ExperimentOutcome
from whyso.audits.analysis.label_counts import LabelCounts
from whyso.audits.analysis.ranking import TermRanking
from whyso.audits.analysis.suspicions import SUSPICIONS, drifted_terms, suspicions_of
from whyso.audits.analysis.terms import MOSTLY, PHRASE, WORD, CandidateTerm, TermIndex
from whyso.audits.audited_model import AuditedModel
from whyso.audits.result import Suspicion
from whyso.core.types import Indices

# How many candidates are nominated in each way.
_BY_WEIGHT = 24  # Over all labels,
_MIN_PER_LABEL = 3  # with at least so many for each,
_MAX_BY_WEIGHT = 60  # and at most so many in all.
_ENCLOSING_PHRASES = 8
_STRUCTURAL = 6
_DRIFTED = 8

_GAIN_OVER_OWN_WORDS = 1.2  # What a phrase must flip, beside words that seldom stand outside it.
_GAIN_OVER_OTHERS = 2
_MIN_FLIP_RATE = 0.02  # Twice a lower rate may be luck.


class ReliedOnTerm(NamedTuple):
    """A term that moves the model, with its experiment and any reasons to suspect it."""

    candidate: CandidateTerm
    outcome: ExperimentOutcome
    suspicions: tuple[Suspicion, ...]


def nominate_candidates(
    ranking: TermRanking, discovery: LabelCounts | None, training: LabelCounts | None
) -> Iterator[CandidateTerm]:
    """Yield the strongest terms, the strongest structure, and terms that training overrates."""
    index, label_count = ranking.index, ranking.scores.shape[1]
    per_label = max(_MIN_PER_LABEL, _BY_WEIGHT // label_count)
    strongest = [
        CandidateTerm(term, label)
        for label in range(label_count)
        for term in ranking.non_overlapping(ranking.best(label), per_label)
    ]
    strongest.sort(key=lambda each: -ranking.scores[each])
    yield from strongest[:_MAX_BY_WEIGHT]
    # A word that seems idle may still be needed, as "bad" is in "not bad".
    for term, label in strongest[:_ENCLOSING_PHRASES]:
        yield CandidateTerm(index.enclosing_phrase(term, ranking.row_limit), label)
    structural = np.where(np.isin(index.kinds, (WORD, PHRASE))[:, None], 0, ranking.scores)
    for cell in np.argsort(-structural, axis=None, kind="stable")[:_STRUCTURAL].tolist():
        if structural.flat[cell]:
            yield CandidateTerm(*divmod(cell, label_count))
    if training and discovery:
        drifted = (c for c in drifted_terms(training, discovery) if ranking.is_tight[c.term])
        label_of: dict[int, int] = {}
        for term, label in islice(drifted, 100 * _DRIFTED):
            label_of.setdefault(term, label)
        for term in ranking.non_overlapping(label_of, _DRIFTED):
            yield CandidateTerm(term, label_of[term])


def find_reliance(
    index: TermIndex,
    model: AuditedModel,
    outcomes: Mapping[CandidateTerm, ExperimentOutcome],
    audited: LabelCounts | None,
    training: LabelCounts | None,
) -> list[ReliedOnTerm]:
    """Return the confirmed terms: by their most pressing suspicion, and then by total effect."""
    confirmed = {}
    for candidate, outcome in outcomes.items():
        if outcome.moves_score:
            suspicions = suspicions_of(candidate, index, model, audited, training)
            # A drift is worth telling even where the term moves scores by too little to flip any.
            if outcome.flips_decisions or "drift" in suspicions:
                confirmed[candidate] = ReliedOnTerm(candidate, outcome, suspicions)

    def order(candidate: CandidateTerm) -> tuple[int, float]:
        _, outcome, suspicions = confirmed[candidate]
        effect = outcome.mean_effect if "drift" in suspicions else outcome.flip_rate
        rank = SUSPICIONS.index(suspicions[0]) if suspicions else len(SUSPICIONS)
        return rank, -effect * len(index.rows_with(candidate.term))

    rates = {candidate: outcomes[candidate].flip_rate for candidate in sorted(confirmed, key=order)}
    return [confirmed[candidate] for candidate in drop_overlapping(index, rates)]


def drop_overlapping(
    index: TermIndex, flip_rates: Mapping[CandidateTerm, float]
) -> list[CandidateTerm]:
    """Keep one of terms that overlap, in order. A phrase wins only if it flips clearly more."""

    def phrase_length(candidate: CandidateTerm) -> int:
        at = index.occurrences_of(candidate.term)[0]
        return int(index.last[at] - index.first[at]) if index.kinds[candidate.term] == PHRASE else 0

    kept: dict[CandidateTerm, Indices] = {}
    for candidate in sorted(flip_rates, key=phrase_length):
        occurrences = index.occurrences_of(candidate.term)
        lengths = index.last[occurrences] - index.first[occurrences]
        words, starts = index.words_of(occurrences), np.cumsum(lengths) - lengths
        rivals = [
            other
            for other, other_words in kept.items()
            if other.label == candidate.label
            and np.logical_or.reduceat(np.isin(words, other_words), starts).mean() >= MOSTLY
        ]
        inside = [rival for rival in rivals if np.isin(kept[rival], words).mean() >= MOSTLY]
        gains = {r: _GAIN_OVER_OWN_WORDS if r in inside else _GAIN_OVER_OTHERS for r in rivals}
        bars = (gain * max(flip_rates[rival], _MIN_FLIP_RATE) for rival, gain in gains.items())
        if all(flip_rates[candidate] > bar for bar in bars):
            for rival in inside:
                del kept[rival]
            kept[candidate] = words
    return [candidate for candidate in flip_rates if candidate in kept]
