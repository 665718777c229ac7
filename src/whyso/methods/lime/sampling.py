"""Drawing masks, and weighting them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Protocol

import numpy as np
from scipy.special import gammaln

from whyso.core.errors import BudgetError
from whyso.core.game import mask_keys
from whyso.core.types import Floats, Indices, Masks


@dataclass(frozen=True)
class Sample:
    """Masks, weighted so that they stand for the whole neighbourhood."""

    masks: Masks
    weights: Floats
    chance: Floats  # How likely each was to be drawn; 1 where all masks of its size are here.
    emphasis: Floats  # How much each counts in the check of the fit.

    @property
    def complete(self) -> bool:
        return bool((self.chance == 1).all())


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

    def __init__(self, closeness: Callable[[Masks], Floats], *, evenly: bool) -> None:
        self._closeness, self._evenly = closeness, evenly
        self._known = np.empty(0)

    def __call__(self, sample: Sample, *, noisy: bool) -> Sample:
        fresh = self._closeness(sample.masks[len(self._known) :])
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
        return Sample(*(array[counts] for array in (sample.masks, weights, chance, emphasis)))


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


class Sampler:
    """Draws by size, in proportion to weight in the fit, and never the same mask twice.

    `mass[k]` is the total weight of the masks that keep k features. A size that runs out of masks
    is then known exactly and passes its share on, so a large enough sample is the full enumeration.
    """

    def __init__(self, mass: Floats, rng: np.random.Generator) -> None:
        features = self._features = len(mass) - 1
        self._mass = mass / mass.sum()
        self._rng = rng
        sizes = np.arange(features + 1)
        ways = gammaln(features + 1) - gammaln(sizes + 1) - gammaln(features - sizes + 1)
        self._ways = np.where(mass > 0, np.round(np.exp(np.minimum(ways, 200))), 0)
        # Shares are rounded at random, so that a size too light for one draw still has a chance.
        self._rounding = rng.random(features + 1)
        self._masks = np.ones((1, features), dtype=bool)
        self._seen = set(mask_keys(self._masks))
        self._counts = (sizes == features).astype(np.intp)

    @property
    def exhausted(self) -> bool:
        return bool((self._counts == self._ways).all())

    def grow(self, total: int) -> Sample:
        expected = self._shares(total)
        counts = np.maximum(self._rounded(expected), self._counts)
        self._masks = np.concatenate([self._masks, *self._draw(counts - self._counts)])
        self._counts = counts
        # Where a size is sure to be drawn, its actual count is the better divisor.
        drawn = np.where(expected >= 1, counts, expected)
        sizes = self._masks.sum(axis=1)
        weights = self._mass[sizes] / drawn[sizes]
        return Sample(self._masks, weights, drawn[sizes] / self._ways[sizes], np.ones(len(sizes)))

    def _shares(self, total: int) -> Floats:
        """The expected draws per size, at the highest rate that stays within the total."""
        if total >= self._ways.sum():
            return self._ways

        def at(log_rate: float) -> Floats:
            expected: Floats = np.minimum(self._mass * np.exp(log_rate), self._ways)
            expected[-1] = 1
            return expected

        low, high = 0.0, 100.0
        for _ in range(50):
            middle = (low + high) / 2
            low, high = (
                (middle, high) if self._rounded(at(middle)).sum() <= total else (low, middle)
            )
        return at(low)

    def _rounded(self, expected: Floats) -> Indices:
        return np.floor(np.minimum(expected, 2.0**40) + self._rounding).astype(np.intp)

    def _draw(self, wanted: Indices) -> list[Masks]:
        drawn = []
        # Drawing at random and rejecting repeats is slow once a size is nearly used up.
        crowded = (wanted > 0) & (3 * (self._counts + wanted) > self._ways)
        for size in np.flatnonzero(crowded).tolist():
            every = self._rng.permutation(_all_of_size(self._features, size))
            drawn.append(self._unseen(every, wanted[size]))
        wanted = np.where(crowded, 0, wanted)
        while wanted.any():
            sizes = np.repeat(np.arange(len(wanted)), wanted)
            drawn.append(self._unseen(_random_masks(self._features, sizes, self._rng), len(sizes)))
            wanted = wanted - np.bincount(drawn[-1].sum(axis=1), minlength=len(wanted))
        return drawn

    def _unseen(self, masks: Masks, most: int) -> Masks:
        fresh = {key: row for row, key in enumerate(mask_keys(masks)) if key not in self._seen}
        keys = list(fresh)[:most]
        self._seen.update(keys)
        return masks[[fresh[key] for key in keys]]


def _all_of_size(features: int, size: int) -> Masks:
    fewer = min(size, features - size)
    chosen = np.array(list(combinations(range(features), fewer)), dtype=np.intp)
    masks = np.zeros((comb(features, fewer), features), dtype=bool)
    np.put_along_axis(masks, chosen, True, axis=1)
    return masks if fewer == size else ~masks


def _random_masks(features: int, sizes: Indices, rng: np.random.Generator) -> Masks:
    """A uniform subset of each size, by selection sampling on all rows at once."""
    columns = np.empty((features, len(sizes)), dtype=bool)
    needed = sizes.astype(np.float64)
    for done, column in enumerate(columns):
        np.less(rng.random(len(sizes)) * (features - done), needed, out=column)
        needed -= column
    return np.ascontiguousarray(columns.T)
