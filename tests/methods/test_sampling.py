from math import comb

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.tables import all_masks
from whyso.methods.sampling import SizeSampler


@given(st.integers(3, 40), st.lists(st.integers(20, 600), min_size=1, max_size=3))
def test_a_growing_sample_never_repeats_or_drops_a_mask(size, totals):
    sampler = SizeSampler(np.linspace(0, 1, size + 1), np.random.default_rng(0))
    earlier = np.ones((1, size), dtype=bool)
    for total in sorted(totals):
        masks = sampler.grow(total).masks
        assert len(np.unique(masks, axis=0)) == len(masks) == min(total, 2**size - 1)
        assert (masks[: len(earlier)] == earlier).all()
        earlier = masks


def test_a_sample_stands_for_the_whole_neighbourhood():
    mass = np.arange(9) ** 2.0
    total = np.zeros(256)
    for seed in range(1_500):
        sample = SizeSampler(mass, np.random.default_rng(seed)).grow(80)
        total[sample.masks @ (1 << np.arange(8))] += sample.weights / 1_500
    sizes = all_masks(8).sum(axis=1)
    expected = mass[sizes] / mass.sum() / [comb(8, size) for size in sizes]
    assert np.abs(total - expected).sum() < 0.03
