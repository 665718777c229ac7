"""The method "shapley": its settings, and the choice of its estimator."""

from dataclasses import dataclass
from typing import ClassVar

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.records import Value
from whyso.core.scales import check_scale
from whyso.methods.base import Cost, Estimate
from whyso.methods.rounds import check_features, default_max_calls, run_estimator
from whyso.methods.shapley.estimators import (
    MAX_PROXY_PAIRS,
    KernelShapEstimator,
    SteeredShapleyEstimator,
    has_proxy,
)


@dataclass(frozen=True, kw_only=True)
class Shapley:
    """Shapley values: what each feature adds, on average over every order of adding them.

    The weights add up to the score of the input, less that with every feature left out. They are
    exact where all subsets fit the budget, and otherwise have standard errors.

    Args:
        scale: "log-odds", "probability", or "auto" for log-odds where the model has them.

    Raises:
        SettingError: If `scale` is none of those.

    Examples:
        Two words that count only together share their effect equally:

        >>> def praise(texts):
        ...     return [3.0 * ("not" in text and "bad" in text) for text in texts]
        >>> whyso.explain(praise, "not bad today", method=whyso.Shapley()).weights.round(3).tolist()
        [1.5, 1.5, 0.0]
    """

    name: ClassVar[str] = "shapley"
    scale: str = "auto"

    def __post_init__(self) -> None:
        check_scale(self.scale)

    def settings(self) -> dict[str, Value]:
        """Return the settings that an explanation records."""
        return {"scale": self.scale}

    def cost(self, features: int) -> Cost:
        """Return the calls needed for this many features."""
        check_features(features, self.name)
        return Cost(min(4 * features + 20, 2**features), 2**features, default_max_calls(features))

    def estimate(self, game: Game, run: RunContext) -> Estimate:
        """Steer the masks by a proxy where that can learn from all of them, and else sample."""
        cost = self.cost(game.size)
        pairs = min(run.budget.method, cost.complete) // 2
        can_steer = has_proxy(game) and pairs <= MAX_PROXY_PAIRS
        kind = SteeredShapleyEstimator if can_steer else KernelShapEstimator
        return run_estimator(kind(game, cost, run.rng), game, run)
