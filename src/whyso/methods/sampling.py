"""Drawing masks by size, without replacement."""

from dataclasses import dataclass, replace
from itertools import combinations
from math import comb

import numpy as np
from scipy.special import gammaln

from whyso.core.masks import mask_keys
from whyso.core.types import Floats, Indices, Masks

_FEW = 70  # So few masks take less time to score in closed form than to draw with care.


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

    def where(self, chosen: Masks) -> "Sample":
        return Sample(
            self.masks[chosen], self.weights[chosen], self.chance[chosen], self.emphasis[chosen]
        )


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
            drawn = self._rounded(at(middle)).sum()
            low, high = (middle, high) if drawn <= total else (low, middle)
            if drawn == total < _FEW:
                break
        return at(low)

    def _rounded(self, expected: Floats) -> Indices:
        return np.floor(np.minimum(expected, 2.0**40) + self._rounding).astype(np.intp)

    def _draw(self, wanted: Indices) -> list[Masks]:
        drawn = []
        # Drawing at random and rejecting repeats is slow once a size is nearly used up.
        crowded = (wanted > 0) & (3 * (self._counts + wanted) > self._ways)
        for size in np.flatnonzero(crowded).tolist():
            every = self._rng.permutation(all_of_size(self._features, size))
            drawn.append(self._unseen(every, wanted[size]))
        wanted = np.where(crowded, 0, wanted)
        while wanted.any():
            sizes = np.repeat(np.arange(len(wanted)), wanted)
            drawn.append(self._unseen(random_masks(self._features, sizes, self._rng), len(sizes)))
            wanted = wanted - np.bincount(drawn[-1].sum(axis=1), minlength=len(wanted))
        return drawn

    def _unseen(self, masks: Masks, most: int) -> Masks:
        fresh = {key: row for row, key in enumerate(mask_keys(masks)) if key not in self._seen}
        keys = list(fresh)[:most]
        self._seen.update(keys)
        return masks[[fresh[key] for key in keys]]


class PairSampler:
    """Draws masks together with their opposites. A sample lists one of each pair, intact first.

    `mass[k]` is the total weight of the masks that keep k features, and equals `mass[-1 - k]`.
    """

    def __init__(self, mass: Floats, rng: np.random.Generator) -> None:
        # Of each pair, exactly one keeps the last feature.
        self._sampler = Sampler(mass[1:] * np.arange(1, len(mass)), rng)

    def grow(self, masks: int) -> Sample:
        """As many pairs as make at most this many masks."""
        sample = self._sampler.grow(masks // 2)
        return replace(sample, masks=np.pad(sample.masks, ((0, 0), (0, 1)), constant_values=True))


def every_mask(features: int) -> Masks:
    """Row i keeps the features whose bit is set in i."""
    return (np.arange(2**features)[:, None] >> np.arange(features) & 1).astype(bool)


def all_of_size(features: int, size: int) -> Masks:
    fewer = min(size, features - size)
    chosen = np.array(list(combinations(range(features), fewer)), dtype=np.intp)
    masks = np.zeros((comb(features, fewer), features), dtype=bool)
    np.put_along_axis(masks, chosen, True, axis=1)
    return masks if fewer == size else ~masks


def random_masks(features: int, sizes: Indices, rng: np.random.Generator) -> Masks:
    """A uniform subset of each size. Many rows go by selection sampling, on all at once."""
    if len(sizes) < _FEW < features:
        return rng.permuted(np.arange(features) < sizes[:, None], axis=1)
    columns = np.empty((features, len(sizes)), dtype=bool)
    needed = sizes.astype(np.float64)
    for done, column in enumerate(columns):
        np.less(rng.random(len(sizes)) * (features - done), needed, out=column)
        needed -= column
    return np.ascontiguousarray(columns.T)
