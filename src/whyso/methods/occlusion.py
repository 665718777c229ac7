"""Leave-one-out."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.records import Value
from whyso.core.scales import check_scale
from whyso.methods.base import Cost, Estimate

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

    def estimate(self, game: Game, run: RunContext) -> Estimate:
        run.progress.expect(game.size + 1)
        singles = [[index] for index in range(game.size)]
        scores = [
            game(game.without(singles[start : start + _MASKS_AT_ONCE]))
            for start in range(0, game.size, _MASKS_AT_ONCE)
        ]
        values = game.values(game.intact[None]) - game.values(np.concatenate(scores))
        targets = game.targets
        return Estimate(game.scale, targets, values[:, targets].T, None, "complete")
