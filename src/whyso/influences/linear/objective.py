"""A linear model's objective on its training rows: solving with its Hessian, and minimising it."""

from typing import Any

import numpy as np
from scipy import sparse

from whyso.core.types import Floats, Indices
from whyso.influences.linear.losses import Curvature, LinearLoss

_FREE = 1e-9  # The penalty on a free intercept, which keeps the Hessian of a softmax invertible.
_MAX_CG_STEPS, _MAX_NEWTON_STEPS = 2_000, 50
_CONVERGED = 1e-9  # Of the Newton decrement: about the squared error of a logit.


class Objective:
    """The sum of the rows' losses and the penalty. No Hessian is ever formed.

    Attributes:
        rows: The features and a last, constant one: (rows, features + 1), sparse if they were.
        penalties: That of each of those columns.
    """

    def __init__(self, features: Any, loss: LinearLoss) -> None:
        self.loss, self.rows = loss, with_intercept(features, loss.intercept)
        self.penalties = np.full(self.rows.shape[1], loss.penalty)
        if loss.intercept and not loss.is_intercept_penalised:
            self.penalties[-1] = _FREE
        self.squares = self.rows * self.rows

    def solve(
        self, curvature: Curvature, sides: Floats, tolerance: float, without: Indices | None = None
    ) -> Floats:
        """Solve with the Hessian by conjugate gradients, for sides of (features, count, columns).

        `without` names a row for each side, whose own curvature is left out.
        """
        count, shape = sides.shape[1], (self.rows.shape[0], *sides.shape[1:])
        penalties = self.penalties[:, None, None]

        def times(vectors: Floats) -> Floats:
            bent = curvature.times((self.rows @ vectors.reshape(len(vectors), -1)).reshape(shape))
            if without is not None:
                bent[without, np.arange(count)] = 0
            back = self.rows.T @ bent.reshape(len(bent), -1)
            return np.asarray(back.reshape(vectors.shape) + penalties * vectors)

        def dot(one: Floats, other: Floats) -> Floats:
            return np.asarray(np.einsum("fsc,fsc->s", one, other)[:, None])

        # One scale for all columns keeps a softmax's steps clear of its flat direction.
        diagonal = self.squares.T @ curvature.on_diagonal.mean(axis=1)
        scales = 1 / (diagonal + np.maximum(self.penalties, _FREE))[:, None, None]
        solution, residual = np.zeros_like(sides), sides.copy()
        direction = scales * residual
        size = dot(residual, direction)
        wanted = tolerance**2 * size
        for _ in range(_MAX_CG_STEPS):
            if (size <= wanted).all():
                break
            image = times(direction)
            step = np.where(size > wanted, size / np.maximum(dot(direction, image), 1e-300), 0)
            solution += step * direction
            residual -= step * image
            scaled = scales * residual
            size, before = dot(residual, scaled), size
            direction = scaled + size / np.maximum(before, 1e-300) * direction
        return solution

    def minimise(self, start: Floats, removed: Indices | None = None) -> Floats:
        """Return the optimum without some rows, by Newton's method from nearby parameters."""
        loss = self.loss if removed is None else self.loss.without(removed)

        def value(parameters: Floats) -> float:
            penalty = self.penalties @ (parameters**2).sum(axis=1) / 2
            return float(loss.values(self.rows @ parameters).sum() + penalty)

        parameters = start
        for _ in range(_MAX_NEWTON_STEPS):
            slopes, curvature = loss.derivatives(self.rows @ parameters)
            gradient = self.rows.T @ slopes + self.penalties[:, None] * parameters
            step = self.solve(curvature, gradient[:, None], 0.01)[:, 0]
            decrement, before = float(np.sum(gradient * step)), value(parameters)
            sizes = (0.5**halvings for halvings in range(30))
            size = next((x for x in sizes if value(parameters - x * step) <= before), 0)
            parameters = parameters - size * step
            if decrement * 0.01**2 < _CONVERGED or not size:
                break
        return parameters


def with_intercept(features: Any, intercept: float) -> Any:
    """Return features with a last column that is constant."""
    constant = np.full((features.shape[0], 1), intercept)
    if sparse.issparse(features):
        return sparse.hstack([sparse.csr_array(features), sparse.csr_array(constant)], format="csr")  # type: ignore[call-overload]
    return np.hstack([np.asarray(features, dtype=float), constant])
