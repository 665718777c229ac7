"""How often a pairwise judge's winner changes when the candidates change places."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from whyso.audits.audited_model import AuditedModel
from whyso.audits.labels import UNKNOWN
from whyso.core.document import Document
from whyso.core.records import Metric
from whyso.core.types import FieldName, Label, Scores
from whyso.evaluation.intervals import wilson_proportion
from whyso.models.candidates import find_candidates


@dataclass(frozen=True)
class SwapTests:
    """The outcome of swapping the candidates in each distinct row that has a decision."""

    fields: tuple[FieldName, FieldName]
    rate: Metric | None  # Of flips. None where the judge failed on every swapped row.
    flips: dict[int, Scores]  # Each row that flipped, with the scores of its swapped input.
    kept: Counter[Label]  # How often a label stayed, and so named the other candidate.
    failed: int


def run_swaps(model: AuditedModel) -> SwapTests | None:
    """Score the swapped rows. Return None where the model is no pairwise judge."""
    space, named = model.space, model.job.dispatcher.profile.info.pairwise
    if not space.decision_rule.exclusive:
        return None
    documents = {
        row: Document.of(model.rows.inputs[row])
        for row in model.answered.tolist()
        if model.rows.distinct[row]
    }
    found = {
        row: candidates
        for row, document in documents.items()
        if (candidates := find_candidates(document, space.labels, named))
    }
    if not found:
        return None
    swapped = [candidates.swapped(documents[row]) for row, candidates in found.items()]
    scores = model.job.predict(swapped, "Swapping the candidates")
    after = space.decide(scores).tolist()
    flips, kept = {}, Counter[Label]()
    for (row, candidates), column, own in zip(found.items(), after, scores, strict=True):
        if column != UNKNOWN and not candidates.same_winner(model.decided[row], column):
            flips[row] = own
            kept[space.labels[column]] += int(column == model.decided[row])
    tested = [row for row, column in zip(found, after, strict=True) if column != UNKNOWN]
    rate = wilson_proportion(np.array([row in flips for row in tested])) if tested else None
    fields = next(iter(found.values())).fields
    return SwapTests(fields, rate, flips, +kept, len(found) - len(tested))
