"""A linear model with its training rows, ready to tell what leaving out any of them would do."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from whyso.core.errors import InputError
from whyso.core.model import Head
from whyso.core.progress import Progress
from whyso.core.records import ResultWarning
from whyso.core.types import Floats, Indices, Input, Scores
from whyso.influences.attribution import Attribution, MethodName, Retrain
from whyso.influences.linear.leverage import correct_for_leverage, dense
from whyso.influences.linear.losses import Curvature, LinearLoss
from whyso.influences.linear.objective import Objective, with_intercept
from whyso.influences.query import Query
from whyso.influences.refitting import OTHER_DATA, fit_again
from whyso.influences.rows import LabelledRows

_CONVERGED, _SAME_MODEL = 0.03, 0.1  # Gaps between two models' logits, as shares of their spread.
_CALIBRATION_ROWS, _REFITTED_ROWS, _REFITTED_IF_SMALL = 8, 3, 16
_SMALL = 100_000  # Stored features times columns.
_MAX_NUMBERS = 20_000_000  # In the sides of one solve.
_TOLERANCE, _ROUGH = 1e-4, 3e-3
_STEP = 1e-4
_NOT_CONVERGED = ResultWarning(
    "refit-differs",
    "The model's training stopped short of its optimum. The weights and the check are those of "
    "the optimum, which may decide otherwise. Scale the features, or lower `tol` and raise "
    "`max_iter`.",
)


class NewtonIndex:
    """Weighs each row by one Newton step from the optimum, with the features held fixed."""

    name: MethodName = "newton"
    most_edits = 40

    def __init__(self, head: Head, loss: LinearLoss, rows: LabelledRows, output: str) -> None:
        self._head, self._as_probabilities = head, output == "probability"
        features = head.featurise(rows.inputs)
        self._labels, self._used = rows.labels, None
        # Training gives no weight to a feature that no row has.
        squares = np.sum(loss.fitted[:-1] ** 2, axis=1)
        if squares[np.ravel(abs(features).sum(axis=0)) == 0].sum() > _SAME_MODEL * squares.sum():
            raise InputError(OTHER_DATA)
        if sparse.issparse(features):  # Most hashed features are such.
            self._used = np.unique(features.tocsr().indices)  # type: ignore[attr-defined]
            loss = replace(loss, fitted=loss.fitted[np.append(self._used, -1)])
        self._objective = objective = Objective(self._in_use(features), loss)
        # A fit that stopped early is further from its optimum than most rows move it.
        self._optimum = objective.minimise(loss.fitted)
        logits, own = objective.rows @ self._optimum, objective.rows @ loss.fitted
        gap = _gap(logits, own)
        if gap > _CONVERGED:
            again = fit_again(head.estimator, features, rows.labels).decision_function(features)
            if min(gap, _gap(again.reshape(own.shape), own)) > _SAME_MODEL:
                raise InputError(OTHER_DATA)
        self._is_small = objective.rows.size * logits.shape[1] <= _SMALL
        self._stopped_early = gap > _SAME_MODEL
        self._slopes, self._curvature = loss.derivatives(logits)
        self._corrected, self._is_exact = correct_for_leverage(
            objective, self._slopes, self._curvature
        )
        if not self._is_exact:
            self._calibrate()

    def attribute(
        self, query: Query, budget: int | None, seed: int, progress: Progress
    ) -> Attribution:
        """Weigh every row: one solve for all, and a refit for each of the strongest."""
        asked = self._rows_of(query.inputs)
        logits, objective = asked @ self._optimum, self._objective
        nudges = _STEP * np.eye(logits.shape[1])[:, None]
        above, below = (query.values(self._scores(logits + x)) for x in (nudges, -nudges))
        slopes = (above - below).T / (2 * _STEP) * query.shares[:, None]
        direction = objective.solve(self._curvature, (asked.T @ slopes)[:, None], _TOLERANCE)[:, 0]
        moves = objective.rows @ direction
        rebalancing = self._rebalancing(moves * self._slopes)
        weights = rebalancing - np.sum(moves * self._corrected, axis=1)
        is_linear = logits.shape[1] == 1 or not self._as_probabilities
        is_exact = self._is_exact and is_linear and objective.loss.name == "squared"
        is_exact, scores = is_exact and not objective.loss.rebalance, self._scores(logits)
        if not is_exact:
            # The strongest rows move the model further than one step tells.
            count = _REFITTED_IF_SMALL if self._is_small else _REFITTED_ROWS
            for row in np.argsort(-np.abs(weights), kind="stable")[:count, None]:
                without = self._scores(asked @ objective.minimise(self._optimum, row))
                weights[row] = query.value(scores) - query.value(without)

        def weigh_edits(row: int, edits: Sequence[Input]) -> Floats:
            return np.asarray(-(self._rows_of(edits) @ direction) @ self._corrected[row])

        own = self._scores(asked @ objective.loss.fitted)
        differs = (
            self._stopped_early or np.mean(query.decisions(own) != query.decisions(scores)) > 0.5
        )
        warnings = (_NOT_CONVERGED,) * bool(differs)
        return Attribution(weights, None, is_exact, weigh_edits, warnings, own)

    def retrainer(self, query: Query) -> Retrain:
        """Return the function that minimises the model's own objective without some rows."""
        asked = self._rows_of(query.inputs)

        def retrain(removed: Indices) -> Scores:
            optimum = self._optimum
            optimum = self._objective.minimise(optimum, removed) if len(removed) else optimum
            return self._scores(asked @ optimum)

        return retrain

    def _rows_of(self, inputs: Sequence[Input]) -> Any:
        features = self._in_use(self._head.featurise(inputs))
        return with_intercept(features, self._objective.loss.intercept)

    def _in_use(self, features: Any) -> Any:
        return features if self._used is None else sparse.csr_array(features)[:, self._used]

    def _rebalancing(self, pulls: Floats) -> Floats:
        """Return the part of each row's weight that acts through balanced class weights.

        `pulls` tell how far the value falls as each row's weight in each column grows by a share.
        """
        loss, found = self._objective.loss, np.zeros(len(pulls))
        if not loss.rebalance:
            return found
        for label in np.unique(self._labels):
            is_own, is_kept = self._labels == label, np.ones(len(pulls), dtype=bool)
            is_kept[is_own.argmax()] = False
            each = np.sum((loss.rebalance(is_kept) / loss.row_weights - 1) * pulls, axis=1)
            found[is_own] = each.sum() - each[is_own]
        return found

    def _scores(self, logits: Floats) -> Scores:
        return self._objective.loss.scores(logits, as_probabilities=self._as_probabilities)

    def _steps(self, rows: Indices) -> list[Floats]:
        """Return the Newton step of the parameters, for leaving out each of some rows."""
        steps, parts = [], -(-len(rows) * self._optimum.size // _MAX_NUMBERS)
        for part in np.array_split(rows, min(parts, len(rows))):
            own = dense(self._objective.rows[part])
            sides = np.ascontiguousarray(own.T[:, :, None] * self._slopes[part])
            steps += [*self._objective.solve(self._curvature, sides, _ROUGH, part).swapaxes(0, 1)]
        return steps

    def _calibrate(self) -> None:
        """Remove the bias of the estimated leverage, by solving for a few rows."""
        estimated = self._corrected - self._slopes
        sizes = np.cumsum(np.sum(estimated**2, axis=1))
        places = (np.arange(_CALIBRATION_ROWS) + 0.5) / _CALIBRATION_ROWS * sizes[-1]
        rows = np.unique(np.searchsorted(sizes, places))
        steps = zip(rows, self._steps(rows), strict=True)
        moves = np.array([self._objective.rows[[row]] @ step for row, step in steps])
        own = Curvature(*(x if x is None else x[rows] for x in self._curvature))  # type: ignore[arg-type]
        squares = np.sum(estimated[rows] ** 2, axis=1) + 1e-300
        ratios = np.sum(own.times(moves)[:, 0] * estimated[rows], axis=1) / squares
        self._corrected = self._slopes + np.median(ratios) * estimated


def _gap(one: Floats, other: Floats) -> float:
    """Return how far two tables of logits differ. A softmax's have no level of their own."""
    if one.shape[1] > 1:
        one, other = (each - each.mean(axis=1, keepdims=True) for each in (one, other))
    return float(np.sqrt(np.mean((one - other) ** 2) / max(other.var(axis=0).mean(), 1e-12)))
