"""Linear probes: logistic regression over chunks of states, and its online code length.

scikit-learn's would need all states in memory, and is slower: see `benchmarks/probes.py`.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import optimize

from whyso.core.types import Float32s, Floats, Indices
from whyso.probes.chunks import ChunkedStates

# The prior on the weights gives a logit this variance, whatever the model's width.
_LOGIT_VARIANCE = 16.0
_CODE_FRACTIONS = (0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.0625, 0.125, 0.25, 0.5, 1.0)
_LBFGS_OPTIONS = {"maxiter": 200, "ftol": 1e-3}
_BATCH_SIZE = 512  # Rows that stay in the processor's cache between two products.
_PRECONDITIONER_ROWS = 8_000


class LinearProbeTrainer:
    """Fits weights of (width + 1, classes), the bias last. Rows labelled -1 are ignored."""

    def __init__(self, states: ChunkedStates, classes: int) -> None:
        self._states, self._classes, self._width = states, classes, states.layer.width

    def fit(self, labels: Indices, size: int, start: Float32s | None = None) -> Float32s:
        """Fit on the first `size` labelled rows, by L-BFGS along the states' principal axes."""
        variances, axes = self._principal_axes
        penalty, shape = self._width / _LOGIT_VARIANCE, (self._width + 1, self._classes)
        curvature = np.append(0.02 * size * variances + penalty, 0.02 * size + 1)
        scales = (curvature**-0.5).astype(np.float32)[:, None]
        origin = np.zeros(shape, np.float32) if start is None else start

        def weights_at(point: Floats) -> Float32s:
            step = point.reshape(shape).astype(np.float32) * scales
            return np.asarray(origin + np.vstack([axes @ step[:-1], step[-1:]]))

        def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
            weights = weights_at(point)
            gradient = np.vstack([penalty * weights[:-1], weights[-1:] / _LOGIT_VARIANCE])
            loss = float((gradient * weights).sum(dtype=float)) / 2
            by_class = np.ascontiguousarray(weights.T)
            for states, truth in self._batches(labels, 0, size):
                batch_loss, residuals = _log_loss(states, truth, by_class)
                loss += batch_loss
                gradient[:-1] += (residuals @ states).T
                gradient[-1] += residuals.sum(axis=1)
            rotated = np.vstack([axes.T @ gradient[:-1], gradient[-1:]]) * scales
            return loss, rotated.ravel().astype(float)

        found = optimize.minimize(
            loss_and_gradient,
            np.zeros(origin.size),
            jac=True,
            method="L-BFGS-B",
            options=_LBFGS_OPTIONS,
        )  # type: ignore[call-overload]
        return weights_at(found.x)

    def online_code(self, labels: Indices, size: int) -> tuple[float, Float32s]:
        """Return the bits to send all labels (Voita and Titov 2020), and the weights for all."""
        ends = sorted({max(1, round(fraction * size)) for fraction in _CODE_FRACTIONS})
        nats, weights = ends[0] * float(np.log(self._classes)), None
        for sent, end in pairwise(ends):
            weights = self.fit(labels, sent, weights)
            batches = self._batches(labels, sent, end)
            nats += sum(_log_loss(states, truth, weights.T)[0] for states, truth in batches)
        return nats / float(np.log(2)), self.fit(labels, size, weights)

    @cached_property
    def _principal_axes(self) -> tuple[Float32s, Float32s]:
        count, moments = 0, np.zeros((self._width, self._width), np.float32)
        for chunk in self._states:
            moments += chunk.states.T @ chunk.states
            count += len(chunk.states)
            if count >= _PRECONDITIONER_ROWS:
                break
        variances, axes = np.linalg.eigh(moments / count)
        return np.maximum(variances, 0), axes

    def _batches(self, labels: Indices, first: int, end: int) -> Iterator[tuple[Float32s, Indices]]:
        """Yield the states and labels of the labelled rows from `first` to just before `end`."""
        seen = 0
        for chunk in self._states:
            own = labels[chunk.rows]
            labelled = np.flatnonzero(own >= 0)
            wanted = labelled[max(first - seen, 0) : end - seen]
            for start in range(0, len(wanted), _BATCH_SIZE):
                rows = wanted[start : start + _BATCH_SIZE]
                is_contiguous = rows[-1] - rows[0] + 1 == len(rows)  # Then a slice saves a copy.
                yield (
                    chunk.states[slice(rows[0], rows[-1] + 1) if is_contiguous else rows],
                    own[rows],
                )
            seen += len(labelled)
            if seen >= end:
                return


def predict(states: ChunkedStates, weights: Float32s) -> Indices:
    """Return the predicted label of every row."""
    return np.concatenate([(c.states @ weights[:-1] + weights[-1]).argmax(axis=1) for c in states])


def _log_loss(states: Float32s, labels: Indices, by_class: Float32s) -> tuple[float, Float32s]:
    """Return the summed log loss, and the probabilities less the truth: (classes, rows)."""
    logits = by_class[:, :-1] @ states.T + by_class[:, -1:]
    logits -= logits.max(axis=0)
    truth = labels, np.arange(len(labels))
    # Probabilities near the smallest float would slow the next product many times over.
    residuals = np.exp(np.maximum(logits, -40))
    sums = residuals.sum(axis=0)
    residuals /= sums
    residuals[truth] -= 1
    return float((np.log(sums) - logits[truth]).sum(dtype=float)), residuals
