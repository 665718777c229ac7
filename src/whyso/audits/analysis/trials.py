"""Experiments on rows that played no part in finding a term."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import special

from whyso.audits.analysis.corpus import Corpus
from whyso.audits.analysis.edits import Edit, Editor
from whyso.audits.analysis.subject import Subject
from whyso.audits.classes import UNKNOWN, Classes
from whyso.audits.result import Experiment, Trial
from whyso.core.types import Floats, Indices, Scores

_CHANCE = 0.05  # That any term of those tried is taken to move the model by luck.
_SLIGHT = 0.1  # Of a decision's usual lead. A smaller move flips only what was all but a tie.


class Candidate(NamedTuple):
    term: int
    label: int


class Flip(NamedTuple):
    edit: Edit
    before: Scores
    after: Scores
    move: float  # Of the label's lead.


@dataclass(frozen=True)
class Outcome:
    """`moves` is whether the term shifts the score its way more often than random words do."""

    removal: Trial
    insertion: Trial
    moves: bool
    shift: float  # The mean move of the label's lead, beyond the controls'.
    removed: list[Flip]  # The largest move first.
    inserted: list[Flip]
    breaks_only_ties: bool

    @property
    def rate(self) -> float:
        """The share of the edits that flipped a decision, beyond the controls'."""
        both = self.removal, self.insertion
        return sum(t.flips - t.control for t in both) / (sum(t.tried for t in both) or 1)

    @property
    def decides(self) -> bool:
        """Whether it flips more decisions than random words do, and not merely ties."""
        return self.rate > 0 and not self.breaks_only_ties

    @property
    def experiment(self) -> Experiment:
        return Experiment(self.removal, self.insertion, self.moves and self.decides)


def run_trials(
    corpus: Corpus,
    editor: Editor,
    subject: Subject,
    candidates: Sequence[Candidate],
    *,
    free: Indices,
    tries: int,
) -> list[Outcome]:
    """Each candidate is removed from up to `tries` of the free rows, and inserted into as many."""
    classes, score = subject.classes, subject.score
    carriers = [np.intersect1d(corpus.carriers(term), free) for term, _ in candidates]
    hosts = free[: 4 * tries]
    rows = np.unique(np.concatenate([hosts, *(own[: 2 * tries] for own in carriers)]))
    scores = score([corpus.inputs[row] for row in rows])
    intact = dict(zip(rows.tolist(), scores, strict=True))
    decided = np.full(len(corpus.inputs), UNKNOWN)
    decided[rows] = classes.decide(scores)

    def first(edits: Iterable[Edit | None]) -> list[Edit]:
        return [*islice(filter(None, edits), tries)]

    groups = []
    for (term, label), own in zip(candidates, carriers, strict=True):
        holding = own[: 2 * tries][decided[own[: 2 * tries]] == label]
        others = np.setdiff1d(hosts[~np.isin(decided[hosts], (label, UNKNOWN))], own)
        groups.append(first(editor.removal(term, row) for row in holding.tolist()))
        groups.append(first(editor.insertion(term, row) for row in others.tolist()))
    edited = score([item for own in groups for e in own for item in (e.edited, e.control)])
    if np.isnan(edited[1::2]).any():  # So that a row whose word did that is on record.
        score([corpus.inputs[row] for row in sorted(editor.lenders)])
    parts = np.split(edited, np.cumsum([2 * len(own) for own in groups])[:-1])

    leads = classes.margins(scores[decided[rows] != UNKNOWN]).max(axis=1)
    slight = _SLIGHT * float(np.median(leads)) if len(leads) else 0.0
    outcomes = []
    for at, (_, label) in enumerate(candidates):
        out, into = (
            _judged(classes, label, sign, groups[slot], parts[slot], intact)
            for slot, sign in ((2 * at, -1), (2 * at + 1, 1))
        )
        gaps = np.r_[out.gaps, into.gaps]
        wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
        luck = special.bdtrc(wins - 1, wins + losses, 0.5) if wins else 1
        moves = bool(luck < _CHANCE / len(candidates))
        shift = float(gaps.sum() / (len(gaps) or 1))
        outcomes.append(
            Outcome(
                removal=out.trial,
                insertion=into.trial,
                moves=moves,
                shift=shift,
                removed=out.flips,
                inserted=into.flips,
                breaks_only_ties=all(flip.move < slight for flip in out.flips + into.flips),
            )
        )
    return outcomes


class _Judged(NamedTuple):
    trial: Trial
    gaps: Floats  # How much further each edit moved the model than its control.
    flips: list[Flip]


def _judged(
    classes: Classes,
    label: int,
    sign: int,
    edits: list[Edit],
    scores: Scores,
    intact: dict[int, Scores],
) -> _Judged:
    """`sign` is 1 where the edit should move the model towards the label."""
    own, control = (sign * classes.margins(scores[side::2])[:, label] for side in (0, 1))
    answered = ~(np.isnan(scores[::2]).any(axis=1) | np.isnan(scores[1::2]).any(axis=1))
    flips = []
    for at in np.flatnonzero(answered & (own > 0)).tolist():
        before = intact[edits[at].row]
        move = own[at] - sign * classes.margins(before[None])[0, label]
        flips.append(Flip(edits[at], before, scores[2 * at], float(move)))
    flips.sort(key=lambda flip: -flip.move)
    own, control = own[answered], control[answered]
    gaps = np.where(np.isclose(own, control, rtol=1e-5, atol=1e-9), 0, own - control)
    trial = Trial(len(own), len(flips), int((control > 0).sum()))
    return _Judged(trial, gaps, flips)
