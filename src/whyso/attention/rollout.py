"""Attention across layers: rollout (Abnar and Zuidema 2020) and ALTI (Ferrando et al. 2022)."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from whyso.attention.norms import BlockTerms
from whyso.core.internals import AttentionLayer
from whyso.core.types import Floats

# How much each query takes from each key, and how much of its own state it keeps besides.
LayerMixing: TypeAlias = tuple[Floats, Floats]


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
