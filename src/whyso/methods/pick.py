"""The submodular pick (Ribeiro et al. 2016): a few examples that cover most of what matters."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from scipy import sparse


def submodular_pick(rows: Sequence[Mapping[Hashable, float]], count: int) -> list[int]:
    """Return the positions of `count` rows of weights by word, best first.

    A word's importance is the root of its total weight, and each pick adds the most importance
    that no earlier one covers. A tie goes to the earlier row.
    """
    columns: dict[Hashable, int] = defaultdict(lambda: len(columns))
    cells = [
        (at, columns[word], abs(weight))
        for at, row in enumerate(rows)
        for word, weight in row.items()
        if weight
    ]
    if not cells:
        return list(range(min(count, len(rows))))
    owners, words, weights = map(np.array, zip(*cells, strict=True))
    has_word = sparse.csr_array((np.ones(len(cells)), (owners, words)), (len(rows), len(columns)))
    uncovered = np.sqrt(np.bincount(words, weights))
    picked: list[int] = []
    for _ in range(min(count, len(rows))):
        gains = has_word @ uncovered
        gains[picked] = -1
        picked.append(int(np.argmax(gains >= gains.max() * (1 - 1e-12))))
        uncovered[words[owners == picked[-1]]] = 0
    return picked
