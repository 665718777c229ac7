"""Effective attention (Brunner et al. 2020): each row, less the part that the values cancel."""

import numpy as np
from numpy.typing import NDArray

from whyso.core.types import Float32s, Floats, Masks

_EPSILON = float(np.finfo(np.float32).eps)
_ROWS_PER_BATCH = 16

NullSizes = NDArray[np.int32]


def effective_attention(
    weights: Float32s, values: Float32s, visible: Masks | None
) -> tuple[Float32s, NullSizes]:
    """Return the effective attention of heads that share `values`, and each row's nullity.

    A row is projected among the keys that it may see, so no weight lands on a hidden one.
    """
    precise = values.astype(np.float64)
    if visible is not None:
        return _project_masked(weights, precise, visible)
    keys = len(values)
    basis = precise @ _whitening(precise.T @ precise, np.array(keys))
    rank = int(np.count_nonzero(basis.any(axis=0)))
    null = np.full(weights.shape[1], keys - rank, dtype=np.int32)
    single = basis.astype(np.float32)
    return (weights if rank == keys else weights @ single @ single.T), null


def _project_masked(
    weights: Float32s, values: Floats, visible: Masks
) -> tuple[Float32s, NullSizes]:
    result, null = weights.copy(), np.zeros(len(visible), dtype=np.int32)
    for start in range(0, len(visible), _ROWS_PER_BATCH):
        rows = slice(start, start + _ROWS_PER_BATCH)
        seen = visible[rows]
        if _rows_are_independent(values[seen.any(axis=0)]):
            continue
        counts, grams = seen.sum(axis=1), _gram_matrices(values, seen)
        outputs = (weights[:, rows] @ values).transpose(1, 2, 0)  # (rows, head size, heads)
        if _surely_full_rank(grams, counts):
            ranks, solved = np.full(len(seen), values.shape[1]), np.linalg.solve(grams, outputs)
        else:
            whitening = _whitening(grams, counts)
            ranks = np.count_nonzero(whitening.any(axis=1), axis=1)
            solved = whitening @ (whitening.transpose(0, 2, 1) @ outputs)
        null[rows] = counts - ranks
        projected = seen * (solved.transpose(2, 0, 1) @ values.T)
        result[:, rows] = np.where(null[rows, None] > 0, projected, weights[:, rows])
    return result, null


def _gram_matrices(values: Floats, seen: Masks) -> Floats:
    """Return VᵀV over each row's keys. Neighbouring rows share most of theirs."""
    common = seen.all(axis=0)
    own = np.flatnonzero(seen.any(axis=0) & ~common)
    rest = (seen[:, None, own] * values[own].T) @ values[own]
    return np.asarray(values[common].T @ values[common] + rest)


def _noise_floor(largest: Floats, keys: NDArray[np.integer], size: int) -> Floats:
    """Return the square of the singular value under which a direction is rounding noise."""
    return np.asarray(largest * (np.maximum(keys, size) * _EPSILON) ** 2)


def _whitening(grams: Floats, keys: NDArray[np.integer]) -> Floats:
    """Return W such that the columns of V·W are orthonormal, or zero outside V's rank."""
    squares, directions = np.linalg.eigh(grams)
    real = squares > _noise_floor(squares[..., -1], keys, grams.shape[-1])[..., None]
    return np.asarray(directions * (real / np.sqrt(np.where(real, squares, 1)))[..., None, :])


def _rows_are_independent(values: Floats) -> bool:
    keys, size = values.shape
    if not 0 < keys <= size:
        return not keys
    squares = np.linalg.eigvalsh(values @ values.T)
    return bool(squares[0] > _noise_floor(squares[-1], np.array(keys), size))


def _surely_full_rank(grams: Floats, keys: NDArray[np.integer]) -> bool:
    """Test for full rank, quickly but strictly: the trace bounds the largest eigenvalue."""
    size = grams.shape[-1]
    floors = _noise_floor(np.trace(grams, axis1=1, axis2=2), keys, size)
    try:
        np.linalg.cholesky(grams - floors[:, None, None] * np.eye(size))
    except np.linalg.LinAlgError:
        return False
    return True
