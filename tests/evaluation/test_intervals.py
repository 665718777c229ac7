"""The intervals cover the true value as often as they claim."""

import numpy as np
import pytest

from whyso.evaluation.intervals import bootstrap_mean, clustered_proportion


@pytest.mark.parametrize("rows", [8, 40])
def test_the_intervals_cover_the_mean(rows):
    rng = np.random.default_rng(0)
    scores = [bootstrap_mean(rng.beta(2, 4, rows), seed) for seed in range(300)]
    assert 0.91 < np.mean([each.low <= 1 / 3 <= each.high for each in scores]) < 0.985


def test_an_interval_holds_though_a_sentences_errors_go_together():
    rng = np.random.default_rng(0)
    lengths = rng.integers(3, 30, (1_000, 80))
    hits = rng.binomial(lengths, rng.beta(4, 1, lengths.shape))
    found = np.array([*map(clustered_proportion, hits, lengths)])
    assert 0.92 < np.mean(np.abs(found[:, 0] - 0.8) <= found[:, 1]) < 0.98
