"""Drawing masks by size, without replacement."""

from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from typing import Protocol

import numpy as np
from scipy.special import gammaln

from whyso.core.masks import mask_keys
from whyso.core.types import Floats, Indices, Masks

# Fewer masks than this are drawn by shortcuts, since a closed form scores them in no time.
_SMALL_SAMPLE = 70


@dataclass(frozen=True)
class MaskSample:
    """Masks, weighted so that they stand for all masks."""

    masks: Masks  # The untouched input comes first.
    weights: Floats  # The weight of each mask in a fit.
    inclusion: Floats  # The probability that each was drawn: 1 where all of its size are here.
    check_weights: Floats  # The weight of each mask in the check of a fit.

    @property
    def is_complete(self) -> bool:
        """Whether no mask was left to chance."""
        return bool((self.inclusion == 1).all())

    def where(self, rows: Masks) -> "MaskSample":
        """Return some of the masks, with their weights unchanged."""
        return MaskSample(
            self.masks[rows], self.weights[rows], self.inclusion[rows], self.check_weights[rows]
        )

    def thinned(self, kept: Masks, certain: Masks) -> "MaskSample":
        """Return the `kept` masks, weighted to stand for all. Those not `certain` were random."""
        sizes = self.masks.sum(axis=1)
        expected = np.bincount(sizes, np.where(certain, 1, kept[~certain].mean()))
        share = expected[sizes[kept]] / np.bincount(sizes)[sizes[kept]]
        part = self.where(kept)
        return replace(part, weights=part.weights / share, inclusion=part.inclusion * share)


class MaskSampler(Protocol):
    """A source of masks. A larger sample begins with the masks of a smaller one."""

    @property
    def is_exhausted(self) -> bool:
        """Whether the latest sample holds every mask that there is."""

    def grow(self, total: int) -> MaskSample:
        """Return the sample so far, extended to at most `total` distinct masks."""


class SizeSampler:
    """A `MaskSampler` that draws each size in proportion to its weight, and no mask twice.

    `mass[k]` is the total weight of the masks that keep k features. A size that runs out of masks
    is then known exactly and passes its share on, so a large enough sample is the full enumeration.
    """

    def __init__(self, mass: Floats, rng: np.random.Generator) -> None:
        features = self._features = len(mass) - 1
        self._mass = mass / mass.sum()
        self._rng = rng
        sizes = np.arange(features + 1)
        log_counts = gammaln(features + 1) - gammaln(sizes + 1) - gammaln(features - sizes + 1)
        self._available = np.where(mass > 0, np.round(np.exp(np.minimum(log_counts, 200))), 0)
        # Shares are rounded at random, so that a size too light for one draw still has a chance.
        self._rounding = rng.random(features + 1)
        self._masks = np.ones((1, features), dtype=bool)
        self._seen = set(mask_keys(self._masks))
        self._counts = (sizes == features).astype(np.intp)

    @property
    def is_exhausted(self) -> bool:
        """Whether every mask that has any weight was drawn."""
        return bool((self._counts == self._available).all())

    def grow(self, total: int) -> MaskSample:
        """Return the sample so far, extended to at most `total` masks."""
        expected = self._expected_counts(total)
        counts = np.maximum(self._rounded(expected), self._counts)
        self._masks = np.concatenate([self._masks, *self._draw(counts - self._counts)])
        self._counts = counts
        sizes = self._masks.sum(axis=1)
        # Where a size is sure to be drawn, its actual count is the better divisor.
        drawn = np.where(expected >= 1, counts, expected)[sizes]
        weights, inclusion = self._mass[sizes] / drawn, drawn / self._available[sizes]
        return MaskSample(self._masks, weights, inclusion, np.ones(len(sizes)))

    def _expected_counts(self, total: int) -> Floats:
        """Return the expected draws per size, at the highest rate that stays within the total."""
        if total >= self._available.sum():
            return self._available

        def counts_at(log_rate: float) -> Floats:
            expected: Floats = np.minimum(self._mass * np.exp(log_rate), self._available)
            expected[-1] = 1
            return expected

        low, high = 0.0, 100.0
        for _ in range(50):
            middle = (low + high) / 2
            drawn = self._rounded(counts_at(middle)).sum()
            low, high = (middle, high) if drawn <= total else (low, middle)
            if drawn == total < _SMALL_SAMPLE:
                break
        return counts_at(low)

    def _rounded(self, expected: Floats) -> Indices:
        return np.floor(np.minimum(expected, 2.0**40) + self._rounding).astype(np.intp)

    def _draw(self, wanted: Indices) -> list[Masks]:
        drawn = []
        # Drawing at random and rejecting repeats is slow once a size is nearly used up.
        crowded = (wanted > 0) & (3 * (self._counts + wanted) > self._available)
        for size in np.flatnonzero(crowded).tolist():
            shuffled = self._rng.permutation(masks_of_size(self._features, size))
            drawn.append(self._take_unseen(shuffled, wanted[size]))
        wanted = np.where(crowded, 0, wanted)
        while wanted.any():
            sizes = np.repeat(np.arange(len(wanted)), wanted)
            candidates = random_masks(self._features, sizes, self._rng)
            drawn.append(self._take_unseen(candidates, len(sizes)))
            wanted = wanted - np.bincount(drawn[-1].sum(axis=1), minlength=len(wanted))
        return drawn

    def _take_unseen(self, masks: Masks, most: int) -> Masks:
        unseen = {key: row for row, key in enumerate(mask_keys(masks)) if key not in self._seen}
        keys = list(unseen)[:most]
        self._seen.update(keys)
        return masks[[unseen[key] for key in keys]]


class PairSampler(SizeSampler):
    """A `SizeSampler` of pairs of opposite masks. It lists the one that keeps the last feature.

    `mass[k]` is the total weight of the masks that keep k features, and equals `mass[-1 - k]`.
    """

    def __init__(self, mass: Floats, rng: np.random.Generator) -> None:
        super().__init__(mass[1:] * np.arange(1, len(mass)), rng)

    def grow(self, total: int) -> MaskSample:
        """Return as many pairs as make at most `total` masks."""
        sample = super().grow(total // 2)
        return replace(sample, masks=np.pad(sample.masks, ((0, 0), (0, 1)), constant_values=True))


def every_mask(features: int) -> Masks:
    """Return all masks. Row i keeps the features whose bit is set in i."""
    return (np.arange(2**features)[:, None] >> np.arange(features) & 1).astype(bool)


def masks_of_size(features: int, size: int) -> Masks:
    """Return all masks that keep `size` features."""
    fewer = min(size, features - size)
    chosen = np.array(list(combinations(range(features), fewer)), dtype=np.intp)
    masks = np.zeros((comb(features, fewer), features), dtype=bool)
    np.put_along_axis(masks, chosen, True, axis=1)
    return masks if fewer == size else ~masks


def random_masks(features: int, sizes: Indices, rng: np.random.Generator) -> Masks:
    """Return a uniformly random mask of each of the `sizes`."""
    if len(sizes) < _SMALL_SAMPLE < features:
        # NumPy shuffles items of a pointer's size fastest.
        places = np.tile(np.arange(features), (len(sizes), 1))
        return rng.permuted(places, axis=1, out=places) < sizes[:, None]
    # Selection sampling, on all rows at once.
    columns = np.empty((features, len(sizes)), dtype=bool)
    needed = sizes.astype(np.float64)
    for done, column in enumerate(columns):
        np.less(rng.random(len(sizes)) * (features - done), needed, out=column)
        needed -= column
    return np.ascontiguousarray(columns.T)
