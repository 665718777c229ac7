"""Where two models disagree, and which terms one relies on far more than the other."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from whyso.audits.analysis.experiments import ExperimentOutcome
from whyso.audits.analysis.reliance import drop_overlapping
from whyso.audits.analysis.terms import CandidateTerm, TermIndex
from whyso.audits.audited_model import AuditedModel
from whyso.audits.label_space import UNKNOWN
from whyso.audits.result import ModelContrast
from whyso.core.types import Indices

_FAR_MORE = 3  # Times the other model's rate of flips.


@dataclass(frozen=True)
class ModelDisagreement:
    """How two models differ on the same rows.

    Attributes:
        compared: The number of rows that both answered.
        rows: Those that they decide differently.
        decisions: How often each pair of decisions comes in `rows`.
        correct: In how many of `rows` each is right, or None where none of them has a label.
        contrasts: The terms that either relies on, the widest difference first.
        exclusive_terms: For each model, those that it relies on far more than the other.
    """

    compared: int
    rows: Indices
    decisions: Counter[tuple[int, int]]
    correct: list[int] | None
    contrasts: list[ModelContrast]
    exclusive_terms: tuple[list[ModelContrast], list[ModelContrast]]


def compare_models(
    index: TermIndex,
    models: Sequence[AuditedModel],
    outcomes: Sequence[Mapping[CandidateTerm, ExperimentOutcome]],
) -> ModelDisagreement:
    """Compare two models' decisions, and their outcomes of the same experiments."""
    (first, second), (one, other) = models, outcomes
    ranked = sorted(one, key=lambda c: -abs(one[c].flip_rate - other[c].flip_rate))
    rates = {
        c: max(one[c].flip_rate, other[c].flip_rate)
        for c in ranked
        if one[c].record.confirmed or other[c].record.confirmed
    }
    contrasts, exclusive = [], (list[ModelContrast](), list[ModelContrast]())
    for candidate in drop_overlapping(index, rates):
        a, b, label = one[candidate], other[candidate], first.space.labels[candidate.label]
        contrasts.append(ModelContrast(*index.describe(candidate.term), label, a.record, b.record))
        for terms, own, rival in zip(exclusive, (a, b), (b, a), strict=True):
            if own.record.confirmed and own.flip_rate > _FAR_MORE * rival.flip_rate:
                terms.append(contrasts[-1])

    both = np.intersect1d(first.answered, second.answered)
    rows = both[first.decided[both] != second.decided[both]]
    pairs = Counter(zip(first.decided[rows].tolist(), second.decided[rows].tolist(), strict=True))
    correct = None
    if (first.truth[rows] != UNKNOWN).any():
        correct = [int((model.decided[rows] == first.truth[rows]).sum()) for model in models]
    return ModelDisagreement(len(both), rows, pairs, correct, contrasts, exclusive)
