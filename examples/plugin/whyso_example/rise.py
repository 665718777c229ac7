"""RISE (Petsiuk et al. 2018), for any features."""

from dataclasses import dataclass

import numpy as np

import whyso
from whyso.plugins import Cost, Estimate

BATCH = 200


@dataclass(frozen=True)
class Rise:
    """A feature's weight is the mean value of random edits with it, less that of those without.

    Args:
        keep: The chance that an edit keeps each feature.
        scale: "log-odds", "probability" or "auto".
    """

    name = "rise"

    keep: float = 0.5
    scale: str = "auto"

    def __post_init__(self):
        if not (isinstance(self.keep, float) and 0.1 <= self.keep <= 0.9):
            raise whyso.SettingError(f"keep must be from 0.1 to 0.9, not {self.keep!r}.")

    def settings(self):
        return {"keep": self.keep, "scale": self.scale}

    def cost(self, features):
        return Cost(least=50, complete=100_000, default=1_000)

    def estimate(self, game, run):
        # The untouched input has taken one call already.
        masks = run.rng.random((run.budget.method - 1, game.size)) < self.keep
        run.progress.expect(run.budget.method)
        stopped = "budget"
        for end in range(BATCH, len(masks), BATCH):
            game(masks[:end])
            if run.seconds_left() <= 0:
                masks, stopped = masks[:end], "seconds"
                break

        values = game.target_values(game(masks))
        contrasts = (masks - self.keep) / (self.keep * (1 - self.keep))
        terms = contrasts * (values - values.mean())[:, None]
        weights, stderr = terms.mean(axis=0), terms.std(axis=0, ddof=1) / np.sqrt(len(masks))
        return Estimate(game.scale, (game.target,), weights[None], stderr[None], stopped)
