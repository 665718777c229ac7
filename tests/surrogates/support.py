"""Random training data for the surrogates."""

import numpy as np
from hypothesis import strategies as st

from whyso.surrogates.data import WeightedData

SEEDS = st.integers(0, 10_000)


def random_data(seed, rows=200, features=6):
    rng = np.random.default_rng(seed)
    masks = rng.random((rows, features)) < 0.6
    odds = masks @ rng.normal(size=features) + 3 * (masks[:, 0] & ~masks[:, 1])
    return WeightedData(
        masks, 1 / (1 + np.exp(rng.normal(size=rows) - odds)), rng.uniform(0.1, 3, rows)
    )


def error(data, predicted):
    return data.weights @ (data.values - predicted) ** 2
