"""Fitted surrogates as plain data. Each predicts the model's value from masks."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from whyso.core.errors import SettingError
from whyso.core.records import Record, Share
from whyso.core.types import Floats, Masks


class LinearSurrogate(Record, frozen=True):
    """A linear model: an intercept, plus the weight of each feature that is kept."""

    intercept: float
    weights: tuple[float, ...]

    def predict(self, masks: Masks) -> Floats:
        """Return the value of each mask."""
        used = list(self.used)
        weights = np.array(self.weights)[used]
        return np.asarray(self.intercept + _checked(masks, len(self.weights))[..., used] @ weights)

    @property
    def used(self) -> tuple[int, ...]:
        """The features whose weight is not zero."""
        return tuple(index for index, weight in enumerate(self.weights) if weight)

    @property
    def size(self) -> int:
        """The number of features with a weight."""
        return len(self.used)

    def renumbered(self, features: Sequence[int]) -> "LinearSurrogate":
        """Return the model over just these features, which must include all that it uses."""
        return LinearSurrogate(self.intercept, tuple(self.weights[index] for index in features))


class PairwiseSurrogate(LinearSurrogate, frozen=True):
    """A linear model, plus the weight of each pair (first, second, weight) whose two are kept."""

    pairs: tuple[tuple[int, int, float], ...]

    def predict(self, masks: Masks) -> Floats:
        """Return the value of each mask."""
        masks = _checked(masks, len(self.weights))
        terms = (weight * (masks[..., i] & masks[..., j]) for i, j, weight in self.pairs)
        return np.asarray(sum(terms, self.intercept + masks @ np.array(self.weights)))

    @property
    def used(self) -> tuple[int, ...]:
        """The features that have a weight, or are in a pair."""
        paired = {index for first, second, _ in self.pairs for index in (first, second)}
        return tuple(at for at, weight in enumerate(self.weights) if weight or at in paired)

    def renumbered(self, features: Sequence[int]) -> "PairwiseSurrogate":
        """Return the model over just these features, which must include all that it uses."""
        pairs = tuple((features.index(i), features.index(j), weight) for i, j, weight in self.pairs)
        return PairwiseSurrogate(self.intercept, tuple(self.weights[at] for at in features), pairs)


class Node(Record, frozen=True):
    """A node of a tree: a leaf, or a test of one feature with the positions of its children."""

    value: float
    share: Share  # Of the sample's weight that reaches this node.
    feature: int | None = None
    kept: int = 0
    removed: int = 0


class Tree(Record, frozen=True):
    """A decision tree. The root comes first, and every child after its parent."""

    nodes: tuple[Node, ...]
    features: int

    def predict(self, masks: Masks) -> Floats:
        """Return the value of each mask."""
        masks = _checked(masks, self.features)
        at = np.zeros(masks.shape[:-1], dtype=np.intp)
        for position, node in enumerate(self.nodes):
            if node.feature is not None:
                child = np.where(masks[..., node.feature], node.kept, node.removed)
                at = np.where(at == position, child, at)
        return np.array([node.value for node in self.nodes])[at]

    @property
    def path(self) -> tuple[int, ...]:
        """The nodes that the untouched input passes through."""
        path = [0]
        while self.nodes[path[-1]].feature is not None:
            path.append(self.nodes[path[-1]].kept)
        return tuple(path)

    @property
    def deciding(self) -> tuple[int, ...]:
        """The features that are tested on the way to the untouched input's value."""
        return tuple(index for at in self.path if (index := self.nodes[at].feature) is not None)

    @property
    def used(self) -> tuple[int, ...]:
        """The features that any node tests."""
        return tuple(sorted({node.feature for node in self.nodes if node.feature is not None}))

    @property
    def size(self) -> int:
        """The depth."""
        depths = [0] * len(self.nodes)
        for position, node in enumerate(self.nodes):
            if node.feature is not None:
                depths[node.kept] = depths[node.removed] = depths[position] + 1
        return max(depths)

    def renumbered(self, features: Sequence[int]) -> "Tree":
        """Return the model over just these features, which must include all that it uses."""
        return Tree(
            tuple(
                node
                if node.feature is None
                else replace(node, feature=features.index(node.feature))
                for node in self.nodes
            ),
            len(features),
        )


class Rule(Record, frozen=True):
    """A rule: where some features are kept and others are removed, the model has a value."""

    kept: tuple[int, ...]
    removed: tuple[int, ...]
    value: float
    share: Share  # Of the sample's weight that this rule is the first to match.

    def matches(self, masks: Masks) -> Masks:
        """Tell for each mask whether it meets the rule's conditions."""
        holds = masks[..., list(self.kept)].all(axis=-1)
        return np.asarray(holds & ~masks[..., list(self.removed)].any(axis=-1))


class RuleList(Record, frozen=True):
    """A falling rule list: the first match decides, values never rise, and the last matches all."""

    rules: tuple[Rule, ...]
    features: int

    def predict(self, masks: Masks) -> Floats:
        """Return the value of each mask."""
        masks = _checked(masks, self.features)
        values = np.zeros(masks.shape[:-1])
        for rule in reversed(self.rules):
            values = np.where(rule.matches(masks), rule.value, values)
        return values

    @property
    def fired(self) -> int:
        """The position of the rule that decides the untouched input."""
        return next(position for position, rule in enumerate(self.rules) if not rule.removed)

    @property
    def deciding(self) -> tuple[int, ...]:
        """The features that are tested on the way to the untouched input's value."""
        return RuleList(self.rules[: self.fired + 1], self.features).used

    @property
    def used(self) -> tuple[int, ...]:
        """The features that any rule tests."""
        return tuple(sorted({index for rule in self.rules for index in rule.kept + rule.removed}))

    @property
    def size(self) -> int:
        """The number of rules, not counting the last."""
        return len(self.rules) - 1

    def renumbered(self, features: Sequence[int]) -> "RuleList":
        """Return the model over just these features, which must include all that it uses."""
        find = features.index
        return RuleList(
            tuple(
                replace(rule, kept=(*map(find, rule.kept),), removed=(*map(find, rule.removed),))
                for rule in self.rules
            ),
            len(features),
        )


Surrogate: TypeAlias = LinearSurrogate | Tree | RuleList


def _checked(masks: Masks, features: int) -> Masks:
    masks = np.asarray(masks, dtype=bool)
    if masks.shape[-1:] != (features,):
        raise SettingError(
            f"Masks need a column for each of the {features} features, not the shape {masks.shape}."
        )
    return masks
