"""Drawing masks as the lime package does."""

import numpy as np

from whyso.core.types import Masks


def draw_as_lime(features: int, most: int, count: int, state: np.random.RandomState) -> Masks:
    """Return the intact mask, and then masks that leave out 1 to `most` features.

    It takes the same random numbers as the lime package does, so a seed gives the same masks.
    """
    masks = np.ones((count, features), dtype=bool)
    for mask, size in zip(masks[1:], state.randint(1, most + 1, count - 1).tolist(), strict=True):
        mask[state.permutation(features)[:size]] = False
    return masks
