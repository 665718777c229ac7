"""The smallest set of features that has some property, within a number of trials."""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb

import numpy as np

from whyso.core.context import RunContext
from whyso.core.masks import mask_keys
from whyso.core.types import Floats, Masks
from whyso.methods.base import StopReason
from whyso.methods.sampling import all_of_size, random_masks
from whyso.methods.search.guide import Guide

_LISTED = 20_000  # Up to this many, every smaller set is a candidate.
_BATCH = 8
_SEEDS = 8
_VARIANTS = 250


@dataclass(frozen=True)
class Smallest:
    """`members` is the best set that was tried, whether or not it `works`."""

    members: Masks
    works: bool
    lean: bool  # It was tried without each member, and never worked.
    at_least: int  # Every set with fewer members was tried, and failed.
    stopped: StopReason

    @property
    def proven(self) -> bool:
        return self.at_least >= (self.members.sum() if self.works else len(self.members) + 1)


def each_less(members: Masks) -> Masks:
    """The set without each of its members in turn."""
    return np.asarray(members & (np.arange(len(members)) != np.flatnonzero(members)[:, None]))


def smallest(
    margins: Callable[[Masks], Floats],
    features: int,
    trials: int,
    run: RunContext,
    rng: np.random.Generator,
) -> Smallest:
    """A set works where its margin is above 0. Nothing is assumed of the sets around it.

    A guide that is fitted to the margins so far picks the likeliest of the smaller sets. Enough
    trials are held back to check that no member of the best set is needless.
    """
    search = _Search(margins, features, trials, rng)
    search.start()
    while search.left > 0 and run.seconds_left() > 0 and search.step():
        run.progress.expect(run.budget.method)
    while run.seconds_left() > 0 and search.prune():
        pass
    return search.result("seconds" if run.seconds_left() <= 0 else "budget")


class _Search:
    def __init__(
        self, margins: Callable[[Masks], Floats], size: int, trials: int, rng: np.random.Generator
    ) -> None:
        self._ask, self._size, self._trials, self._rng = margins, size, trials, rng
        self._sets: Masks = np.empty((0, size), dtype=bool)
        self._margins: Floats = np.empty(0)
        self._known: dict[bytes, float] = {}
        self._explored = False

    @property
    def left(self) -> int:
        return self._trials - len(self._sets)

    def start(self) -> None:
        self._try(np.zeros((1, self._size), dtype=bool))
        if self._best() is None and (2 * self._size <= self.left or self._size < 3):
            self._try(np.eye(self._size, dtype=bool))
        if self._best() is None:
            self._try(np.ones((1, self._size), dtype=bool))

    def step(self) -> bool:
        """False where nothing is left to try, or the trials that are left are held back."""
        best = self._best()
        limit = self._size + 1 if best is None else int(best.sum())
        if self._at_least() >= limit:
            return False
        if not self._explored and self._count(limit) > 4 * _BATCH + len(self._sets):
            self._explored = True
            count = min(self.left // 5, 24 + self._size)
            sizes = np.geomspace(2, max(2, self._size - 1), count).round().astype(np.intp)
            self._try(random_masks(self._size, sizes, self._rng))
            return True
        candidates = self._fresh(self._candidates(limit))
        batch = max(_BATCH, len(self._sets) // 12)
        if self._count(limit) > self._trials:
            batch = min(batch, self.left - 2 * (limit - 1 if best is not None else _BATCH))
        if batch <= 0 or not len(candidates):
            return False
        self._try(Guide(self._sets, self._margins).likeliest(candidates, batch))
        after = self._best()
        if after is not None and after.sum() == limit:
            self._try(each_less(after))
        return True

    def prune(self) -> bool:
        """Try the best set without some of its members. False where there is no more to try."""
        best = self._best()
        untried = self._sets[:0] if best is None else self._fresh(each_less(best))
        if self.left <= 0 or not len(untried):
            return False
        guide = Guide(self._sets, self._margins)
        self._try(guide.likeliest(untried, max(1, len(untried) // 4)))
        return True

    def result(self, stopped: StopReason) -> Smallest:
        working = [self._sets[at] for at in self._ranked()]
        lean = next((members for members in working if self._is_lean(members)), None)
        nearest = (
            self._sets[1:][self._margins[1:].argmax()] if len(self._sets) > 1 else self._sets[0]
        )
        members = lean if lean is not None else working[0] if working else nearest
        at_least = self._at_least()
        proven = at_least >= (members.sum() if working else self._size + 1)
        return Smallest(
            members,
            works=bool(working),
            lean=lean is not None,
            at_least=at_least,
            stopped="complete" if proven else stopped,
        )

    def _try(self, sets: Masks) -> None:
        sets = self._fresh(sets)[: max(self.left, 0)]
        if len(sets):
            self._sets = np.concatenate([self._sets, sets])
            self._margins = np.append(self._margins, margins := self._ask(sets))
            self._known.update(zip(mask_keys(sets), margins.tolist(), strict=True))

    def _fresh(self, sets: Masks) -> Masks:
        rows = {key: row for row, key in enumerate(mask_keys(sets)) if key not in self._known}
        return sets[[*rows.values()]]

    def _ranked(self) -> list[int]:
        """The sets that work: the smallest first, and of one size the most decisive."""
        order = np.lexsort((-self._margins, self._sets.sum(axis=1)))
        return list(order[self._margins[order] > 0].tolist())

    def _best(self) -> Masks | None:
        return self._sets[ranked[0]] if (ranked := self._ranked()) else None

    def _is_lean(self, members: Masks) -> bool:
        return all(self._known.get(key, 1) <= 0 for key in mask_keys(each_less(members)))

    def _at_least(self) -> int:
        failed = np.bincount(self._sets[self._margins <= 0].sum(axis=1), minlength=self._size + 2)
        return next(
            k for k, count in enumerate(failed.tolist()) if count < max(comb(self._size, k), 1)
        )

    def _count(self, limit: int) -> float:
        """The number of sets with fewer members than this, or infinity where that is very many."""
        total = 0
        for size in range(limit):
            if (total := total + comb(self._size, size)) > max(_LISTED, self._trials):
                return np.inf
        return total

    def _candidates(self, limit: int) -> Masks:
        if self._count(limit) * self._size <= 50 * _LISTED:
            return np.concatenate([all_of_size(self._size, size) for size in range(1, limit)])
        slopes = Guide(self._sets, self._margins).slopes
        sizes = self._sets.sum(axis=1)
        close = np.argsort(-np.where(sizes < limit, self._margins, -np.inf), kind="stable")
        seeds = [*self._ranked()[: _SEEDS // 2], *close[: _SEEDS // 2]]
        starts = [np.zeros(self._size, dtype=bool), *self._sets[seeds]]
        return np.concatenate([self._variants(start, slopes, limit) for start in starts])

    def _variants(self, start: Masks, slopes: Floats, limit: int) -> Masks:
        """Smaller sets that keep most of this one, and lean to the features that help."""
        rng, shape = self._rng, (_VARIANTS, self._size)
        spread = np.abs(slopes).max() or 1
        noise = rng.gumbel(size=shape) * rng.uniform(0, 0.4, (_VARIANTS, 1))
        appeal = slopes / spread + noise + start * rng.uniform(0, 1.5, (_VARIANTS, 1))
        sizes = np.maximum(limit - rng.geometric(min(0.7, 5 / limit), _VARIANTS), 1)
        return np.asarray(np.argsort(np.argsort(-appeal, axis=1), axis=1) < sizes[:, None])
