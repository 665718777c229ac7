"""Testing candidate terms by removal and insertion, on rows that played no part in finding them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import special

from whyso.audits.analysis.edits import TermEdit, TermEditor
from whyso.audits.analysis.terms import CandidateTerm, TermIndex
from whyso.audits.audited_model import AuditedModel
from whyso.audits.label_space import UNKNOWN, LabelSpace
from whyso.audits.result import FlipCounts, TermExperiment
from whyso.core.types import Floats, Scores

_FAMILY_ERROR_RATE = 0.05  # The chance that any term is taken to move the model by luck.
_TIE = 0.1  # Of a decision's median margin. A smaller move flips only what was all but a tie.


class DecisionFlip(NamedTuple):
    """An edit that changed a decision. `move` is how far it moved the label's margin."""

    edit: TermEdit
    before: Scores
    after: Scores
    move: float


class EditResults(NamedTuple):
    """What the removals of a term did, or its insertions.

    Attributes:
        effects: How much further each edit moved the label's margin than its control did.
        flips: The largest move first.
    """

    counts: FlipCounts
    effects: Floats
    flips: list[DecisionFlip]


@dataclass(frozen=True)
class ExperimentOutcome:
    """What removing and inserting one candidate did.

    Attributes:
        moves_score: Whether it moves the score its way more often than random words do.
        mean_effect: The mean of all `effects`.
        breaks_only_ties: Whether every flip was of a decision that was all but a tie.
    """

    removal: EditResults
    insertion: EditResults
    moves_score: bool
    mean_effect: float
    breaks_only_ties: bool

    @property
    def flip_rate(self) -> float:
        """The share of the edits that flipped a decision, less that of the controls."""
        both = self.removal.counts, self.insertion.counts
        return sum(c.flips - c.control for c in both) / (sum(c.tried for c in both) or 1)

    @property
    def flips_decisions(self) -> bool:
        """Whether it flips more decisions than random words do, and not merely ties."""
        return self.flip_rate > 0 and not self.breaks_only_ties

    @property
    def record(self) -> TermExperiment:
        """The stored form."""
        confirmed = self.moves_score and self.flips_decisions
        return TermExperiment(self.removal.counts, self.insertion.counts, confirmed)


def run_experiments(
    index: TermIndex,
    model: AuditedModel,
    editor: TermEditor,
    candidates: Sequence[CandidateTerm],
    edit_count: int,
) -> dict[CandidateTerm, ExperimentOutcome]:
    """Remove each candidate from up to `edit_count` held-out rows, and insert it into as many."""
    space, held_out = model.space, model.rows.held_out
    holding = [np.intersect1d(index.rows_with(term), held_out) for term, _ in candidates]
    receiving = held_out[: 4 * edit_count]
    rows = np.unique(np.concatenate([receiving, *(each[: 2 * edit_count] for each in holding)]))
    scores = model.predict([index.inputs[row] for row in rows])
    intact = dict(zip(rows.tolist(), scores, strict=True))
    decided = np.full(len(index.inputs), UNKNOWN)
    decided[rows] = space.decide(scores)

    groups = []  # Each candidate's removals, and then its insertions.
    for (term, label), with_term in zip(candidates, holding, strict=True):
        remove_from = [row for row in with_term[: 2 * edit_count].tolist() if decided[row] == label]
        other_labels = receiving[~np.isin(decided[receiving], (label, UNKNOWN))]
        insert_into = np.setdiff1d(other_labels, with_term).tolist()
        removals = (editor.removal(term, row) for row in remove_from)
        insertions = (editor.insertion(term, row) for row in insert_into)
        groups += [list(islice(filter(None, each), edit_count)) for each in (removals, insertions)]
    edited = model.predict([x for group in groups for e in group for x in (e.edited, e.control)])
    if np.isnan(edited[1::2]).any():  # So that a row whose word did that is on record.
        model.predict([index.inputs[row] for row in sorted(editor.control_rows)])
    parts = np.split(edited, np.cumsum([2 * len(group) for group in groups])[:-1])

    margins = space.margins(scores[decided[rows] != UNKNOWN]).max(axis=1)
    tie = _TIE * float(np.median(margins)) if len(margins) else 0.0
    outcomes = {}
    for at, candidate in enumerate(candidates):
        label = candidate.label
        removal = _measure(space, label, -1, groups[2 * at], parts[2 * at], intact)
        insertion = _measure(space, label, 1, groups[2 * at + 1], parts[2 * at + 1], intact)
        effects = np.r_[removal.effects, insertion.effects]
        outcomes[candidate] = ExperimentOutcome(
            removal,
            insertion,
            moves_score=_sign_test(effects) < _FAMILY_ERROR_RATE / len(candidates),
            mean_effect=float(effects.sum() / (len(effects) or 1)),
            breaks_only_ties=all(flip.move < tie for flip in removal.flips + insertion.flips),
        )
    return outcomes


def _sign_test(effects: Floats) -> float:
    """Return the one-sided p-value of so many positive effects."""
    wins, losses = int((effects > 0).sum()), int((effects < 0).sum())
    return float(special.bdtrc(wins - 1, wins + losses, 0.5)) if wins else 1.0


def _measure(
    space: LabelSpace,
    label: int,
    sign: int,
    edits: list[TermEdit],
    scores: Scores,
    intact: dict[int, Scores],
) -> EditResults:
    """Compare edits with their controls, whose scores alternate in `scores`.

    `sign` is 1 where an edit should move the model towards the label, and -1 where away from it.
    """
    edited, control = (sign * space.margins(scores[side::2])[:, label] for side in (0, 1))
    answered = ~(np.isnan(scores[::2]).any(axis=1) | np.isnan(scores[1::2]).any(axis=1))
    flips = []
    for at in np.flatnonzero(answered & (edited > 0)).tolist():
        before = intact[edits[at].row]
        move = edited[at] - sign * space.margins(before[None])[0, label]
        flips.append(DecisionFlip(edits[at], before, scores[2 * at], float(move)))
    flips.sort(key=lambda flip: -flip.move)
    edited, control = edited[answered], control[answered]
    effects = np.where(np.isclose(edited, control, rtol=1e-5, atol=1e-9), 0, edited - control)
    return EditResults(
        FlipCounts(len(edited), len(flips), int((control > 0).sum())), effects, flips
    )
