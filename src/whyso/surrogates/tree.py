"""A small regression tree on yes/no features."""

from dataclasses import dataclass

import numpy as np

from whyso.core.surrogates import Node, Tree
from whyso.surrogates.data import WeightedData, top_indices
from whyso.surrogates.losses import SQUARED, Loss

_LOOKAHEAD_FEATURES = 200  # The features whose pairs are rated, at the square of the cost.
_SHORTLIST = 5  # The splits that are rated under another loss than squared error, which is slow.
_OWN_GAIN_WEIGHT = 0.1  # Breaks the tie between a useful split and a useless one above it.


@dataclass(frozen=True)
class _Subtree:
    """A leaf, or a `split` on a feature, with the subtrees where it is kept and removed."""

    value: float
    weight: float
    loss: float
    split: "tuple[int, _Subtree, _Subtree] | None" = None


def fit_tree(data: WeightedData, loss: Loss, depth: int) -> Tree:
    """Grow a tree. Each split is chosen looking one further ahead, and kept only if it helps."""
    min_gain = data.least_gain * loss.baseline(data.values, data.weights)
    root = _grow(data, loss, depth, min_gain, min_rows=max(1, len(data.rows) // 200))
    branches, nodes = [root], []
    for branch in branches:
        share = min(branch.weight / root.weight, 1.0)
        if branch.split is None:
            nodes.append(Node(branch.value, share))
        else:
            kept = len(branches)
            nodes.append(Node(branch.value, share, branch.split[0], kept, kept + 1))
            branches.extend(branch.split[1:])
    return Tree(tuple(nodes), data.rows.shape[1])


def _grow(data: WeightedData, loss: Loss, depth: int, min_gain: float, min_rows: int) -> _Subtree:
    value = loss.best_constant(data.values, data.weights)
    leaf = _Subtree(value, float(data.weights.sum()), loss.total(data.values, value, data.weights))
    if not depth or leaf.loss <= min_gain or not np.ptp(data.values):
        return leaf
    feature = _best_split(data, loss, depth, min_rows)
    if feature is None:
        return leaf
    kept, removed = (
        _grow(data.where(side), loss, depth - 1, min_gain, min_rows)
        for side in (data.rows[:, feature], ~data.rows[:, feature])
    )
    if leaf.loss - kept.loss - removed.loss <= min_gain:
        return leaf
    return _Subtree(value, leaf.weight, kept.loss + removed.loss, (feature, kept, removed))


def _best_split(data: WeightedData, loss: Loss, depth: int, min_rows: int) -> int | None:
    counts = data.rows.sum(axis=0)
    usable = np.flatnonzero(np.minimum(counts, len(data.rows) - counts) >= min_rows)
    if not len(usable):
        return None
    gains = data.split_gains()
    features = usable[top_indices(gains[usable], _LOOKAHEAD_FEATURES)]
    data, scores = data.using(features), gains[features]
    # Per feature: the splits that would follow it on each side. Its own number stands for none.
    after_kept = after_removed = np.arange(len(features))
    if depth > 1:
        kept, removed = data.pair_gains()
        scores = kept.max(axis=1) + removed.max(axis=1) + _OWN_GAIN_WEIGHT * scores
        after_kept, after_removed = kept.argmax(axis=1), removed.argmax(axis=1)

    def true_loss(at: int) -> float:
        first = data.rows[:, at]
        second = np.where(first, data.rows[:, after_kept[at]], data.rows[:, after_removed[at]])
        return loss_of_cells(2 * first + second) + _OWN_GAIN_WEIGHT * loss_of_cells(1 * first)

    def loss_of_cells(cells: np.ndarray) -> float:
        return sum(
            loss.baseline(data.values[cells == c], data.weights[cells == c]) for c in range(4)
        )

    # Squared error ranks all features at once. Any other loss then picks among the best.
    shortlist = top_indices(scores, _SHORTLIST).tolist()
    return int(features[shortlist[0] if loss is SQUARED else min(shortlist, key=true_loss)])
