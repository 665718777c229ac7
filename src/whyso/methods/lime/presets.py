"""LIME as the paper's code and as the lime package run it on text."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from whyso.core.game import Game
from whyso.core.types import Floats
from whyso.methods.base import Cost
from whyso.methods.lime.fitting import Recipe
from whyso.methods.lime.method import Lime
from whyso.methods.lime.sampling import Draws, Grows, draw_as_lime
from whyso.methods.lime.surrogate import Linears
from whyso.units.choices import Unit


def package_selection(features: int) -> str:
    """What the lime package's "auto" picks."""
    return "forward-selection" if features <= 6 else "highest-weights"


@dataclass(frozen=True, kw_only=True)
class _Preset(Lime):
    """Masks are drawn with replacement, and weighted by the kernel afterwards."""

    samples: ClassVar[int]
    may_empty: ClassVar[bool]
    unit: Unit = "lime-bag"
    removal: str = "erase"
    complexity: str | int | Callable[[int], float] = 10

    def cost(self, features: int) -> Cost:
        most = min(self.samples, 2**features)
        return Cost(min(super().cost(features).least, most), most, most)

    def _sampler(self, game: Game, kernel: Floats, seed: int, rng: np.random.Generator) -> Grows:
        most = game.size if self.may_empty else max(1, game.size - 1)
        state = np.random.RandomState(seed % 2**32)
        return Draws(draw_as_lime(game.size, most, self.samples, state), kernel)

    def _recipe(self) -> Recipe:
        recipe = replace(super()._recipe(), log_odds=False)
        if not isinstance(recipe.family, Linears):
            return recipe
        changes = self._linear(recipe.complexity.cap or 10)
        if self.selection != "auto":
            del changes["selection"]
        return replace(recipe, family=replace(recipe.family, **changes))

    def _linear(self, features: int) -> dict[str, Any]:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class PaperLime(_Preset):
    """Ribeiro et al. 2016: K-LASSO, then least squares about the mean of the answers."""

    name: ClassVar[str] = "lime-paper"
    samples: ClassVar[int] = 15_000
    may_empty: ClassVar[bool] = False
    width: float | None = 25 / 2**0.5

    def _linear(self, features: int) -> dict[str, Any]:
        return {"selection": "k-lasso", "fit_intercept": False}


@dataclass(frozen=True, kw_only=True)
class PackageLime(_Preset):
    """lime 0.2.0.1. With `seed` as its `random_state`, the weights are the same."""

    name: ClassVar[str] = "lime-package"
    samples: ClassVar[int] = 5_000
    may_empty: ClassVar[bool] = True

    def _linear(self, features: int) -> dict[str, Any]:
        return {"selection": package_selection(features), "ridge": 1.0}
