"""Functions on masks: boolean arrays of (masks, features), in which True keeps a feature.

A phrase is a feature that is kept exactly when all of its words are.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from whyso.core.records import Feature
from whyso.core.types import Floats, Indices, Masks


def mask_keys(masks: Masks) -> list[bytes]:
    """Return a hashable key for each mask."""
    if not masks.shape[1]:
        return [b""] * len(masks)
    packed = np.ascontiguousarray(np.packbits(masks, axis=1))
    keys: list[bytes] = packed.view(f"V{packed.shape[1]}").ravel().tolist()
    return keys


def sizes_of(masks: Masks) -> NDArray[np.unsignedinteger]:
    """Return how many features each mask keeps, in a narrow type that sums and sorts fast."""
    return np.asarray(masks.sum(axis=1, dtype=np.min_scalar_type(masks.shape[1])))


def spread_by_size(masks: Masks, count: int) -> Indices:
    """Return the positions of `count` masks, from the one that keeps least to the fullest."""
    by_size = np.argsort(sizes_of(masks), kind="stable")
    return by_size[np.arange(count) * (len(masks) - 1) // max(count - 1, 1)]


def with_phrases(masks: Masks, features: Sequence[Feature]) -> Masks:
    """Add to masks over the words a column for each phrase among these features."""
    columns = [masks[:, list(each.parts)].all(axis=1) for each in features if each.parts]
    return np.column_stack([masks, *columns]) if columns else masks


def masks_without(groups: Sequence[Sequence[int]], features: Sequence[Feature]) -> Masks:
    """Return a mask per group of features. A phrase goes with its words, and they with it."""
    masks = np.ones((len(groups), sum(not each.parts for each in features)), dtype=bool)
    for mask, group in zip(masks, groups, strict=True):
        mask[[part for index in group for part in features[index].parts or (index,)]] = False
    return with_phrases(masks, features)


def per_word(weights: Floats, features: Sequence[Feature]) -> Floats:
    """Return each word's weight, plus an equal share of that of each phrase that it is in."""
    if not (features and features[-1].parts):  # Phrases come last.
        return weights.copy()
    shared = weights[: sum(not each.parts for each in features)].copy()
    for weight, feature in zip(weights, features, strict=True):
        if feature.parts:
            shared[list(feature.parts)] += weight / len(feature.parts)
    return shared
