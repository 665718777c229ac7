"""The tree algorithms, against SciPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csgraph

from whyso.probes import structural


@given(st.lists(st.integers(0, 99), min_size=1, max_size=50), st.integers(0, 9))
def test_distances_trees_and_ranks_agree_with_scipy(drawn, seed):
    heads = np.array([-1, *(x % at for at, x in enumerate(drawn, 1))])
    links = np.zeros((len(heads), len(heads)))
    links[range(1, len(heads)), heads[1:]] = 1
    paths, none = csgraph.shortest_path(links, directed=False), np.zeros(len(heads), bool)
    np.testing.assert_array_equal(
        structural.squared_distances(structural.path_vectors(heads)), paths
    )
    np.testing.assert_array_equal(structural.path_vectors(heads).sum(axis=1), paths[0])
    assert structural.minimum_spanning_edges(paths, none) == structural.gold_edges(heads, none)
    noise = np.random.default_rng(seed).random(paths.shape)
    apart = noise + noise.T
    least = csgraph.minimum_spanning_tree(np.triu(apart, 1)).nonzero()
    assert structural.minimum_spanning_edges(apart, none) == {*zip(*least, strict=True)}
    assert structural.rank_correlations(apart, paths)[1] == pytest.approx(
        stats.spearmanr(apart[1], paths[1])[0]
    )
