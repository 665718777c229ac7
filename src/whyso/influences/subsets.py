"""Weighing rows by training on subsets: a game whose features are groups of rows."""

from collections.abc import Sequence
from itertools import compress, product

import numpy as np

from whyso.core.errors import BudgetError, InputError
from whyso.core.progress import Progress
from whyso.core.records import ResultWarning
from whyso.core.types import Floats, Indices
from whyso.influences.attribution import Attribution, MethodName, Retrain, remembering
from whyso.influences.query import Query
from whyso.influences.refitting import OTHER_DATA, Refitter
from whyso.influences.rows import LabelledRows
from whyso.influences.words import WordFinder

DEFAULT_BUDGET, LEAST_BUDGET = 200, 30
_MOST_TERMS, _MOST_PARTS = 6, 40
_REFITS_PER_GROUP = 4
_LARGEST_REMOVAL = 0.25  # Of the rows on one side, in one group.
_NOTABLE = 0.25  # Of the strongest group's effect.
_COMPARED_ROWS, _MIN_AGREEMENT = 500, 0.85
_REFIT_DIFFERS = ResultWarning(
    "refit-differs",
    "Trained again on all rows, the model decides otherwise here. Its answer owes something to "
    "chance, and the weights are those of the new model.",
)


class SubsetIndex:
    """Finds the groups of rows that matter, by their mean effects, and then the rows in those.

    A group is the rows that share one of the inputs' strongest words, and the target or another
    label. All other rows make two more groups.
    """

    name: MethodName = "subsets"
    most_edits = 0

    def __init__(self, refitter: Refitter, rows: LabelledRows, words: WordFinder) -> None:
        self._refitter, self._rows, self._words = refitter, rows, words
        sample = [rows.inputs[at] for at in range(0, len(rows), -(-len(rows) // _COMPARED_ROWS))]
        again = refitter.retrainer(sample)(np.empty(0, np.intp))
        if np.mean(again.argmax(axis=1) == words.score(sample).argmax(axis=1)) < _MIN_AGREEMENT:
            raise InputError(OTHER_DATA)

    def retrainer(self, query: Query) -> Retrain:
        """Return the way to train again."""
        return self._refitter.retrainer(query.inputs)

    def attribute(
        self, query: Query, budget: int | None, seed: int, progress: Progress
    ) -> Attribution:
        """Weigh every row. One that was left out only with its group gets an equal share."""
        budget, rng = budget or DEFAULT_BUDGET, np.random.default_rng(seed)
        if budget < LEAST_BUDGET:
            raise BudgetError(f"Subsets need a budget of {LEAST_BUDGET} refits or more. Raise it.")
        retrain, labels = remembering(self.retrainer(query), progress), self._rows.labels
        is_target = np.isin(labels, query.targets[query.shares > 0])
        if is_target.all():  # Mistakes in every direction: one side for the commonest.
            is_target = labels == np.bincount(query.targets).argmax()
        first_budget = budget if budget < 2 * LEAST_BUDGET else max(LEAST_BUDGET, budget // 3)
        groups = self._groups(query, is_target, first_budget // (2 * _REFITS_PER_GROUP) - 1)
        sides = np.bincount(is_target, minlength=2)
        most = (
            max(_MOST_PARTS, int(_LARGEST_REMOVAL * sides[int(is_target[x[0]])])) for x in groups
        )
        removable = [
            rng.permutation(group)[:size] for group, size in zip(groups, most, strict=True)
        ]
        weights, stderr = np.zeros((2, len(labels)))
        with progress.step("Training on subsets", "refits"):
            progress.expect(budget)
            totals, errors = _effects(query, retrain, removable, first_budget - 1, rng)
            for group, own, total, error in zip(groups, removable, totals, errors, strict=True):
                weights[group], stderr[group] = total / len(own), error / len(own)
            rest = budget - first_budget - 1
            if parts := self._parts(groups, totals, weights, rest // 3, rng):
                totals, errors = _effects(query, retrain, parts, rest, rng)
                for part, total, error in zip(parts, totals, errors, strict=True):
                    weights[part], stderr[part] = total / len(part), error / len(part)
        own, again = self._words.score(query.inputs), retrain(np.empty(0, np.intp))
        differs = np.mean(query.decisions(own) != query.decisions(again)) > 0.5
        return Attribution(weights, stderr, warnings=(_REFIT_DIFFERS,) * bool(differs))

    def _groups(self, query: Query, is_target: np.ndarray, most_terms: int) -> list[Indices]:
        terms = [*self._words.effects(query)][: min(_MOST_TERMS, most_terms)]
        owner = np.zeros(len(is_target), dtype=np.intp)
        # The rarest word goes last, and so keeps its rows.
        for at, rows in enumerate(
            sorted(map(self._words.holding, terms), key=len, reverse=True), 1
        ):
            owner[rows] = at
        keys = 2 * owner + is_target
        return [np.flatnonzero(keys == key) for key in np.unique(keys)]

    def _parts(
        self,
        groups: Sequence[Indices],
        totals: Floats,
        weights: Floats,
        most: int,
        rng: np.random.Generator,
    ) -> list[Indices]:
        """Cut the notable groups into rows, the strongest rows first, as far as there is room."""
        parts: list[Indices] = []
        is_notable = np.abs(totals) >= _NOTABLE * np.abs(totals).max()
        for at in sorted(
            np.flatnonzero(is_notable).tolist(), key=lambda at: -abs(weights[groups[at][0]])
        ):
            firsts, room = self._rows.groups[groups[at]], min(most, _MOST_PARTS) - len(parts)
            distinct = rng.permutation(np.unique(firsts))
            if len(distinct) <= room or (room > 1 and not parts):
                cuts = np.array_split(distinct, min(room, len(distinct)))
                parts += [groups[at][np.isin(firsts, cut)] for cut in cuts]
        return parts if len(parts) > 1 else []


def _effects(
    query: Query, retrain: Retrain, groups: Sequence[Indices], refits: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return each group's mean effect and its error, over refits that keep half of the groups."""
    size = len(groups)
    if is_complete := size < 12 and 2**size <= refits:
        masks = np.array([*product([True, False], repeat=size)])
    else:
        masks = rng.permuted(np.resize([True, False], (size, refits // 2 * 2)), axis=1).T
    removals = ([np.empty(0, np.intp), *compress(groups, ~mask)] for mask in masks)
    values = np.array([query.value(retrain(np.concatenate(each))) for each in removals])
    inverse = np.linalg.pinv(masks - 0.5)
    effects = inverse @ (values - values.mean())
    residuals = values - values.mean() - (masks - 0.5) @ effects
    variance = 0 if is_complete else residuals @ residuals / (len(masks) - size - 1)
    return effects, np.sqrt(variance * np.sum(inverse**2, axis=1))
