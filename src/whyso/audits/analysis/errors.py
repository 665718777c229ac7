"""The terms behind a model's errors."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import stats

from whyso.audits.analysis.experiments import TermEditor
from whyso.audits.analysis.ranking import TermRanking
from whyso.audits.analysis.terms import CandidateTerm, TermIndex
from whyso.audits.audited_model import AuditedModel
from whyso.audits.labels import UNKNOWN
from whyso.core.types import Indices

_MAX_TERMS = 4
_MAX_CONSIDERED = 30
_MAX_REMOVALS = 50
_SIGNIFICANCE = 0.01


class ErrorRates(NamedTuple):
    """How often texts of other labels are taken for a term's label: with the term, and without."""

    rate: float
    base_rate: float
    p_value: float  # The chance of so many errors with the term, if it made no difference.


class ErrorTerm(NamedTuple):
    """A term that pushes the errors in `rows`. Removing it `corrected` so many of those `tried`."""

    candidate: CandidateTerm
    rows: Indices
    rates: ErrorRates
    corrected: int
    tried: int


def error_rates(index: TermIndex, model: AuditedModel, candidate: CandidateTerm) -> ErrorRates:
    """Compare the errors towards a label in the distinct texts with a term, and without it."""
    eligible = index.distinct & (model.decided != UNKNOWN)
    eligible &= ~np.isin(model.truth, (candidate.label, UNKNOWN))
    holds = np.zeros(len(eligible), dtype=bool)
    holds[index.rows_with(candidate.term)] = True
    is_wrong = model.decided == candidate.label
    with_term, without = is_wrong[eligible & holds], is_wrong[eligible & ~holds]
    wrong, other_wrong = int(with_term.sum()), int(without.sum())
    p_value, texts = 1.0, len(with_term) + len(without)
    if wrong:
        p_value = float(stats.hypergeom.sf(wrong - 1, texts, wrong + other_wrong, len(with_term)))
    return ErrorRates(wrong / (len(with_term) or 1), other_wrong / (len(without) or 1), p_value)


def find_error_terms(
    index: TermIndex, model: AuditedModel, editor: TermEditor, rankings: Iterable[TermRanking]
) -> Iterator[ErrorTerm]:
    """Yield the terms that push wrong decisions, and come with more of them than other texts do.

    There is a ranking for each scale that the explanations are on.
    """
    for candidate in dict.fromkeys(c for each in rankings for c in _significant(each, model)):
        term, label = candidate
        errors = np.flatnonzero(model.is_error & (model.decided == label))
        rows = np.intersect1d(errors, index.rows_with(term))
        removals = (editor.removal(term, row) for row in rows[:_MAX_REMOVALS].tolist())
        edits = list(filter(None, removals))
        after = model.space.decide(model.predict([edit.edited for edit in edits]))
        corrected = int((after == model.truth[[edit.row for edit in edits]]).sum())
        rates = error_rates(index, model, candidate)
        yield ErrorTerm(candidate, rows, rates, corrected, len(edits))


def _significant(ranking: TermRanking, model: AuditedModel) -> list[CandidateTerm]:
    found = []
    for label in range(len(model.space.labels)):
        terms = (
            term
            for term in islice(ranking.best(label), _MAX_CONSIDERED)
            if error_rates(ranking.index, model, CandidateTerm(term, label)).p_value < _SIGNIFICANCE
        )
        found += [CandidateTerm(term, label) for term in ranking.non_overlapping(terms, _MAX_TERMS)]
    return sorted(found, key=lambda each: -ranking.scores[each])[:_MAX_TERMS]
