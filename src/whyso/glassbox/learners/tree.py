"""A small decision tree on the words that a text has."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from whyso.core.types import Indices
from whyso.glassbox.learners.corpus import Corpus
from whyso.glassbox.structures import Branch, WordTree

_FEWEST_ROWS = 5


def fit_tree(corpus: Corpus, labels: Indices, size: int) -> WordTree:
    """Grown best first, to `size` tests. Each count gets one more, so no chance is 0 or 1."""
    pool = corpus.common()
    grown = (
        DecisionTreeClassifier(
            max_leaf_nodes=size + 1,
            min_samples_leaf=min(_FEWEST_ROWS, max(1, len(labels) // 20)),
            min_impurity_decrease=1e-9,
            random_state=0,
        )
        .fit(corpus.present[:, pool], labels)
        .tree_
    )
    nodes = []
    for at, rows in enumerate(grown.n_node_samples.tolist()):
        counts = np.round(grown.value[at, 0] * rows) + 1
        chances = tuple((counts / counts.sum()).tolist())
        present, absent = int(grown.children_right[at]), int(grown.children_left[at])
        nodes.append(
            Branch(chances, rows)
            if present < 0
            else Branch(chances, rows, corpus.words[pool[grown.feature[at]]], present, absent)
        )
    return WordTree(tuple(nodes))
