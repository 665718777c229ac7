"""Phrases: features that are kept exactly when all of their words are."""

from collections.abc import Sequence

import numpy as np

from whyso.core.records import Feature
from whyso.core.types import Floats, Masks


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
    shared = weights[: sum(not each.parts for each in features)].copy()
    for weight, feature in zip(weights, features, strict=True):
        if feature.parts:
            shared[list(feature.parts)] += weight / len(feature.parts)
    return shared
