"""Dependency trees as distances and depths, and back."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from whyso.core.types import Float32s, Floats, Indices, Masks

Edges = set[tuple[int, int]]
_SHORT = 40  # Up to here, comparing all pairs is faster than a call to SciPy.


def ancestry(heads: Indices) -> Float32s:
    """(words, words): 1 for each edge between a word and the root, named by its lower end."""
    marks, at = np.zeros((len(heads), len(heads)), np.float32), np.arange(len(heads))
    words = at
    while (below := heads[at] >= 0).any():
        words, at = words[below], at[below]
        marks[words, at] = 1
        at = heads[at]
    return marks


def distances(points: Float32s) -> Float32s:
    """Squared, between all rows. Those of an ancestry are the lengths of the paths."""
    products = points @ points.swapaxes(-1, -2)
    own = np.einsum("...ii->...i", products)
    return np.asarray(own[..., None] + own[..., None, :] - 2 * products)


def gold_edges(heads: Indices, marks: Masks) -> Edges:
    """Without direction, and without punctuation."""
    pairs = ((w, h) for w, h in enumerate(heads.tolist()) if h >= 0 and not (marks[w] or marks[h]))
    return {(min(pair), max(pair)) for pair in pairs}


def spanning_edges(apart: Any, marks: Masks) -> Edges:
    """Prim's algorithm. SciPy's would take a distance of 0 for no edge."""
    words = np.flatnonzero(~marks)
    if len(words) < 2:
        return set()
    table, edges = apart[np.ix_(words, words)].astype(float), Edges()
    nearest, links = table[0].copy(), np.zeros(len(words), dtype=int)
    table[:, 0] = nearest[0] = np.inf
    for _ in words[1:]:
        new = int(nearest.argmin())
        pair = int(words[links[new]]), int(words[new])
        edges.add((min(pair), max(pair)))
        table[:, new] = nearest[new] = np.inf
        closer = table[new] < nearest
        nearest[closer], links[closer] = table[new, closer], new
    return edges


def spearman(one: Any, other: Any) -> Floats:
    """Along the last axis. 0 where either is constant."""
    a, b = _centred_ranks(one), _centred_ranks(other)
    scale = np.sqrt((a**2).sum(axis=-1) * (b**2).sum(axis=-1))
    return np.asarray((a * b).sum(axis=-1) / np.maximum(scale, 1e-300))


def _centred_ranks(values: Any) -> Any:
    if (count := values.shape[-1]) > _SHORT:
        return rankdata(values, axis=-1) - (count + 1) / 2
    return np.sign(values[..., None] - values[..., None, :]).sum(axis=-1, dtype=float) / 2
