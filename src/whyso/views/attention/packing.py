"""Weights as 16-bit numbers for the viewer, summarised where they would not fit in its page."""

from base64 import b64encode
from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np

from whyso.core.types import Singles

MOST_BYTES = 6_600_000  # In base 64, and with the rest of the page, that is under 10 MB.
_BLOCKS = 32


def packed(kinds: Mapping[str, Singles]) -> dict[str, dict[str, Any]]:
    """The smaller kinds stay whole for as long as they fit. The others share what is left."""
    whole: dict[str, dict[str, Any]] = {}
    room = MOST_BYTES
    everything_fits = 2 * sum(each.size for each in kinds.values()) <= room
    for kind, weights in sorted(kinds.items(), key=lambda pair: pair[1].size):
        if everything_fits or 2 * weights.size <= room / (len(kinds) - len(whole)):
            whole[kind], room = _whole(weights), room - 2 * weights.size
    rest = [weights for kind, weights in kinds.items() if kind not in whole]
    matrices = sum(each.shape[0] * each.shape[1] for each in rest)
    blocks = min(_BLOCKS, int((room / 12 / max(matrices, 1)) ** 0.5))
    rows = sum(each[..., 0].size for each in rest)
    top = int((room - 2 * matrices * blocks**2) / 4 / max(rows, 1))
    return {
        kind: whole.get(kind) or _summarised(weights, min(top, weights.shape[3]), max(blocks, 1))
        for kind, weights in kinds.items()
    }


def _whole(weights: Singles) -> dict[str, Any]:
    scales = _scales(weights)
    values = _coded(weights, scales[..., None, None])
    return {"shape": weights.shape, "scales": scales.ravel().tolist(), "values": _text(values)}


def _summarised(weights: Singles, top: int, blocks: int) -> dict[str, Any]:
    """Each row's largest weights, and the mean of the others in each block."""
    layers, heads, rows, keys = weights.shape
    scales, side = _scales(weights), ceil(max(rows, keys) / blocks)
    edges = np.arange(0, rows, side), np.arange(0, keys, side)

    def block_sums(cells: Any) -> Any:
        across = np.add.reduceat(cells, edges[1], axis=-1, dtype=np.float32)
        return np.add.reduceat(across, edges[0], axis=-2)

    places, values, means, reach, held = [], [], [], [], []
    for layer, scale in zip(weights, scales[..., None, None], strict=True):
        sizes = np.abs(layer)
        seen = sizes.any(axis=0)
        # Keys that a row cannot see must not get a block's mean.
        first, end = seen.argmax(axis=1), keys - seen[:, ::-1].argmax(axis=1)
        reach.append(np.column_stack([first, end]))
        chosen = np.argpartition(sizes, keys - max(top, 1), axis=2)[..., keys - top :]
        kept = np.take_along_axis(layer, chosen, axis=2)
        inside = (np.arange(keys) >= first[:, None]) & (np.arange(keys) < end[:, None])
        others = np.broadcast_to(inside, layer.shape).copy()
        np.put_along_axis(others, chosen, False, axis=2)
        means.append(_coded(block_sums(layer * others) / np.maximum(block_sums(others), 1), scale))
        places.append(chosen.astype("<u2"))
        values.append(_coded(kept, scale))
        held.append(np.abs(kept).sum(axis=2) / np.maximum(sizes.sum(axis=2), 1e-30))
    return {
        "shape": (layers, heads, rows, keys),
        "scales": scales.ravel().tolist(),
        "values": _text(np.stack(values)),
        "top": top,
        "held": float(np.mean(held)),
        "side": side,
        "places": _text(np.stack(places)),
        "means": _text(np.stack(means)),
        "reach": _text(np.stack(reach).astype("<u2")),
    }


def _scales(weights: Singles) -> Singles:
    largest = np.maximum(weights.max(axis=(2, 3)), -weights.min(axis=(2, 3)))
    return np.where(largest > 0, largest, np.float32(1))


def _coded(weights: Any, scale: Any) -> Any:
    # By the square root, so that small weights keep their digits.
    return np.rint(np.sign(weights) * np.sqrt(np.abs(weights) / scale) * 32_767).astype("<i2")


def _text(array: Any) -> str:
    return b64encode(np.ascontiguousarray(array).tobytes()).decode()
