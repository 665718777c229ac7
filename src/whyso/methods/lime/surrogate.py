"""Part 2: the family of readable models from which the surrogate is taken."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np
from scipy import special

from whyso.core.errors import unknown_choice
from whyso.core.surrogates import LinearSurrogate, Surrogate
from whyso.surrogates import estimators
from whyso.surrogates.data import WeightedData
from whyso.surrogates.losses import LOG, SQUARED, Loss
from whyso.surrogates.rules import fit_rule_lists
from whyso.surrogates.sparse import SELECTIONS, Moments, refit
from whyso.surrogates.tree import fit_tree

BySize: TypeAlias = Callable[[int], Surrogate]


@dataclass(frozen=True)
class Sizes:
    """What a family's size counts, and the sizes that it comes in."""

    noun: str
    usual: int  # The cap, where one is needed and none is given.
    shown: int  # The trade-off goes at least this far.
    searched: int  # A penalty with no cap looks this far.
    largest: int | None


class Family(Protocol):
    """Fits a surrogate of each size up to `most`, when it is asked for."""

    sizes: ClassVar[Sizes]

    def fit(self, data: WeightedData, loss: Loss, most: int) -> BySize: ...


@dataclass(frozen=True)
class Linears:
    """By default with no ridge, so an additive model is recovered exactly."""

    sizes: ClassVar = Sizes("features", usual=10, shown=10, searched=100, largest=None)
    selection: str = "forward-selection"
    ridge: float = 0.0
    fit_intercept: bool = True
    estimator: Any = None

    def fit(self, data: WeightedData, loss: Loss, most: int) -> BySize:
        count = data.rows.shape[1]
        start = data
        if loss is LOG:
            start = WeightedData(
                data.rows, special.logit(data.values.clip(0.01, 0.99)), data.weights
            )
        moments = Moments.of(start, fit_intercept=self.fit_intercept)
        chosen = cache(lambda: SELECTIONS[self.selection](moments, range(most + 1)))

        def at(size: int) -> LinearSurrogate:
            used = [*range(count)] if size >= count else chosen()[size]
            intercept, found = moments.solve(used, self.ridge)
            if self.estimator is not None and used:
                intercept, found = estimators.as_linear(self.estimator, data.using(used))
            elif loss is not SQUARED:
                intercept, found = refit(data.using(used), loss, intercept, found)
            weights = np.zeros(count)
            # Rounding, or a search that stops near the optimum, leaves dust in place of a zero.
            dust = (1e-11 if loss is SQUARED else 1e-5) * np.ptp(start.values)
            weights[used] = np.where(np.abs(found) > (dust or np.inf), found, 0.0)
            return LinearSurrogate(intercept, tuple(weights.tolist()))

        return cache(at)


@dataclass(frozen=True)
class Trees:
    sizes: ClassVar = Sizes("levels", usual=3, shown=5, searched=6, largest=10)
    estimator: Any = None

    def fit(self, data: WeightedData, loss: Loss, most: int) -> BySize:
        def at(depth: int) -> Surrogate:
            if self.estimator is None or not depth:
                return fit_tree(data, loss, depth)
            return estimators.as_tree(self.estimator, data, depth)

        return cache(at)


@dataclass(frozen=True)
class RuleLists:
    sizes: ClassVar = Sizes("rules", usual=4, shown=6, searched=12, largest=30)

    def fit(self, data: WeightedData, loss: Loss, most: int) -> BySize:
        return fit_rule_lists(data, loss, most).__getitem__


SURROGATES: dict[str, Callable[[], Family]] = {"linear": Linears, "tree": Trees, "rules": RuleLists}


def family_of(given: object) -> Family:
    """A built-in family, or the one that the user's own regressor belongs to."""
    if isinstance(given, str) and given in SURROGATES:
        return SURROGATES[given]()
    if isinstance(given, str | type) or not hasattr(given, "fit"):
        raise unknown_choice("surrogate", given, SURROGATES)
    return (Trees if estimators.is_tree(given) else Linears)(estimator=given)
