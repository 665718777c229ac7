"""Leave-one-out: the weight of a feature is the effect of leaving it out alone."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.methods.base import Cost, Estimate, ScaleOnlyMethod

_MASKS_AT_ONCE = 1_024  # All masks together would take the square of the features in memory.


@dataclass(frozen=True, kw_only=True)
class Occlusion(ScaleOnlyMethod):
    """Leave-one-out: a feature's weight is what the score loses when it alone is left out.

    It costs one call per feature. Two features that each suffice both get zero.

    Args:
        scale: "log-odds", "probability", or "auto" for log-odds where the model has them.

    Raises:
        SettingError: If `scale` is none of those.

    Examples:
        >>> def praise(texts):
        ...     return [2.0 * text.count("good") - text.count("slow") for text in texts]
        >>> whyso.explain(praise, "good but slow", method=whyso.Occlusion()).weights.tolist()
        [2.0, 0.0, -1.0]
    """

    name: ClassVar[str] = "occlusion"

    def cost(self, features: int) -> Cost:
        """Return the calls needed: one per feature, and the untouched input."""
        return Cost(features + 1, features + 1, features + 1)

    def estimate(self, game: Game, run: RunContext) -> Estimate:
        """Score the input without each feature in turn."""
        run.progress.expect(game.size + 1)
        singles = [[index] for index in range(game.size)]
        scores = [
            game(game.without(singles[start : start + _MASKS_AT_ONCE]))
            for start in range(0, game.size, _MASKS_AT_ONCE)
        ]
        drops = game.values(game.intact[None]) - game.values(np.concatenate(scores))
        return Estimate(
            game.scale, game.targets, drops[:, game.targets].T, stderr=None, stopped="complete"
        )
