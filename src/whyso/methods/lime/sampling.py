"""LIME's sources of masks, and their weighting by proximity."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from whyso.core.errors import BudgetError
from whyso.core.masks import mask_keys
from whyso.core.types import Floats, Masks
from whyso.methods.sampling import Sample


class Grows(Protocol):
    """A source of masks. A larger sample begins with the masks of a smaller one."""

    @property
    def exhausted(self) -> bool:
        """Whether the latest sample holds every mask that there is."""

    def grow(self, total: int) -> Sample:
        """The sample so far, extended to at most `total` distinct masks."""


class Weigher:
    """Multiplies a growing sample's weights by each mask's own closeness, asked for once.

    With `evenly`, every mask keeps its emphasis. Otherwise the fit is checked as it is weighted.
    """

    def __init__(self, closeness: Callable[[Masks], Floats] | None, *, evenly: bool) -> None:
        self._closeness, self._evenly = closeness, evenly
        self._known = np.empty(0)

    def __call__(self, sample: Sample, *, noisy: bool) -> Sample:
        masks = sample.masks[len(self._known) :]
        fresh = self._closeness(masks) if self._closeness else np.ones(len(masks))
        self._known = np.concatenate([self._known, fresh])
        weights = sample.weights * self._known
        counts = weights > 1e-14 * weights.max()
        if counts.sum() < min(3, len(counts)):
            raise BudgetError(
                "The proximity gives almost no edit any weight, so nothing can be fitted. "
                "Widen the kernel, or let your own function give more edits a weight above 0."
            )
        # A random model would answer otherwise if asked again, so no mask is known for certain.
        chance = sample.chance * (not noisy)
        emphasis = sample.emphasis if self._evenly else weights
        return Sample(sample.masks, weights, chance, emphasis).where(counts)


class Draws:
    """Masks that were drawn with replacement, each weighted by the kernel for its size."""

    exhausted = False

    def __init__(self, masks: Masks, kernel: Floats) -> None:
        self._masks, self._kernel = masks, kernel
        seen: dict[bytes, int] = {}
        self._distinct = np.maximum.accumulate(
            [seen.setdefault(key, len(seen) + 1) for key in mask_keys(masks)]
        )

    def grow(self, total: int) -> Sample:
        masks = self._masks[self._distinct <= total]
        weights = self._kernel[masks.sum(axis=1)]
        return Sample(masks, weights, masks.all(axis=1).astype(float), weights)


def draw_as_lime(features: int, most: int, count: int, state: np.random.RandomState) -> Masks:
    """The intact mask, then masks that leave out 1 to `most` features.

    It takes the same random numbers as the lime package does, so a seed gives the same masks.
    """
    masks = np.ones((count, features), dtype=bool)
    for mask, size in zip(masks[1:], state.randint(1, most + 1, count - 1).tolist(), strict=True):
        mask[state.permutation(features)[:size]] = False
    return masks
