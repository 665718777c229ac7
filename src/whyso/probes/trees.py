"""Dependency trees as distances and depths, and back.

SciPy has these algorithms, but is several times slower on sentences: see `benchmarks/probes.py`.
"""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from whyso.core.types import Float32s, Floats, Indices, Masks

Edges = set[tuple[int, int]]
_MAX_PAIRWISE_LENGTH = 40  # Up to here, comparing all pairs ranks faster than `rankdata`.


def path_vectors(heads: Indices) -> Float32s:
    """Return for each word the edges on its path to the root, each at the index of its lower end.

    The squared distances between these vectors are the tree's distances, and their squared lengths
    its depths.
    """
    vectors = np.zeros((len(heads), len(heads)), np.float32)
    words = ancestors = np.arange(len(heads))
    while (below_root := heads[ancestors] >= 0).any():
        words, ancestors = words[below_root], ancestors[below_root]
        vectors[words, ancestors] = 1
        ancestors = heads[ancestors]
    return vectors


def squared_distances(points: Float32s) -> Float32s:
    """Return the squared distance between each pair of rows."""
    products = points @ points.T
    norms = products.diagonal()
    return np.asarray(norms[:, None] + norms - 2 * products)


def gold_edges(heads: Indices, punctuation: Masks) -> Edges:
    """Return a tree's edges, without direction and without punctuation."""
    return {
        (min(word, head), max(word, head))
        for word, head in enumerate(heads.tolist())
        if head >= 0 and not (punctuation[word] or punctuation[head])
    }


def minimum_spanning_edges(distances: Any, punctuation: Masks) -> Edges:
    """Return the minimum spanning tree of the words, by Prim's algorithm. A distance may be 0."""
    words = np.flatnonzero(~punctuation)
    if len(words) < 2:
        return set()
    table, edges = distances[np.ix_(words, words)].astype(float), Edges()
    nearest, parents = table[0].copy(), np.zeros(len(words), dtype=int)
    table[:, 0] = nearest[0] = np.inf
    for _ in words[1:]:
        new = int(nearest.argmin())
        pair = int(words[parents[new]]), int(words[new])
        edges.add((min(pair), max(pair)))
        table[:, new] = nearest[new] = np.inf
        closer = table[new] < nearest
        nearest[closer], parents[closer] = table[new, closer], new
    return edges


def spearman(first: Any, second: Any) -> Floats:
    """Return the rank correlations along the last axis, with 0 where either side is constant."""
    a, b = _centred_ranks(first), _centred_ranks(second)
    scale = np.sqrt((a**2).sum(axis=-1) * (b**2).sum(axis=-1))
    return np.asarray((a * b).sum(axis=-1) / np.maximum(scale, 1e-300))


def _centred_ranks(values: Any) -> Any:
    if (count := values.shape[-1]) > _MAX_PAIRWISE_LENGTH:
        return rankdata(values, axis=-1) - (count + 1) / 2
    return np.sign(values[..., None] - values[..., None, :]).sum(axis=-1, dtype=float) / 2
