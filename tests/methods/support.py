"""A model of long texts, for the tests of several estimators."""

import numpy as np

from tests.support import chances


def review(size, seed):
    """A model that averages its words, with negations and a ceiling, as a sentiment model does."""
    rng = np.random.default_rng(seed)
    effects, negates = rng.laplace(size=size) ** 3 / 4, rng.random(size) < 0.08

    def model(texts):
        rows = [np.array([int(word[1:]) for word in text.split()], dtype=int) for text in texts]
        sums = [effects[at] @ np.where(np.r_[False, negates[at]][:-1], -1, 1) for at in rows]
        return chances(8 * np.tanh(sums / np.sqrt([len(at) + 1 for at in rows]) / 4))

    return model
