"""The formulas of the measures that are derived from raw attention.

Effective attention (Brunner et al. 2020) is each row, less the part that the values cancel. Norms
(Kobayashi et al. 2020 and 2021) are the lengths of the vectors moved. Rollout (Abnar and Zuidema
2020) and ALTI (Ferrando et al. 2022) follow the tokens across layers.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from whyso.core.internals import AttentionLayer
from whyso.core.types import Float32s, Floats, Masks

_EPSILON = float(np.finfo(np.float32).eps)
_ROWS_PER_BATCH = 16
_KEYS_PER_BATCH = 64

NullSizes = NDArray[np.int32]

# How much each query takes from each key, and how much of its own state it keeps besides.
LayerMixing: TypeAlias = tuple[Floats, Floats]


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


def projected_values(layer: AttentionLayer, heads: Sequence[int]) -> Float32s:
    """Return the values after each head's slice of the output projection: (keys, heads, width)."""
    assert layer.values is not None and layer.projection is not None
    group = len(layer.weights) // len(layer.values)
    return np.stack([layer.values[h // group] @ layer.projection[h] for h in heads], axis=1)


def head_norms(layer: AttentionLayer, heads: Sequence[int]) -> Float32s:
    """Return each weight times the length of the vector that it carries."""
    lengths = np.linalg.norm(projected_values(layer, heads), axis=2)
    return np.asarray(layer.weights[list(heads)] * lengths.T[:, None, :])


def summed_norms(weights: Float32s, vectors: Float32s) -> Float32s:
    """Return the length of what all these heads together move from each key to each query."""
    squares = np.empty(weights.shape[:0:-1])
    for start in range(0, len(vectors), _KEYS_PER_BATCH):
        keys = slice(start, start + _KEYS_PER_BATCH)
        # From the heads' inner products, so that no (queries, keys, width) array is needed.
        precise = vectors[keys].astype(np.float64)
        mix = weights[:, :, keys].transpose(2, 1, 0).astype(np.float64, order="C")
        squares[keys] = np.einsum("kqh,kqh->kq", mix @ (precise @ precise.transpose(0, 2, 1)), mix)
    return np.sqrt(np.maximum(squares.T, 0)).astype(np.float32)


class BlockTerms:
    """A block's output as a sum: t[i, j] = weights[:, i, j] · vectors[j], and what i keeps.

    In self-attention, `kept[i]` takes in t[i, i]. A LayerNorm after the block is folded in.
    """

    def __init__(self, layer: AttentionLayer) -> None:
        residual = layer.residual
        assert residual is not None
        weights, kept = layer.weights, residual.before
        vectors = projected_values(layer, range(len(weights)))
        if residual.gain is not None and residual.spread is not None:
            vectors, kept = (
                residual.gain * (v - v.mean(-1, keepdims=True)) for v in (vectors, kept)
            )
            weights, kept = weights / residual.spread[:, None], kept / residual.spread[:, None]
        self.is_self = layer.part != "cross"
        if self.is_self:
            kept = kept + np.einsum("hii,ihd->id", weights, vectors)
        self.weights, self.vectors = weights, vectors
        self.kept, self.output = kept, residual.after

    def from_others(self) -> Float32s:
        """Return the sum of all that each query takes from other positions."""
        total = sum(self.weights[h] @ self.vectors[:, h] for h in range(len(self.weights)))
        own = np.einsum("hii,ihd->id", self.weights, self.vectors) if self.is_self else 0
        return np.asarray(total - own)


def residual_norms(layer: AttentionLayer) -> tuple[Float32s, Float32s]:
    """Return the length of each term, and each query's mixing ratio."""
    terms = BlockTerms(layer)
    lengths = summed_norms(terms.weights, terms.vectors)
    kept, mixed = (np.linalg.norm(each, axis=1) for each in (terms.kept, terms.from_others()))
    if terms.is_self:
        np.fill_diagonal(lengths, kept)
    return lengths, mixed / np.maximum(mixed + kept, np.float32(1e-30))


def rollout_step(layer: AttentionLayer) -> LayerMixing:
    """Return the heads' mean attention, with as much again for the residual stream."""
    taken = layer.weights.mean(axis=0, dtype=np.float64)
    return taken, np.ones(len(taken))


def alti_step(layer: AttentionLayer) -> LayerMixing:
    """Return how much nearer to the block's output each term brings us, by the L1 norm."""
    terms = BlockTerms(layer)
    output = terms.output
    by_key = np.ascontiguousarray(terms.weights.transpose(2, 1, 0))
    whole, ones = np.abs(output), np.ones(output.shape[1], dtype=np.float32)
    taken, rest = np.empty(by_key.shape[:2]), np.empty_like(output)
    for key, (mix, vectors) in enumerate(zip(by_key, terms.vectors, strict=True)):
        np.matmul(mix, vectors, out=rest)
        np.abs(np.subtract(output, rest, out=rest), out=rest)
        # Subtracted before they are summed, or a small term would drown in the rounding.
        taken[key] = np.subtract(whole, rest, out=rest) @ ones
    if terms.is_self:
        np.fill_diagonal(taken, 0)
    kept = (whole - np.abs(output - terms.kept)).sum(axis=1, dtype=np.float64)
    return np.maximum(taken.T, 0), np.maximum(kept, 0)


def propagate(
    layers: Sequence[AttentionLayer], step: Callable[[AttentionLayer], LayerMixing]
) -> Floats:
    """Return the share of each position of the last layer that stems from each token.

    Where that is a decoder's layer, the columns are the encoder's tokens and then the decoder's.
    """
    states: dict[bool, Floats] = {}  # By whether the stack is a decoder.
    for layer in layers:
        decoding = layer.part in ("decoder", "cross")
        taken, kept = step(layer)
        kept = np.where(taken.sum(axis=1) + kept > 0, kept, 1)
        if decoding not in states:
            before = len(states[False]) if decoding else 0
            states[decoding] = np.eye(len(kept), before + len(kept), before)
        state = states[decoding]
        if layer.part == "cross":
            mixed = np.pad(taken @ states[False], [(0, 0), (0, len(kept))])
        else:
            mixed = taken @ state
        total = taken.sum(axis=1) + kept
        states[decoding] = (mixed + kept[:, None] * state) / total[:, None]
    return states[max(states)]
