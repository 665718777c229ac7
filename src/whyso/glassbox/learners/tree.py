"""Learning a small decision tree on the words that a text has."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn.tree import DecisionTreeClassifier

from whyso.core.types import Indices
from whyso.glassbox.learners.tokenized import TokenizedTexts
from whyso.glassbox.structures import WordTree, WordTreeNode

_MIN_LEAF_ROWS = 5


def fit_tree(corpus: TokenizedTexts, labels: Indices, size: int) -> WordTree:
    """Grow a tree best first, to `size` tests. Add-one smoothing keeps it from a sure answer."""
    words = corpus.frequent_words()
    estimator = DecisionTreeClassifier(
        max_leaf_nodes=size + 1,
        min_samples_leaf=min(_MIN_LEAF_ROWS, max(1, len(labels) // 20)),
        min_impurity_decrease=1e-9,
        random_state=0,
    ).fit(corpus.present[:, words], labels)
    nodes = []
    for node in read_tree(estimator, [corpus.words[word] for word in words]).nodes:
        counts = np.round(np.array(node.scores) * node.rows) + 1
        nodes.append(replace(node, scores=tuple((counts / counts.sum()).tolist()), above=None))
    return WordTree(tuple(nodes))


def read_tree(estimator: Any, terms: Sequence[str]) -> WordTree:
    """Return a fitted scikit-learn tree as plain data. `terms` names its features."""
    tree, nodes = estimator.tree_, []
    for at, rows in enumerate(tree.n_node_samples.tolist()):
        scores = tuple(tree.value[at, 0].tolist())
        present, absent = int(tree.children_right[at]), int(tree.children_left[at])
        if present < 0:
            nodes.append(WordTreeNode(scores, rows))
        else:
            term, threshold = terms[tree.feature[at]], float(tree.threshold[at])
            nodes.append(WordTreeNode(scores, rows, term, present, absent, threshold))
    return WordTree(tuple(nodes))
