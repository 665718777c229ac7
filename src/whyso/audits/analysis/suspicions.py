"""The tests that make a term which the model relies on a suspected shortcut."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from whyso.audits.analysis.errors import error_rates
from whyso.audits.analysis.label_counts import LabelCounts
from whyso.audits.analysis.terms import MOSTLY, PHRASE, CandidateTerm, TermIndex
from whyso.audits.audited_model import AuditedModel
from whyso.audits.result import Suspicion

SUSPICIONS: tuple[Suspicion, ...] = ("drift", "unrelated", "place")  # The most pressing first.

_FAMILY_ERROR_RATE = 0.01  # The chance that any word in the data is suspected by luck.
_MIN_Z = 3  # Standard errors from which a lift is clear.
_SUSPECT_PLACES = ("header", "markup", "address", "signature")


def suspicions_of(
    candidate: CandidateTerm,
    index: TermIndex,
    model: AuditedModel,
    audited: LabelCounts | None,
    training: LabelCounts | None,
) -> tuple[Suspicion, ...]:
    """Return those of `SUSPICIONS` that hold for a term."""
    # Terms were picked for how they look in this data, so the level allows for all of them.
    level = _FAMILY_ERROR_RATE / max(1, int((index.kinds != PHRASE).sum()))
    suspicions: list[Suspicion] = []
    if audited and audited.totals[candidate.label]:
        if training and _drift_p_value(candidate, audited, training) < level:
            suspicions.append("drift")
        rates = error_rates(index, model, candidate)
        stderr, excess = np.sqrt(audited.lift_variances[candidate]), rates.rate - rates.base_rate
        tells_nothing = audited.lifts[candidate] < min(_MIN_Z * stderr, excess / 3)
        if tells_nothing and rates.p_value < level:
            suspicions.append("unrelated")
    shares = index.place_shares(candidate.term)
    if sum(shares.get(place, 0) for place in _SUSPECT_PLACES) >= MOSTLY:
        suspicions.append("place")
    return tuple(suspicions)


def drifted_terms(training: LabelCounts, audited: LabelCounts) -> Iterator[CandidateTerm]:
    """Yield the terms that tell a label much better in training, the clearest first."""
    gaps = training.lifts - audited.lifts
    z = gaps / np.sqrt(training.lift_variances + audited.lift_variances)
    is_predictive = training.lifts > _MIN_Z * np.sqrt(training.lift_variances)
    z[~is_predictive | (gaps < training.lifts / 4)] = 0
    for cell in np.argsort(-z, axis=None, kind="stable")[: np.count_nonzero(z > 1)]:
        yield CandidateTerm(*divmod(int(cell), z.shape[1]))


def _drift_p_value(candidate: CandidateTerm, now: LabelCounts, before: LabelCounts) -> float:
    """Return the chance that, by luck, a term tells its label under half as well as in training."""
    term, label = candidate
    lift = before.lifts[candidate]
    is_predictive = lift >= _MIN_Z * np.sqrt(before.lift_variances[candidate])
    if not is_predictive or now.lifts[candidate] >= lift / 2 or not now.support[term, 0]:
        return 1.0
    texts = before.support[term, 0] + now.support[term, 0]
    with_label = before.with_term[candidate] + now.with_term[candidate]
    odds = [each.base_rates[label] / (1 - each.base_rates[label]) for each in (before, now)]
    null = stats.nchypergeom_fisher(texts, now.support[term, 0], with_label, odds[1] / odds[0])
    return float(null.cdf(now.with_term[candidate]))
