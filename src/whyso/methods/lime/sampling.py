"""LIME's neighbourhood: which masks are drawn, and how proximity weights them."""

from dataclasses import replace

import numpy as np

from whyso.core.errors import BudgetError
from whyso.core.game import Game
from whyso.core.masks import mask_keys
from whyso.core.types import Floats, Masks
from whyso.methods.lime.proximity import Proximity
from whyso.methods.sampling import MaskSample, MaskSampler

_INTACT_SHARE = 1 / 5_000  # As in the lime package, where it is one sample among 5,000.


def size_probabilities(features: int) -> Floats:
    """Return the probability that a mask keeps 0, 1, ..., all of the features."""
    weights = np.ones(features + 1)
    # With one or two features, the fit needs every mask that there is.
    if features > 2:
        # The empty input tells nothing about any one feature, and breaks many models.
        weights[0] = 0
        weights[-1] = features * _INTACT_SHARE
    return weights / float(weights.sum())


class ProximitySampler:
    """A `MaskSampler` that multiplies another's weights by each mask's own proximity."""

    def __init__(self, sampler: MaskSampler, proximity: Proximity, game: Game) -> None:
        self._sampler, self._proximity, self._game = sampler, proximity, game
        self._weigh = proximity.by_mask(game.segments)
        self._proximities = np.empty(0)

    @property
    def is_exhausted(self) -> bool:
        """Whether the other sampler is."""
        return self._sampler.is_exhausted

    def grow(self, total: int) -> MaskSample:
        """Return the other sampler's masks, less those that have next to no weight."""
        sample = self._sampler.grow(total)
        new_masks = sample.masks[len(self._proximities) :]
        self._proximities = np.concatenate([self._proximities, self._weigh(new_masks)])
        sample = replace(sample, weights=sample.weights * self._proximities)
        has_weight = sample.weights > 1e-14 * sample.weights.max()
        if has_weight.sum() < min(3, len(has_weight)):
            raise BudgetError(
                "The proximity gives almost no edit any weight, so nothing can be fitted. "
                "Widen the kernel, or let your own function give more edits a weight above 0."
            )
        if self._game.noise:
            # A random model would answer otherwise if asked again, so no mask is known for certain.
            sample = replace(sample, inclusion=np.zeros(len(has_weight)))
        if not self._proximity.is_default:
            sample = replace(sample, check_weights=sample.weights)
        return sample.where(has_weight)


class PredrawnSampler:
    """A `MaskSampler` of masks that were drawn with replacement. `kernel` weights them by size."""

    is_exhausted = False

    def __init__(self, masks: Masks, kernel: Floats) -> None:
        self._masks, self._kernel = masks, kernel
        seen: dict[bytes, int] = {}
        self._distinct_so_far = np.maximum.accumulate(
            [seen.setdefault(key, len(seen) + 1) for key in mask_keys(masks)]
        )

    def grow(self, total: int) -> MaskSample:
        """Return the longest run of the masks that holds at most `total` distinct ones."""
        masks = self._masks[self._distinct_so_far <= total]
        weights = self._kernel[masks.sum(axis=1)]
        return MaskSample(masks, weights, masks.all(axis=1).astype(float), weights)


def draw_as_lime(features: int, most: int, count: int, state: np.random.RandomState) -> Masks:
    """Return the intact mask, and then masks that leave out 1 to `most` features.

    It takes the same random numbers as the lime package does, so a seed gives the same masks.
    """
    masks = np.ones((count, features), dtype=bool)
    for mask, size in zip(masks[1:], state.randint(1, most + 1, count - 1).tolist(), strict=True):
        mask[state.permutation(features)[:size]] = False
    return masks
