"""LIME's surrogate: the families of readable models that it can fit.

A family's `fit` returns a function that gives the best surrogate of each size up to `most`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, TypeAlias

import numpy as np
from scipy import special

from whyso.core.errors import unknown_choice
from whyso.core.surrogates import LinearSurrogate, Surrogate
from whyso.surrogates import regressors
from whyso.surrogates.data import WeightedData
from whyso.surrogates.linear import zero_small
from whyso.surrogates.losses import LOG, SQUARED, Loss
from whyso.surrogates.rules import fit_rule_lists
from whyso.surrogates.sparse import SELECTIONS, Moments, refit
from whyso.surrogates.tree import fit_tree

SurrogatesBySize: TypeAlias = Callable[[int], Surrogate]


@dataclass(frozen=True)
class SizeLimits:
    """The sizes in which a family of surrogates comes."""

    noun: str  # What a size counts.
    default: int  # The cap, where one is needed and none is given.
    shown: int  # The trade-off between size and fit is shown at least this far.
    searched: int  # A penalty with no cap tries sizes up to this.
    largest: int | None  # The highest cap that may be given.


@dataclass(frozen=True)
class LinearFamily:
    """Linear models on selected features. With no ridge, an additive model is recovered exactly."""

    sizes: ClassVar = SizeLimits("features", default=10, shown=10, searched=100, largest=None)
    selection: str = "forward-selection"
    ridge: float = 0.0
    fit_intercept: bool = True
    regressor: Any = None  # The user's own.

    def fit(self, data: WeightedData, loss: Loss, most: int) -> Callable[[int], LinearSurrogate]:
        """Select features by least squares, and then fit them under the loss."""
        count, start = data.rows.shape[1], data
        if loss is LOG:
            start = replace(data, values=special.logit(data.values.clip(0.01, 0.99)))
        moments = Moments.of(start, fit_intercept=self.fit_intercept)
        selected = cache(lambda: SELECTIONS[self.selection](moments, range(most + 1)))

        def of_size(size: int) -> LinearSurrogate:
            used = [*range(count)] if size >= count else selected()[size]
            intercept, found = moments.solve(used, self.ridge)
            if self.regressor is not None and used:
                intercept, found = regressors.fit_as_linear(self.regressor, data.using(used))
            elif loss is not SQUARED:
                intercept, found = refit(data.using(used), loss, intercept, found)
            weights = np.zeros(count)
            # Rounding, or a search that stops near the optimum, leaves a trace in place of a zero.
            tolerance = (1e-11 if loss is SQUARED else 1e-5) * np.ptp(start.values)
            weights[used] = zero_small(found, tolerance or np.inf)
            return LinearSurrogate(intercept, tuple(weights.tolist()))

        return cache(of_size)


@dataclass(frozen=True)
class TreeFamily:
    """Regression trees, by depth."""

    sizes: ClassVar = SizeLimits("levels", default=3, shown=5, searched=6, largest=10)
    regressor: Any = None  # The user's own.

    def fit(self, data: WeightedData, loss: Loss, most: int) -> SurrogatesBySize:
        """Grow a tree anew for each depth that is asked for."""

        def of_depth(depth: int) -> Surrogate:
            if self.regressor is None or not depth:
                return fit_tree(data, loss, depth)
            return regressors.fit_as_tree(self.regressor, data, depth)

        return cache(of_depth)


@dataclass(frozen=True)
class RuleListFamily:
    """Falling rule lists, by their number of rules."""

    sizes: ClassVar = SizeLimits("rules", default=4, shown=6, searched=12, largest=30)

    def fit(self, data: WeightedData, loss: Loss, most: int) -> SurrogatesBySize:
        """Find the lists of all sizes in one beam search."""
        return fit_rule_lists(data, loss, most).__getitem__


SurrogateFamily: TypeAlias = LinearFamily | TreeFamily | RuleListFamily
_FAMILIES: dict[str, SurrogateFamily] = {
    "linear": LinearFamily(),
    "tree": TreeFamily(),
    "rules": RuleListFamily(),
}


def family_of(given: object) -> SurrogateFamily:
    """Return the family of this name, or the one that the user's own regressor belongs to."""
    if isinstance(given, str) and given in _FAMILIES:
        return _FAMILIES[given]
    if isinstance(given, str | type) or not hasattr(given, "fit"):
        raise unknown_choice("surrogate", given, _FAMILIES)
    return (TreeFamily if regressors.is_tree(given) else LinearFamily)(regressor=given)
