"""LIME put together from its five parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from whyso.core.context import RunContext
from whyso.core.errors import SettingError, quote, unknown_choice
from whyso.core.game import Game
from whyso.core.records import Value
from whyso.core.scales import check_scale
from whyso.core.settings import name_of, split_name
from whyso.core.types import Floats
from whyso.methods.base import Cost, Estimate, StopReason
from whyso.methods.lime.blame import with_blame
from whyso.methods.lime.complexity import complexity_of
from whyso.methods.lime.fidelity import loss_of
from whyso.methods.lime.fitting import Recipe
from whyso.methods.lime.linear import LinearLime
from whyso.methods.lime.proximity import Proximity
from whyso.methods.lime.representation import size_chances
from whyso.methods.lime.sampling import Grows, Weigher
from whyso.methods.lime.surrogate import Linears, family_of
from whyso.methods.rounds import check_features, default_max_calls, in_rounds
from whyso.methods.sampling import Sampler
from whyso.methods.scoring import Scorer
from whyso.surrogates.losses import LOG
from whyso.surrogates.sparse import SELECTIONS
from whyso.units.choices import Unit, check_unit_and_removal


@dataclass(frozen=True, kw_only=True)
class Lime:
    """Fits a readable surrogate to the model's answers on edits of the input.

    Args:
        unit: The representation, as `explain` takes it; "phrase" adds n-grams to the words.
        removal: How a feature is left out: "delete", "mask" or "fill" (a masked language model).
        surrogate: "linear", "tree", "rules", or a linear or tree regressor of your own.
        complexity: The most features, levels or rules; "penalty"; or a function from a size to
            its cost. "auto" gives every feature a weight, and a tree 3 levels, a list 4 rules.
        penalty: The cost of each feature, level or rule, as a share of a constant's loss.
        selection: How a linear surrogate picks features: "forward-selection", "k-lasso" or
            "highest-weights".
        proximity: "cosine", "embedding", "metadata", a function from the original input and a
            list of edits to their closeness, or a tuple of these to multiply.
        width: Of the kernel, on distances from 0 to 100.
        fidelity: "squared-error", "absolute-error", "log-loss", "blended-loss", or a function
            from the model's values and the surrogate's to a loss for each. "auto" is the blended
            loss for the log-odds of up to 40 features that all get a weight, given 200 edits or
            all that there are. Otherwise it is squared error.
        scale: "log-odds", "probability" or "auto".

    Raises:
        whyso.SettingError: For a part, or a combination of parts, that makes no sense.
    """

    name: ClassVar[str] = "lime"
    unit: Unit = "auto"
    removal: str = "auto"
    surrogate: Any = "linear"
    complexity: str | int | Callable[[int], float] = "auto"
    penalty: float | None = None
    selection: str = "auto"
    proximity: str | Callable[[Any, Any], Any] | Sequence[str | Callable[[Any, Any], Any]] = (
        "cosine"
    )
    width: float | None = None
    fidelity: str | Callable[[Floats, Floats], Any] = "auto"
    scale: str = "auto"

    def __post_init__(self) -> None:
        check_scale(self.scale)
        check_unit_and_removal(self.unit, self.removal)
        recipe, text_only = self._recipe(), self._proximity().needs_text
        if text_only and split_name(self.unit)[0] == "superpixel":
            raise SettingError(f'The proximity {text_only!r} is not for superpixels. Use "cosine".')
        if self.fidelity == "blended-loss" and (not recipe.is_plain or self.scale == "probability"):
            raise SettingError(
                "The blended loss is for a linear surrogate in log-odds, with a weight for every "
                'feature. Use fidelity="auto" or "log-loss".'
            )
        if recipe.loss is LOG:
            linear = isinstance(recipe.family, Linears)
            if linear and not isinstance(self.surrogate, str):
                raise SettingError(
                    "Your own linear regressor minimises its own loss, and gives no probabilities "
                    'for log loss. Use surrogate="linear".'
                )
            scale = "log-odds" if linear else "probability"
            if self.scale not in ("auto", scale):
                raise SettingError(
                    f"Under log loss this surrogate is on the scale {scale!r}. Leave `scale` out."
                )

    def cutting(self, unit: Unit, removal: str) -> tuple[Self, Unit, str]:
        changes: dict[str, Any] = {}
        for role, given in (("unit", unit), ("removal", removal)):
            own = getattr(self, role)
            if _is_auto(own):
                changes[role] = given
            elif not _is_auto(given) and not (
                isinstance(given, str) and isinstance(own, str) and given == own
            ):
                raise SettingError(
                    f"The method's {role} is {quote(own)}, and {quote(given)} was asked for too. "
                    f'Leave one out, or use the method "lime", which takes any {role}.'
                )
        merged = replace(self, **changes)
        return merged, merged.unit, merged.removal

    def settings(self) -> dict[str, Value]:
        recipe, proximity = self._recipe(), self._proximity()
        cap, cost = recipe.complexity.cap, recipe.complexity.cost
        own_cost = callable(self.complexity)
        selects = isinstance(recipe.family, Linears) and (cap or cost)
        return {
            "surrogate": self.surrogate
            if isinstance(self.surrogate, str)
            else quote(self.surrogate, 200),
            "complexity": name_of(self.complexity)
            if own_cost
            else cap or ("penalty" if cost else "unlimited"),
            "penalty": cost(1) if cost and not own_cost else None,
            "selection": getattr(recipe.family, "selection", "auto") if selects else "auto",
            "proximity": ",".join(map(name_of, proximity.parts)),
            "width": proximity.width,
            "fidelity": "squared-error" if self.fidelity == "auto" else name_of(self.fidelity),
            "scale": self.scale,
        }

    def cost(self, features: int) -> Cost:
        check_features(features, self.name)
        complete = 2**features - int(size_chances(features)[0] == 0)
        # Half as many masks would fix the weights, and leave nothing to judge their errors by.
        least = min(2 * features + 10, complete)
        return Cost(least, complete, default_max_calls(features))

    def estimate(self, game: Game, run: RunContext) -> Estimate:
        recipe = self._recipe()
        check_features(game.size + len(game.segments.phrases), self.name)
        recipe.scale(game)  # Refuses a scale that this model cannot have, before the work.
        cost, proximity = self.cost(game.size), self._proximity()
        if recipe.is_plain:
            fidelity = name_of(self.fidelity)
            return LinearLime(game, run, cost, proximity, fidelity, run.rng).estimate()
        sampler = self._sampler(game, proximity.by_size(game.size), run.seed, run.rng)
        weigh = Weigher(proximity.by_mask(game.segments), evenly=proximity.is_default)
        scorer = Scorer(game, run)

        def draw(total: int) -> Callable[[StopReason], Estimate]:
            sample = scorer.sample(weigh(sampler.grow(total), noisy=bool(game.noise)), cost.least)
            complete = sampler.exhausted and not scorer.cut
            return lambda stop: with_blame(
                recipe.fit(game, sample, "complete" if complete else stop), game, sample
            )

        return in_rounds(run, cost, scorer, game.size, draw)

    def _sampler(self, game: Game, kernel: Floats, seed: int, rng: np.random.Generator) -> Grows:
        return Sampler(size_chances(game.size) * kernel, rng)

    def _proximity(self) -> Proximity:
        return Proximity.of(self.proximity, self.width)

    def _recipe(self) -> Recipe:
        family, selection = family_of(self.surrogate), self.selection
        if not isinstance(selection, str) or selection not in ("auto", *SELECTIONS):
            raise unknown_choice("selection", selection, SELECTIONS)
        if selection != "auto":
            if not isinstance(family, Linears):
                raise SettingError(
                    f"The selection {selection!r} picks features for a linear surrogate. A tree "
                    "or a rule list picks its own, so leave it out."
                )
            family = replace(family, selection=selection)
        phrases = split_name(self.unit)[0] == "phrase"
        limited = phrases or selection != "auto" or not isinstance(family, Linears)
        complexity = complexity_of(self.complexity, self.penalty, family.sizes, needs_limit=limited)
        return Recipe(family, complexity, loss_of(self.fidelity))


def _is_auto(choice: object) -> bool:
    return isinstance(choice, str) and choice == "auto"
