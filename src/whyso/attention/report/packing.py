"""Weights as 16-bit numbers for the viewer, summarised where they would not fit in its page."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np

from whyso.core.types import Float32s

MAX_BYTES = 6_600_000  # In base 64, and with the rest of the page, that is under 10 MB.
_BLOCKS = 32
_LARGEST_CODE = 32_767


def pack_weights(kinds: Mapping[str, Float32s]) -> dict[str, dict[str, Any]]:
    """Pack each kind. The smaller ones stay whole while they fit, and the others share the rest.

    Summarised kinds of one shape keep the same cells, so that they can be compared and subtracted.
    """
    scales = {kind: _scales(weights) for kind, weights in kinds.items()}
    if "effective" in kinds:  # On one scale, weights that are equal get equal codes.
        scales["raw"] = scales["effective"] = np.maximum(scales["raw"], scales["effective"])
    by_shape: dict[tuple[int, ...], dict[str, Float32s]] = defaultdict(dict)
    for kind, weights in kinds.items():
        by_shape[weights.shape][kind] = weights
    found: dict[str, dict[str, Any]] = {
        kind: {"shape": weights.shape, "scales": scales[kind].ravel().tolist()}
        for kind, weights in kinds.items()
    }
    room, left, large = MAX_BYTES, len(kinds), []
    everything_fits = 2 * sum(each.size for each in kinds.values()) <= room
    for shape, group in sorted(by_shape.items(), key=lambda pair: np.prod(pair[0])):
        size = 2 * int(np.prod(shape))
        if everything_fits or size <= room / left:
            for kind, weights in group.items():
                found[kind]["values"] = _base64(_quantise(weights, scales[kind][..., None, None]))
            room, left = room - size * len(group), left - len(group)
        else:
            large.append((shape, group))
    if large:
        matrices = sum(shape[0] * shape[1] * len(group) for shape, group in large)
        blocks = max(1, min(_BLOCKS, int((room / 12 / matrices) ** 0.5)))
        # A row's kept cell takes a position and a value per kind. Its bounds take at most as much.
        per_cell = sum(2 * (len(group) + 1) * int(np.prod(shape[:3])) for shape, group in large)
        top = max(0, (room - 2 * matrices * blocks**2) // per_cell - 1)
        for shape, group in large:
            for kind, summary in _summarise(group, scales, min(top, shape[3]), blocks).items():
                found.setdefault(kind, {}).update(summary)
    return found


def _summarise(
    group: Mapping[str, Float32s], scales: Mapping[str, Float32s], top: int, blocks: int
) -> dict[str, dict[str, Any]]:
    """Return some cells of each row, a bound on its others, and their mean in each block."""
    first_kind = next(iter(group))
    layers, _, rows, keys = group[first_kind].shape
    side = ceil(max(rows, keys) / blocks)
    edges = np.arange(0, rows, side), np.arange(0, keys, side)

    def block_sums(cells: Any) -> Any:
        across = np.add.reduceat(cells, edges[1], axis=-1, dtype=np.float32)
        return np.add.reduceat(across, edges[0], axis=-2)

    arrays: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    kept_shares: dict[str, list[float]] = defaultdict(list)
    for at in range(layers):
        sizes = {kind: np.abs(weights[at]) for kind, weights in group.items()}
        if "effective" in group:
            sizes["ineffective"] = np.abs(group["raw"][at] - group["effective"][at])
        chosen = _largest_cells([*sizes.values()], top)
        # Keys that a row cannot see must not get a block's mean.
        seen = np.any([each.any(axis=0) for each in sizes.values()], axis=0)
        first, end = seen.argmax(axis=1), keys - seen[:, ::-1].argmax(axis=1)
        inside = (np.arange(keys) >= first[:, None]) & (np.arange(keys) < end[:, None])
        others = np.broadcast_to(inside, sizes[first_kind].shape).copy()
        np.put_along_axis(others, chosen, False, axis=2)
        counts = np.maximum(block_sums(others), 1)
        arrays[first_kind]["keptKeys"].append(chosen.astype("<u2"))
        arrays[first_kind]["keyRanges"].append(np.column_stack([first, end]).astype("<u2"))
        for kind, size in sizes.items():
            scale = scales["raw" if kind == "ineffective" else kind][at, :, None, None]
            omitted = size * others
            # Rounded up, and unsigned, since a difference can reach twice the scale.
            bounds = np.ceil(np.sqrt(omitted.max(axis=2, keepdims=True) / scale) * _LARGEST_CODE)
            arrays[kind]["bounds"].append(bounds.astype("<u2"))
            kept_shares[kind].append(1 - np.mean(omitted.sum(2) / np.maximum(size.sum(2), 1e-30)))
            if kind in group:
                kept = np.take_along_axis(group[kind][at], chosen, 2)
                means = block_sums(group[kind][at] * others) / counts
                arrays[kind]["values"].append(_quantise(kept, scale))
                arrays[kind]["means"].append(_quantise(means, scale))
    layout = {"top": top, "blockSize": side, "positionsIn": first_kind}
    return {
        kind: {name: _base64(np.stack(parts)) for name, parts in own.items()}
        | {**layout, "keptShare": float(np.mean(kept_shares[kind]))}
        for kind, own in arrays.items()
    }


def _largest_cells(sizes: list[Float32s], top: int) -> Any:
    """Return `top` positions in each row, with an equal share of each kind's largest cells."""
    keys = sizes[0].shape[2]
    last = keys - max(top // len(sizes), 1)
    priority = np.zeros_like(sizes[0])
    for size in sizes:
        cutoff = np.partition(size, last, axis=2)[..., last, None]
        floor = np.float32(1e-8) * size.max() + 1e-37  # A row may have fewer cells than that.
        priority = np.maximum(priority, size / np.maximum(cutoff, floor))
    return np.argpartition(priority, keys - max(top, 1), axis=2)[..., keys - top :]


def _scales(weights: Float32s) -> Float32s:
    largest = np.maximum(weights.max(axis=(2, 3)), -weights.min(axis=(2, 3)))
    return np.where(largest > 0, largest, np.float32(1))


def _quantise(weights: Any, scale: Any) -> Any:
    # By the square root, so that small weights keep their digits.
    codes = np.sign(weights) * np.sqrt(np.abs(weights) / scale) * _LARGEST_CODE
    return np.rint(codes).astype("<i2")


def _base64(array: Any) -> str:
    return b64encode(array.tobytes()).decode()
