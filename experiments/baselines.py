"""What the LIME paper compares with: greedy deletion, and Parzen windows (Baehrens et al. 2010)."""

import numpy as np

TOP = 10


def greedy(probabilities, size, *, until_flip):
    """Return up to ten features, each the one whose deletion lowers `probabilities(masks)` most."""
    kept, order = np.ones(size, dtype=bool), []
    (now,) = probabilities(kept[None])
    while len(order) < min(TOP, size) and not (until_flip and now < 0.5):
        left = np.flatnonzero(kept)
        after = probabilities(kept & (np.arange(size) != left[:, None]))
        if not until_flip and after.min() > now:
            break
        order.append(int(left[after.argmin()]))
        kept[order[-1]], now = False, after.min()
    return order


class Parzen:
    """The mean of the model's decisions on the training rows, by a Gaussian kernel."""

    def __init__(self, rows, decisions, width):
        self.rows, self.decisions, self.width = rows, decisions, width
        self._sizes = np.asarray(rows.sum(axis=1)).ravel()

    def kernels(self, rows):
        """Return the normalised kernel weights. Rows are binary, so a squared length is a sum."""
        logs = (2 * (rows @ self.rows.T).toarray() - self._sizes) / (2 * self.width**2)
        kernels = np.exp(logs - logs.max(axis=1, keepdims=True))
        return kernels / kernels.sum(axis=1, keepdims=True)

    def probabilities(self, rows):
        """Return the probability of label 1 for each row."""
        return self.kernels(rows) @ self.decisions

    def gradient(self, row):
        """Return the gradient of that probability for each word that one row holds."""
        (kernels,) = self.kernels(row)
        pull = kernels * (self.decisions - kernels @ self.decisions)
        return (self.rows[:, row.indices].T @ pull) / self.width**2
