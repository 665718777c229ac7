"""Leave-one-out."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whyso.core.objective import Objective, check_scale
from whyso.core.records import Value
from whyso.methods.base import Allowance, Cost, Estimate

_MASKS_AT_ONCE = 1_024


@dataclass(frozen=True, kw_only=True)
class Occlusion:
    """A feature's weight is what the score loses when that feature alone is left out.

    It costs one call per feature. Two features that each suffice both get zero.
    """

    name: ClassVar[str] = "occlusion"
    scale: str = "auto"

    def __post_init__(self) -> None:
        check_scale(self.scale)

    def settings(self) -> dict[str, Value]:
        return {"scale": self.scale}

    def cost(self, features: int) -> Cost:
        return Cost(features + 1, features + 1, features + 1)

    def estimate(
        self, objective: Objective, allowance: Allowance, rng: np.random.Generator
    ) -> Estimate:
        game = objective.game
        allowance.announce(game.size + 1)
        singles = [[index] for index in range(game.size)]
        scores = [
            game(game.without(singles[start : start + _MASKS_AT_ONCE]))
            for start in range(0, game.size, _MASKS_AT_ONCE)
        ]
        values = objective.values(game.intact[None]) - objective.values(np.concatenate(scores))
        targets = objective.targets
        return Estimate(objective.scale, targets, values[:, targets].T, None, "complete")
