"""LIME's surrogate: the families of readable models that it can fit.

A family's `fit` returns a function that gives the best surrogate of each size up to `most`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any, ClassVar, TypeAlias

import numpy as np
from scipy import special

from whyso.core.errors import SettingError, cause, unknown_choice
from whyso.core.surrogates import LinearSurrogate, Node, Surrogate, Tree
from whyso.core.types import Floats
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
                intercept, found = _fit_as_linear(self.regressor, data.using(used))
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
            return _fit_as_tree(self.regressor, data, depth)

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
    return (TreeFamily if _is_tree(given) else LinearFamily)(regressor=given)


def _is_tree(regressor: Any) -> bool:
    """Tell by a trial fit whether a regressor is a tree or linear, and refuse any other."""
    rows = np.array([*product((False, True), repeat=3)] * 4)
    trial = WeightedData(rows, 0.1 + rows @ [0.1, 0.2, 0.4], np.ones(len(rows)))
    fitted = _fit_copy(regressor, trial)
    if hasattr(fitted, "tree_"):
        return True
    if not hasattr(fitted, "coef_"):
        raise SettingError(
            f"{type(regressor).__name__} cannot be read or stored: once fitted, it has neither "
            "coef_ nor tree_. Use a linear regressor or a single regression tree."
        )
    _fit_as_linear(regressor, trial)
    return False


def _fit_as_linear(regressor: Any, data: WeightedData) -> tuple[float, Floats]:
    """Fit a linear regressor, and return its intercept and weights."""
    fitted = _fit_copy(regressor, data)
    weights = np.asarray(fitted.coef_, dtype=float).ravel()
    intercept = float(np.ravel(getattr(fitted, "intercept_", 0.0))[0])
    rows = data.rows[:32].astype(float)
    if len(weights) != rows.shape[1] or not np.allclose(
        np.ravel(fitted.predict(rows)), intercept + rows @ weights, atol=1e-6
    ):
        raise SettingError(
            f"{type(regressor).__name__} does not predict intercept_ + coef_ · mask, so its "
            "weights would mislead. Use a regressor that does."
        )
    return intercept, weights


def _fit_as_tree(regressor: Any, data: WeightedData, depth: int) -> Tree:
    """Fit a tree regressor to this depth, or to its own limit if that is less."""
    limit = min(depth, getattr(regressor, "max_depth", None) or depth)
    tree = _fit_copy(regressor, data, max_depth=limit).tree_
    values = tree.value.ravel().tolist()
    shares = np.minimum(tree.weighted_n_node_samples / tree.weighted_n_node_samples[0], 1).tolist()
    splits = zip(
        *(a.tolist() for a in (tree.feature, tree.children_right, tree.children_left)), strict=True
    )
    return Tree(
        tuple(
            Node(value, share, *split) if split[1] >= 0 else Node(value, share)
            for value, share, split in zip(values, shares, splits, strict=True)
        ),
        data.rows.shape[1],
    )


def _fit_copy(regressor: Any, data: WeightedData, **settings: object) -> Any:
    from sklearn.base import clone

    try:
        copy = clone(regressor, safe=False)
        for name, value in settings.items():
            setattr(copy, name, value)
        # Weights that average 1, so that its own penalty means what it does without them.
        weights = data.weights / data.weights.mean()
        copy.fit(data.rows.astype(float), data.values, sample_weight=weights)
    except Exception as error:
        raise SettingError(
            f"{type(regressor).__name__} cannot be fitted as a surrogate ({cause(error)}). It "
            "must be a regressor with fit(masks, values, sample_weight)."
        ) from error
    return copy
