"""Linear probes: logistic regression that passes over blocks, and its online code length."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import optimize

from whyso.core.types import Float32s, Floats, Indices
from whyso.probes.blocks import Blocks

# The prior on the weights gives a logit this variance, whatever the model's width.
LOGIT_VARIANCE = 16.0
FRACTIONS = (0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.0625, 0.125, 0.25, 0.5, 1.0)
_STEPS = 200
_TOLERANCE = 1e-3
_CHUNK = 512  # Rows that stay in the processor's cache between two products.
_SAMPLE = 8_000  # Rows for the preconditioner.


class Learner:
    """Weights are (width + 1, classes), the bias last. A row whose label is -1 is passed over."""

    def __init__(self, blocks: Blocks, classes: int) -> None:
        self._blocks, self._classes = blocks, classes
        self.penalty = blocks.width / LOGIT_VARIANCE
        count, moments = 0, np.zeros((blocks.width, blocks.width), np.float32)
        for block in blocks:
            moments += block.states.T @ block.states
            if (count := count + len(block.states)) >= _SAMPLE:
                break
        spreads, self._axes = np.linalg.eigh(moments / count)
        self._spreads = np.maximum(spreads, 0)

    def fit(self, labels: Indices, rows: int, start: Float32s | None = None) -> Float32s:
        """On the first so many labelled rows, by L-BFGS along the axes of the states."""
        curvature = np.append(0.02 * rows * self._spreads + self.penalty, 0.02 * rows + 1)
        steps = (curvature**-0.5).astype(np.float32)[:, None]
        shape = self._blocks.width + 1, self._classes
        origin = np.zeros(shape, np.float32) if start is None else start

        def weights_at(point: Floats) -> Float32s:
            moved = point.reshape(shape).astype(np.float32) * steps
            return np.asarray(origin + np.vstack([self._axes @ moved[:-1], moved[-1:]]))

        def loss(point: Floats) -> tuple[float, Floats]:
            weights = weights_at(point)
            slope = np.vstack([self.penalty * weights[:-1], weights[-1:] / LOGIT_VARIANCE])
            total = float((slope * weights).sum(dtype=float)) / 2
            across = np.ascontiguousarray(weights.T)
            for states, own in _labelled(self._blocks, labels, 0, rows):
                cost, errors = _costs(states, own, across)
                total += cost
                slope[:-1] += (errors @ states).T
                slope[-1] += errors.sum(axis=1)
            turned = np.vstack([self._axes.T @ slope[:-1], slope[-1:]]) * steps
            return total, turned.ravel().astype(float)

        options = {"maxiter": _STEPS, "ftol": _TOLERANCE}
        found = optimize.minimize(
            loss, np.zeros(origin.size), jac=True, method="L-BFGS-B", options=options
        )  # type: ignore[call-overload]
        return weights_at(found.x)

    def online(self, labels: Indices, rows: int) -> tuple[float, Float32s]:
        """The bits to send all labels (Voita and Titov 2020), and the probe for all of them."""
        cuts = sorted({max(1, round(share * rows)) for share in FRACTIONS})
        nats, weights = cuts[0] * float(np.log(self._classes)), None
        for known, end in pairwise(cuts):
            weights = self.fit(labels, known, weights)
            parts = _labelled(self._blocks, labels, known, end)
            nats += sum(_costs(states, own, weights.T)[0] for states, own in parts)
        return nats / float(np.log(2)), self.fit(labels, rows, weights)


def predicted(blocks: Blocks, weights: Float32s) -> Indices:
    return np.concatenate([(b.states @ weights[:-1] + weights[-1]).argmax(axis=1) for b in blocks])


def _labelled(
    blocks: Blocks, labels: Indices, first: int, end: int
) -> Iterator[tuple[Float32s, Indices]]:
    """The labelled rows from the `first` to just before the `end`."""
    seen = 0
    for block in blocks:
        own = labels[block.rows]
        known = np.flatnonzero(own >= 0)
        wanted, seen = known[max(first - seen, 0) : end - seen], seen + len(known)
        for start in range(0, len(wanted), _CHUNK):
            some = wanted[start : start + _CHUNK]
            whole = some[-1] - some[0] + 1 == len(some)
            yield block.states[some[0] : some[-1] + 1] if whole else block.states[some], own[some]
        if seen >= end:
            return


def _costs(states: Float32s, labels: Indices, across: Float32s) -> tuple[float, Float32s]:
    """The summed log loss, and each chance less the truth: (classes, rows)."""
    logits = across[:, :-1] @ states.T + across[:, -1:]
    logits -= logits.max(axis=0)
    right = labels, np.arange(len(labels))
    # Chances near the smallest float would slow the next product many times over.
    chances = np.exp(np.maximum(logits, -40))
    sums = chances.sum(axis=0)
    chances /= sums
    chances[right] -= 1
    return float((np.log(sums) - logits[right]).sum(dtype=float)), chances
