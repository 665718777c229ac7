"""Small functions on masks: boolean arrays of (masks, features), where True keeps a feature."""

import numpy as np

from whyso.core.types import Indices, Masks


def mask_keys(masks: Masks) -> list[bytes]:
    """Return a hashable key for each mask."""
    packed = np.ascontiguousarray(np.packbits(masks, axis=1))
    return list(packed.view(f"V{packed.shape[1]}").ravel().tolist())


def spread_by_size(masks: Masks, count: int) -> Indices:
    """Return the positions of `count` masks, from the one that keeps least to the fullest."""
    by_size = np.argsort(masks.sum(axis=1), kind="stable")
    return by_size[np.linspace(0, len(masks) - 1, count).astype(np.intp)]
