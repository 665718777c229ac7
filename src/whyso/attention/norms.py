"""Norm-based attention: the lengths of the vectors moved (Kobayashi et al. 2020 and 2021)."""

from collections.abc import Sequence

import numpy as np

from whyso.core.internals import AttentionLayer
from whyso.core.types import Float32s

_KEYS_PER_BATCH = 64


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
