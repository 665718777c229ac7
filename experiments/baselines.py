"""What the LIME paper compares with: greedy deletion, and Parzen windows (Baehrens et al. 2010)."""

import numpy as np

TOP = 10


def greedy(chances, size, *, until_flip):
    """Up to ten features, each the one whose deletion lowers `chances(masks)` most."""
    kept, order = np.ones(size, dtype=bool), []
    (now,) = chances(kept[None])
    while len(order) < min(TOP, size) and not (until_flip and now < 0.5):
        left = np.flatnonzero(kept)
        after = chances(kept & (np.arange(size) != left[:, None]))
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
        """The rows are binary, so a squared length is a sum."""
        logs = (2 * (rows @ self.rows.T).toarray() - self._sizes) / (2 * self.width**2)
        kernels = np.exp(logs - logs.max(axis=1, keepdims=True))
        return kernels / kernels.sum(axis=1, keepdims=True)

    def chances(self, rows):
        return self.kernels(rows) @ self.decisions

    def slopes(self, row):
        """For each word that the row holds."""
        (kernels,) = self.kernels(row)
        pull = kernels * (self.decisions - kernels @ self.decisions)
        return (self.rows[:, row.indices].T @ pull) / self.width**2
