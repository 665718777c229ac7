"""The check of an attribution: training again without its top rows, and until a decision flips."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from whyso.core.types import Floats, Indices, Scores
from whyso.influences.attribution import Retrain
from whyso.influences.query import Query
from whyso.influences.rows import LabelledRows

CONTROLS = 5
_MOST_REMOVED = 20  # Groups of duplicates.
_NOTABLE = 0.2  # Of the strongest group's weight.
_LARGEST_SHARE = 0.2  # Of all rows, and twice that of any one label.
_MOST_REFITS = 12  # In the search for a flip.


class RemovalOutcome(NamedTuple):
    """What training without the top rows did to a query, beside random rows of the same labels."""

    rows: Indices
    drop: float
    control_drops: list[float]
    changed: int  # The number of inputs that got another decision.

    @property
    def passed(self) -> bool:
        """Whether the value fell, and further than any control moved it."""
        return self.drop > max(map(abs, self.control_drops), default=0) + 1e-9


def leading_groups(weights: Floats, rows: LabelledRows, most: int) -> list[Indices]:
    """Return the groups of duplicates whose weights add up to most, if that is above 0."""
    totals = np.bincount(rows.groups, weights, len(rows))
    firsts = np.argsort(-totals, kind="stable")[:most]
    return [np.flatnonzero(rows.groups == first) for first in firsts if totals[first] > 0]


def remove_top_rows(
    query: Query, retrain: Retrain, weights: Floats, rows: LabelledRows, seed: int
) -> RemovalOutcome | None:
    """Train without the leading rows, and without random ones. None where no row leads."""
    groups = leading_groups(weights, rows, min(_MOST_REMOVED, max(1, len(rows) // 10)))
    if not groups:
        return None
    least = _NOTABLE * weights[groups[0]].sum()
    top = np.concatenate([group for group in groups if weights[group].sum() >= least])
    intact, rng = retrain(np.empty(0, np.intp)), np.random.default_rng(seed)
    others, value = np.setdiff1d(np.arange(len(rows)), top), query.value(intact)
    drops = []
    for _ in range(CONTROLS):
        order = rng.permutation(others)
        counts = zip(*np.unique(rows.labels[top], return_counts=True), strict=True)
        alike = np.concatenate(
            [order[rows.labels[order] == label][:count] for label, count in counts]
        )
        drops.append(value - query.value(retrain(alike)))
    without = retrain(top)
    is_changed = query.decisions(without) != query.decisions(intact)
    return RemovalOutcome(
        top, value - query.value(without), drops, int(is_changed[query.shares > 0].sum())
    )


def find_flip(
    query: Query, decided: int, retrain: Retrain, weights: Floats, rows: LabelledRows
) -> tuple[Indices, int] | None:
    """Return the fewest rows found whose removal changes one input's decision, and the new label.

    It tries the strongest rows first: as many as the weights predict, and then more or fewer.
    """
    intact = retrain(np.empty(0, np.intp))
    if query.decisions(intact)[0] != decided:  # No removal would be the cause.
        return None
    signed = weights if decided == query.targets[0] else -weights
    order = np.argsort(-signed, kind="stable")[: int(_LARGEST_SHARE * len(rows))]
    order = order[signed[order] > 0]
    for label, count in enumerate(np.bincount(rows.labels)):
        is_own = rows.labels[order] == label
        order = order[~is_own | (np.cumsum(is_own) <= 2 * _LARGEST_SHARE * count)]
    if not len(order):
        return None
    outcomes: dict[int, Scores] = {}

    def flips(count: int) -> bool:
        outcomes[count] = retrain(order[:count])
        return bool(query.decisions(outcomes[count])[0] != decided)

    guess = int(np.searchsorted(np.cumsum(signed[order]), abs(query.value(intact)))) + 1
    count = _fewest(flips, min(guess, len(order)), len(order))
    return (order[:count], int(query.decisions(outcomes[count])[0])) if count else None


def _fewest(holds: Callable[[int], bool], guess: int, most: int) -> int:
    """Return the least count found for which something holds, or 0: by doubling, then halving."""
    low, high, count = 0, 0, guess
    for _ in range(_MOST_REFITS):
        low, high = (low, count) if holds(count) else (count, high)
        if low == most or high == low + 1:
            break
        count = (low + high) // 2 if high else min(2 * count, most)
    return high
