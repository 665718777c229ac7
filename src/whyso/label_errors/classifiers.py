"""Out-of-fold scores from linear classifiers. Each fold and label is one column of one solve."""

from collections.abc import Sequence

import numpy as np

from whyso.core.types import Float32s, Floats, Indices
from whyso.label_errors.features import Features

_MIN_FOLDS, _MAX_FOLDS = 3, 20
_WORK = 4e7  # The multiplications in one product, up to which there are more folds.
_CELLS_AT_ONCE = 4_000_000
_PENALTY = 5.0
_SMOOTHING = 2.0
_STEPS, _TOLERANCE = 15, 0.02


def assign_folds(labels: Indices, count: int, seed: int) -> Indices:
    """Return a fold for each row, so that each label is spread evenly."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    folds = np.empty(len(labels), np.intp)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % count
    return folds


def affordable_folds(features: Sequence[Features], rows: int, labels: int) -> int:
    """Return the number of folds: many for small data, where each row to learn from counts."""
    work = sum(each.size for each in features) * (1 if labels == 2 else labels)
    return min(rows, int(np.clip(_WORK / work, _MIN_FOLDS, _MAX_FOLDS)))


def out_of_fold(features: Features, targets: Floats, folds: Indices) -> Float32s:
    """Return (classifiers, rows, labels): each row's scores, from the rows of the other folds.

    The classifiers are ridge regression on TF-IDF, the same on features that are weighted by their
    naive Bayes log-count ratios (Wang and Manning 2012), and naive Bayes itself.

    Args:
        targets: (rows, labels). A row's sum is its weight.
    """
    rows, labels = targets.shape
    solved = [1] if labels == 2 else range(labels)
    tasks = np.array([(fold, label) for fold in np.unique(folds) for label in solved])
    scores = np.zeros((3, rows, labels), np.float32)
    step = max(1, _CELLS_AT_ONCE // max(rows, len(features.idf), features.rows.shape[1]))
    weights = targets.sum(axis=1, keepdims=True)
    for start in range(0, len(tasks), step):
        fold, label = tasks[start : start + step].T
        is_trained = folds[:, None] != fold
        inside = (targets[:, label] * is_trained).astype(np.float32)
        row, column = np.nonzero(~is_trained)
        found = _classify(features, inside, (weights * is_trained).astype(np.float32))
        for own, values in zip(scores, found, strict=True):
            own[row, label[column]] = values[row, column]
    return scores


def _classify(features: Features, inside: Float32s, weights: Float32s) -> list[Float32s]:
    """Score all rows for each column's task: the rows `inside` a label against the rest."""
    ratios = _log_ratios(features, inside, weights - inside)
    idf = features.idf[:, None]
    mass = features.sums(weights, counts=True) * idf**2
    emphasis = np.abs(ratios)
    emphasis /= ((mass * emphasis).sum(axis=0) / mass.sum(axis=0).clip(1e-9)).clip(1e-9)
    return [
        _ridge(features, idf**2, inside, weights),
        _ridge(features, idf**2 * emphasis, inside, weights),
        features.times(ratios * idf),
    ]


def _log_ratios(features: Features, inside: Float32s, outside: Float32s) -> Float32s:
    """Return (features, columns). They are smoothed so that no evidence gives 0."""
    within, without = features.sums(inside, counts=True), features.sums(outside, counts=True)
    total = within.sum(axis=0) + 1
    share = total / (total + without.sum(axis=0) + 1)
    ratios: Float32s = np.log((within / share + _SMOOTHING) / (without / (1 - share) + _SMOOTHING))
    return ratios


def _ridge(
    features: Features, variances: Float32s, inside: Float32s, weights: Float32s
) -> Float32s:
    """Solve weighted ridge regressions by conjugate gradients on the dual, and predict all rows."""
    roots, total = np.sqrt(weights), weights.sum(axis=0).clip(1e-9)

    def predict(duals: Float32s) -> Float32s:
        # Centring on the training rows stands for an intercept with no penalty.
        pulls = roots * duals
        pulls -= weights * (pulls.sum(axis=0) / total)
        values = features.times(variances * features.sums(pulls))
        values -= (weights * values).sum(axis=0) / total
        return values

    residual = (inside - weights * (inside.sum(axis=0) / total)) / roots.clip(1e-9)
    direction = residual.copy()
    predicted: Float32s = np.zeros_like(residual)
    error = first_error = (residual**2).sum(axis=0)
    for _ in range(_STEPS):
        values = predict(direction)
        image = roots * values + _PENALTY * direction
        length = error / (direction * image).sum(axis=0).clip(1e-20)
        predicted += length * values
        residual -= length * image
        previous, error = error, (residual**2).sum(axis=0)
        if (error <= _TOLERANCE**2 * first_error).all():
            break
        direction = residual + error / previous.clip(1e-20) * direction
    return predicted
