"""The search for the smallest set of features that works: a counterfactual, or a sufficient set."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.masks import mask_keys
from whyso.core.records import Evidence
from whyso.core.types import Floats, Masks, Scores
from whyso.methods.base import Cost, StopReason
from whyso.methods.gaussian_process import GaussianProcess, Kernel
from whyso.methods.sampling import masks_of_size, random_masks

_MAX_PROXY_SETS = 700  # More predict better, at the cube of the cost.
_SHORTLIST = 400  # The candidates whose variance is computed, which is far slower than a mean.


# Up to these, every smaller set is a candidate. Beyond, rating them all would take too long.
_MAX_LISTED_SETS = 20_000
_MAX_LISTED_CELLS = 1_000_000
_MIN_BATCH = 8  # Smaller batches waste fewer calls, and fit the proxy more often.
# Otherwise the candidates are variants of promising sets. More are likelier to hold a good one.
_PARENTS = 8
_VARIANTS_PER_PARENT = 250

# More calls find or rule out a smaller set more often.
_DEFAULT_CALLS = 500
_DEFAULT_CALLS_PER_FEATURE = 6
_MAX_SUBSETS_SHOWN = 6


@dataclass(frozen=True)
class SmallestSet:
    """What the search found."""

    members: Masks  # The best set that was tried.
    works: bool  # Whether its margin is above 0.
    is_minimal: bool  # Whether it was tried without each member, and then never worked.
    at_least: int  # Every set with fewer members than this was tried, and failed.
    stopped: (
        StopReason  # "complete" if no smaller set can work, or, where none works, no set at all.
    )
    evidence: tuple[Evidence, ...] = ()
    holds: bool = False  # Whether it works too when it is run again alone.

    @property
    def chosen(self) -> tuple[int, ...] | None:
        """The positions of its members, or None if it does not work."""
        return tuple(np.flatnonzero(self.members).tolist()) if self.works else None


def search_cost(features: int, extra: int = 0) -> Cost:
    """Return the cost of a search. One call beyond the subsets runs its result again."""
    complete = 2**features + 1 + extra
    default = max(_DEFAULT_CALLS, _DEFAULT_CALLS_PER_FEATURE * features) + extra
    return Cost(min(features + 10, complete), complete, min(default, complete))


def find_smallest_set(
    game: Game, run: RunContext, margins: Callable[[Scores], Floats], trials: int, *, keep: bool
) -> SmallestSet:
    """Find the fewest features that give a margin above 0 when they alone are kept, or changed.

    Nothing is assumed of the sets around it. A proxy of the margins so far picks the likeliest of
    the smaller sets. Enough trials are held back to check that no member of the best is needless.
    """

    def masks_of(sets: Masks) -> Masks:
        return sets if keep else ~sets

    search = _SetSearch(lambda sets: margins(game(masks_of(sets))), game.size, trials, run.rng)
    search.start()
    while search.trials_left > 0 and run.seconds_left() > 0 and search.step():
        run.progress.expect(run.budget.method)
    while run.seconds_left() > 0 and search.prune():
        pass
    found = search.result("seconds" if run.seconds_left() <= 0 else "budget")

    mask = masks_of(found.members)
    if not found.works:
        return replace(found, evidence=(game.evidence("nearest", mask),))
    subsets = masks_of(_without_each_member(found.members))
    shown = subsets[game.knows(subsets)][:_MAX_SUBSETS_SHOWN] if len(subsets) else subsets
    shown = shown[~shown.all(axis=1)]
    evidence = (game.evidence("found", mask), *(game.evidence("one-less", each) for each in shown))
    # As a text and alone, since a batch or a mask scorer may round otherwise.
    return replace(found, evidence=evidence, holds=bool(margins(game.rescore(mask))[0] > 0))


def _without_each_member(members: Masks) -> Masks:
    """Return the set without each of its members in turn."""
    return np.asarray(members & (np.arange(len(members)) != np.flatnonzero(members)[:, None]))


class _SetSearch:
    """The sets that were tried, with their margins, and the steps that try more."""

    def __init__(
        self,
        margins_of: Callable[[Masks], Floats],
        size: int,
        trials: int,
        rng: np.random.Generator,
    ) -> None:
        self._margins_of, self._size, self._trials, self._rng = margins_of, size, trials, rng
        self._sets: Masks = np.empty((0, size), dtype=bool)
        self._margins: Floats = np.empty(0)
        self._margin_by_key: dict[bytes, float] = {}
        self._has_explored = False

    @property
    def trials_left(self) -> int:
        """The number of further sets that may be tried."""
        return self._trials - len(self._sets)

    def start(self) -> None:
        """Try the empty set, each feature alone, and all features, until one works."""
        self._try(np.zeros((1, self._size), dtype=bool))
        if self._best() is None and (2 * self._size <= self.trials_left or self._size < 3):
            self._try(np.eye(self._size, dtype=bool))
        if self._best() is None:
            self._try(np.ones((1, self._size), dtype=bool))

    def step(self) -> bool:
        """Try a batch of smaller sets. Return False if none is left, or no trial is spare."""
        best = self._best()
        limit = self._size + 1 if best is None else int(best.sum())
        if self._at_least() >= limit:
            return False
        if not self._has_explored and self._count_smaller(limit) > 4 * _MIN_BATCH + len(self._sets):
            self._has_explored = True
            count = min(self.trials_left // 5, 24 + self._size)
            sizes = np.geomspace(2, max(2, self._size - 1), count).round().astype(np.intp)
            self._try(random_masks(self._size, sizes, self._rng))
            return True
        candidates = self._untried(self._candidates(limit))
        batch = max(_MIN_BATCH, len(self._sets) // 12)
        if self._count_smaller(limit) > self._trials:
            held_back = 2 * (_MIN_BATCH if best is None else limit - 1)
            batch = min(batch, self.trials_left - held_back)
        if batch <= 0 or not len(candidates):
            return False
        self._try(MarginProxy(self._sets, self._margins).likeliest(candidates, batch))
        if (best := self._best()) is not None and best.sum() == limit:
            self._try(_without_each_member(best))
        return True

    def prune(self) -> bool:
        """Try the best set without some of its members. Return False if there is no more to try."""
        best = self._best()
        untried = self._sets[:0] if best is None else self._untried(_without_each_member(best))
        if self.trials_left <= 0 or not len(untried):
            return False
        proxy = MarginProxy(self._sets, self._margins)
        self._try(proxy.likeliest(untried, max(1, len(untried) // 4)))
        return True

    def result(self, stopped: StopReason) -> SmallestSet:
        """Return the best minimal set; else the best that works; else the nearest miss."""
        working = self._sets[self._working()]
        minimal = next((members for members in working if self._is_minimal(members)), None)
        if len(working):
            members = working[0] if minimal is None else minimal
        else:
            members = self._sets[1 + self._margins[1:].argmax() if len(self._sets) > 1 else 0]
        at_least = self._at_least()
        if at_least >= (members.sum() if len(working) else self._size + 1):
            stopped = "complete"
        return SmallestSet(members, len(working) > 0, minimal is not None, at_least, stopped)

    def _try(self, sets: Masks) -> None:
        sets = self._untried(sets)[: max(self.trials_left, 0)]
        if len(sets):
            margins = self._margins_of(sets)
            self._sets = np.concatenate([self._sets, sets])
            self._margins = np.append(self._margins, margins)
            self._margin_by_key.update(zip(mask_keys(sets), margins.tolist(), strict=True))

    def _untried(self, sets: Masks) -> Masks:
        tried = self._margin_by_key
        rows = {key: row for row, key in enumerate(mask_keys(sets)) if key not in tried}
        return sets[[*rows.values()]]

    def _working(self) -> list[int]:
        """Return the rows that work: the smallest first, and of one size the most decisive."""
        order = np.lexsort((-self._margins, self._sets.sum(axis=1)))
        return list(order[self._margins[order] > 0].tolist())

    def _best(self) -> Masks | None:
        return self._sets[working[0]] if (working := self._working()) else None

    def _is_minimal(self, members: Masks) -> bool:
        keys = mask_keys(_without_each_member(members))
        return all(self._margin_by_key.get(key, 1) <= 0 for key in keys)

    def _at_least(self) -> int:
        """Return the smallest size of which not every set has failed."""
        failed = np.bincount(self._sets[self._margins <= 0].sum(axis=1), minlength=self._size + 2)
        return next(
            k for k, count in enumerate(failed.tolist()) if count < max(comb(self._size, k), 1)
        )

    def _count_smaller(self, limit: int) -> float:
        """Return the number of sets with fewer than `limit` members, or infinity if very many."""
        total = 0
        for size in range(limit):
            if (total := total + comb(self._size, size)) > max(_MAX_LISTED_SETS, self._trials):
                return np.inf
        return total

    def _candidates(self, limit: int) -> Masks:
        if self._count_smaller(limit) * self._size <= _MAX_LISTED_CELLS:
            return np.concatenate([masks_of_size(self._size, size) for size in range(1, limit)])
        slopes = MarginProxy(self._sets, self._margins).slopes()
        is_smaller = self._sets.sum(axis=1) < limit
        nearest = np.argsort(-np.where(is_smaller, self._margins, -np.inf), kind="stable")
        rows = [*self._working()[: _PARENTS // 2], *nearest[: _PARENTS // 2]]
        parents = [np.zeros(self._size, dtype=bool), *self._sets[rows]]
        return np.concatenate([self._variants(parent, slopes, limit) for parent in parents])

    def _variants(self, parent: Masks, slopes: Floats, limit: int) -> Masks:
        """Draw smaller sets that keep most of this one, and favour the features that help."""
        rng, count = self._rng, _VARIANTS_PER_PARENT
        noise = rng.gumbel(size=(count, self._size)) * rng.uniform(0, 0.4, (count, 1))
        preference = slopes / (np.abs(slopes).max() or 1) + noise
        preference += parent * rng.uniform(0, 1.5, (count, 1))
        sizes = np.maximum(limit - rng.geometric(min(0.7, 5 / limit), count), 1)
        return np.asarray(np.argsort(np.argsort(-preference, axis=1), axis=1) < sizes[:, None])


@dataclass(frozen=True)
class SetKernel(Kernel):
    """A constant, a linear part, and a part that decays with the distance between two sets."""

    typical_size: float
    noise = 0.01  # A little, since a game is rougher than this kernel.

    def __call__(self, one: Floats, other: Floats) -> Floats:
        common, size = one @ other.T, self.typical_size
        distances = one.sum(axis=1)[:, None] + other.sum(axis=1) - 2 * common
        return np.asarray(1 + common / size + np.exp(-distances / (1.5 * size)))


class MarginProxy:
    """Predicts the margin of a set from those that were tried, to tell which are worth a call."""

    def __init__(self, sets: Masks, margins: Floats) -> None:
        # The first trials span every feature, and the latest lie where the search is.
        half, count = _MAX_PROXY_SETS // 2, len(sets)
        rows = np.unique(np.r_[:half, count - half : count].clip(0, count - 1))
        points, self._mean = sets[rows].astype(float), float(margins[rows].mean())
        self._kernel = SetKernel(max(2.0, float(points.sum(axis=1).mean())))
        self._process = GaussianProcess(self._kernel, points, margins[rows, None] - self._mean)

    def slopes(self) -> Floats:
        """Return what each feature adds by the linear part, up to a factor."""
        return np.asarray(self._process.points.T @ self._process.duals[:, 0])

    def likeliest(self, candidates: Masks, count: int) -> Masks:
        """Return the `count` candidates with the best chance of a margin above 0."""
        means = self._mean + self._process.predict(candidates.astype(float))[:, 0]
        shortlist = np.argsort(-means, kind="stable")[: max(count, _SHORTLIST)]
        points = candidates[shortlist].astype(float)
        prior = 2 + points.sum(axis=1) / self._kernel.typical_size
        variances = self._process.variances(prior, self._kernel(self._process.points, points))
        z_scores = means[shortlist] / np.sqrt(np.maximum(variances, 1e-6))
        return candidates[shortlist[np.argsort(-z_scores, kind="stable")[:count]]]
