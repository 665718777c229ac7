"""What a model relies on: candidates from one half of the rows, confirmed on the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from whyso.audits.analysis import excerpts
from whyso.audits.analysis.corpus import PHRASE, WORD, Corpus
from whyso.audits.analysis.drivers import MOSTLY, Ranking, words_between
from whyso.audits.analysis.grounds import GROUNDS, Counts, Grounds, drifted
from whyso.audits.analysis.subject import Subject
from whyso.audits.analysis.trials import Candidate, Outcome
from whyso.audits.classes import UNKNOWN
from whyso.audits.result import AuditFinding, Excerpt, Reliance
from whyso.audits.rows import Rows
from whyso.audits.statements import reliance_statement
from whyso.core.types import Indices

_BY_WEIGHT = 24  # Over all labels.
_FEWEST = 3  # For each label.
_MOST = 60
_WIDENED = 8
_STRUCTURAL = 6
_DRIFTED = 8
_EXAMPLES = 2
_CLEARLY = 1.2  # Beside words that seldom stand outside it. Beside others, twice.
_FAINT = 0.02  # Twice a lower rate of flips may be luck.


@dataclass(frozen=True)
class Training:
    rows: Rows
    truth: Indices
    corpus: Corpus
    counts: Counts | None


def candidates_of(
    corpus: Corpus, ranking: Ranking, training: Counts | None, finding: Counts | None
) -> list[Candidate]:
    """The strongest terms, the strongest structure, and those that training made too much of."""
    labels = range(ranking.scores.shape[1])
    count, found = max(_FEWEST, _BY_WEIGHT // len(labels)), []
    for label in labels:
        found += [Candidate(term, label) for term in ranking.apart(ranking.best(label), count)]
    found = sorted(found, key=lambda each: -ranking.scores[each])[:_MOST]
    # A word that seems idle may still be needed, as "bad" is in "not bad".
    limit = ranking.limit
    found += [
        Candidate(corpus.widest(term, limit, MOSTLY), label) for term, label in found[:_WIDENED]
    ]
    structure = np.where(np.isin(corpus.kinds, (WORD, PHRASE))[:, None], 0, ranking.scores)
    for cell in np.argsort(-structure, axis=None, kind="stable")[:_STRUCTURAL].tolist():
        found += [Candidate(*divmod(cell, len(labels)))] * bool(structure.flat[cell])
    if training and finding:
        usable = (c for c in drifted(training, finding) if ranking.tight[c.term])
        label_of: dict[int, int] = {}
        for term, label in islice(usable, 100 * _DRIFTED):
            label_of.setdefault(term, label)
        found += [Candidate(term, label_of[term]) for term in ranking.apart(label_of, _DRIFTED)]
    return [*dict.fromkeys(found)]


def reliance_findings(
    corpus: Corpus,
    subject: Subject,
    outcomes: dict[Candidate, Outcome],
    audited: Counts | None,
    training: Training | None,
) -> dict[Candidate, AuditFinding]:
    """Suspected shortcuts first, by their most pressing ground. Then by their effect in all."""
    judge = Grounds(
        corpus, subject.truth, subject.decided, audited, training.counts if training else None
    )
    grounds = {candidate: judge(candidate) for candidate, own in outcomes.items() if own.moves}
    # A drift is worth telling even where the term moves scores by too little to flip any.
    kept = [c for c, own in grounds.items() if outcomes[c].decides or "drift" in own]

    def order(candidate: Candidate) -> tuple[int, float]:
        own, outcome = grounds[candidate], outcomes[candidate]
        effect = outcome.shift if "drift" in own else outcome.rate
        rank = GROUNDS.index(own[0]) if own else len(GROUNDS)
        return rank, -effect * len(corpus.carriers(candidate.term))

    findings = {}
    rates = {candidate: outcomes[candidate].rate for candidate in sorted(kept, key=order)}
    for candidate in without_overlap(corpus, rates):
        (term, label), outcome = candidate, outcomes[candidate]
        text, kind = corpus.describe(term)
        carriers = training.corpus.carriers(term) if training else np.arange(0)
        proof = Reliance(
            kind=kind,
            experiment=outcome.experiment,
            suspicions=grounds[candidate],
            places=corpus.places_of(term),
            audited=audited.spread(term) if audited else None,
            training=training.counts.spread(term) if training and training.counts else None,
            training_rows=training.rows.numbered(carriers) if training else (),
            training_examples=(*_taught_by(subject, training, candidate),) if training else (),
        )
        labels = subject.classes.labels
        findings[candidate] = AuditFinding(
            "shortcut" if proof.suspicions else "reliance",
            reliance_statement(text, labels, label, proof),
            subject.rows.numbered(corpus.carriers(term)),
            (*_examples(corpus, subject, term, outcome),),
            term=text,
            label=labels[label],
            reliance=proof,
        )
    return findings


def without_overlap(corpus: Corpus, rates: dict[Candidate, float]) -> list[Candidate]:
    """In the same order. A phrase takes the place of its words only if it flips clearly more."""

    def length(candidate: Candidate) -> int:
        at = corpus.occurrences_of(candidate.term)[0]
        return int((corpus.last[at] - corpus.first[at]) * (corpus.kinds[candidate.term] == PHRASE))

    kept: dict[Candidate, Indices] = {}
    for candidate in sorted(rates, key=length):
        own = corpus.occurrences_of(candidate.term)
        first, last = corpus.first[own], corpus.last[own]
        words, starts = words_between(first, last), np.cumsum(last - first) - (last - first)
        twins = [
            other
            for other, covered in kept.items()
            if other.label == candidate.label
            and np.logical_or.reduceat(np.isin(words, covered), starts).mean() >= MOSTLY
        ]
        inside = [twin for twin in twins if np.isin(kept[twin], words).mean() >= MOSTLY]
        bars = ((_CLEARLY if twin in inside else 2) * max(rates[twin], _FAINT) for twin in twins)
        if all(rates[candidate] > bar for bar in bars):
            for twin in inside:
                del kept[twin]
            kept[candidate] = words
    return [candidate for candidate in rates if candidate in kept]


def _examples(corpus: Corpus, subject: Subject, term: int, outcome: Outcome) -> Iterator[Excerpt]:
    flips = [*chain(outcome.removed[:_EXAMPLES], outcome.inserted[:_EXAMPLES])]
    for edit, before, after, _ in flips:
        how = "with it inserted" if edit.inserted else "without it"
        caption = f"decided {subject.answer(before)}; {how}, {subject.answer(after)}"
        yield excerpts.edited(subject.rows, edit, caption)
    for row in corpus.carriers(term)[: _EXAMPLES * (not flips)].tolist():
        yield excerpts.marked(subject.rows, row, "", excerpts.spots_of(corpus, term, row))


def _taught_by(subject: Subject, training: Training, candidate: Candidate) -> Iterator[Excerpt]:
    carriers = training.corpus.carriers(candidate.term)
    others = training.truth[carriers] != candidate.label
    for row in carriers[np.argsort(others, kind="stable")][: _EXAMPLES + 1].tolist():
        label, spots = training.truth[row], excerpts.spots_of(training.corpus, candidate.term, row)
        caption = "" if label == UNKNOWN else f"labelled {subject.name(label)}"
        yield excerpts.marked(training.rows, row, caption, spots)
