"""The method "lime": its settings, and how they choose its five parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self, TypeAlias

from whyso.core.context import RunContext
from whyso.core.errors import SettingError, quote, unknown_choice
from whyso.core.game import Game
from whyso.core.records import Value
from whyso.core.scales import check_scale
from whyso.core.segments import Segments
from whyso.core.settings import name_of, split_name
from whyso.core.types import Floats
from whyso.methods.base import Cost, Estimate
from whyso.methods.lime.linear.choice import estimate_linear
from whyso.methods.lime.linear.problem import MAX_SHORT_FEATURES, LinearProblem
from whyso.methods.lime.objective import complexity_of, loss_of
from whyso.methods.lime.proximity import Proximity, ProximitySampler, size_probabilities
from whyso.methods.lime.recipe import Recipe, RecipeEstimator
from whyso.methods.lime.refine.choice import can_group, estimate_refined, refined_cost
from whyso.methods.lime.surrogate import LinearFamily, family_of
from whyso.methods.rounds import check_features, default_max_calls, run_estimator
from whyso.methods.sampling import MaskSampler, SizeSampler
from whyso.surrogates.losses import LOG
from whyso.surrogates.sparse import SELECTIONS
from whyso.units.choices import Unit, check_unit_and_removal

_ProximityPart: TypeAlias = str | Callable[[Any, Any], Any]


@dataclass(frozen=True, kw_only=True)
class Lime:
    """LIME (Ribeiro et al. 2016): a readable surrogate, fitted to the model's answers on edits.

    With `refine`, it is the default. Each of its five parts takes a name, or an object of your own.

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
        width: The width of the kernel, on distances from 0 to 100.
        fidelity: "squared-error", "absolute-error", "log-loss", "blended-loss", or a function
            from the model's values and the surrogate's to a loss for each. "auto" is the blended
            loss for the log-odds of up to 40 features that all get a weight, given 200 edits or
            all that there are. Otherwise it is squared error.
        scale: "log-odds", "probability", or "auto" for log-odds where the model has them and the
            surrogate is linear. A generated text has "log-probability" and "contrast".
        refine: Whether to go beyond one weight per word, as the default does. Words that act
            together go into `pairs`, the words of a long text are grouped unless single ones
            describe the model well, and a check that fails gets more calls.

    Raises:
        SettingError: If a part is unknown, or a combination of parts makes no sense.

    Examples:
        >>> def liked(texts):
        ...     return [float("good" in text and "bad" not in text) * 5 for text in texts]
        >>> why = whyso.explain(liked, "good plot , bad cast", method=whyso.Lime(surrogate="tree"))
        >>> round(why.predict(), 3), round(why.predict(without="bad"), 3)
        (0.0, 5.0)
    """

    name: ClassVar[str] = "lime"
    unit: Unit = "auto"
    removal: str = "auto"
    surrogate: Any = "linear"
    complexity: str | int | Callable[[int], float] = "auto"
    penalty: float | None = None
    selection: str = "auto"
    proximity: _ProximityPart | Sequence[_ProximityPart] = "cosine"
    width: float | None = None
    fidelity: str | Callable[[Floats, Floats], Any] = "auto"
    scale: str = "auto"
    refine: bool = False

    def __post_init__(self) -> None:
        check_scale(self.scale)
        check_unit_and_removal(self.unit, self.removal)
        recipe, text_only = self._recipe(), self._proximity().text_only_part
        if text_only and split_name(self.unit)[0] == "superpixel":
            raise SettingError(f'The proximity {text_only!r} is not for superpixels. Use "cosine".')
        if not isinstance(self.refine, bool):
            raise SettingError(f"refine must be True or False, not {quote(self.refine)}.")
        if self.refine and not recipe.is_full_linear:
            raise SettingError(
                "`refine` is for the linear surrogate with a weight for every feature, under "
                "squared error or the blended loss. Leave it out."
            )
        can_blend = recipe.is_full_linear and self.scale != "probability"
        if self.fidelity == "blended-loss" and not can_blend:
            raise SettingError(
                "The blended loss is for a linear surrogate in log-odds, with a weight for every "
                'feature. Use fidelity="auto" or "log-loss".'
            )
        if recipe.loss is LOG:
            is_linear = isinstance(recipe.family, LinearFamily)
            if is_linear and not isinstance(self.surrogate, str):
                raise SettingError(
                    "Your own linear regressor minimises its own loss, and gives no probabilities "
                    'for log loss. Use surrogate="linear".'
                )
            scale = "log-odds" if is_linear else "probability"
            if self.scale not in ("auto", scale):
                raise SettingError(
                    f"Under log loss this surrogate is on the scale {scale!r}. Leave `scale` out."
                )

    def resolve_units(self, unit: Unit, removal: str) -> tuple[Self, Unit, str]:
        """Return the method, unit and removal to use, given those that `explain` was asked for."""
        changes: dict[str, Any] = {}
        for role, given in (("unit", unit), ("removal", removal)):
            own = getattr(self, role)
            if _is_name(own, "auto"):
                changes[role] = given
            elif not (_is_name(given, "auto") or _is_name(given, own)):
                raise SettingError(
                    f"The method's {role} is {quote(own)}, and {quote(given)} was asked for too. "
                    f'Leave one out, or use the method "lime", which takes any {role}.'
                )
        merged = replace(self, **changes)
        return merged, merged.unit, merged.removal

    def settings(self) -> dict[str, Value]:
        """Return the settings that an explanation records. Your own parts appear by name."""
        recipe, proximity = self._recipe(), self._proximity()
        cap, cost = recipe.complexity.cap, recipe.complexity.cost
        complexity, penalty = cap or "unlimited", None
        if callable(self.complexity):
            complexity = name_of(self.complexity)
        elif cost:
            complexity, penalty = cap or "penalty", cost(1)
        is_named = isinstance(self.surrogate, str)
        return {
            "surrogate": self.surrogate if is_named else quote(self.surrogate, 200),
            "complexity": complexity,
            "penalty": penalty,
            "selection": getattr(recipe.family, "selection", "auto") if cap or cost else "auto",
            "proximity": ",".join(map(name_of, proximity.parts)),
            "width": proximity.width,
            "fidelity": "squared-error" if self.fidelity == "auto" else name_of(self.fidelity),
            "scale": self.scale,
            **({"refine": True} if self.refine else {}),
        }

    def suited_to(self, segments: Segments) -> "Lime":
        """Return the method without `refine`, for an image or features that cannot be grouped."""
        has_groups = segments.unit == "word" and can_group(segments.document, None)
        can_refine = has_groups or len(segments) <= MAX_SHORT_FEATURES
        is_unsuited = self.refine and (segments.picture or not can_refine)
        return replace(self, refine=False) if is_unsuited else self

    def cost(self, features: int) -> Cost:
        may_group = self.refine and features > MAX_SHORT_FEATURES
        return refined_cost(features) if may_group else self._cost(features)

    def _cost(self, features: int) -> Cost:
        check_features(features, self.name)
        complete = 2**features - int(size_probabilities(features)[0] == 0)
        # Half as many masks would fix the weights, and leave nothing to judge their errors by.
        least = min(2 * features + 10, complete)
        return Cost(least, complete, default_max_calls(features))

    def estimate(self, game: Game, run: RunContext) -> Estimate:
        """Sample the neighbourhood of the input, and fit the surrogate to it."""
        recipe = self._recipe()
        recipe.scale(game)  # Refuses a scale that this model cannot have, before the work.
        if self.refine:
            return estimate_refined(game, partial(self._problem, run=run), run)
        check_features(game.size + len(game.segments.phrases), self.name)
        problem = self._problem(game, run)
        if recipe.is_full_linear:
            return estimate_linear(problem, run)
        estimator = RecipeEstimator(game, problem.sampler, problem.cost, recipe)
        return run_estimator(estimator, game, run)

    def _problem(self, game: Game, run: RunContext) -> LinearProblem:
        proximity, fidelity = self._proximity(), name_of(self.fidelity)
        sampler = ProximitySampler(self._sampler(game.size, run), proximity, game)
        return LinearProblem(game, sampler, self._cost(game.size), proximity, fidelity, run.rng)

    def _sampler(self, features: int, run: RunContext) -> MaskSampler:
        return SizeSampler(self._proximity().mass(features), run.rng)

    def _proximity(self) -> Proximity:
        return Proximity.of(self.proximity, self.width)

    def _recipe(self) -> Recipe:
        family, selection = family_of(self.surrogate), self.selection
        if not isinstance(selection, str) or selection not in ("auto", *SELECTIONS):
            raise unknown_choice("selection", selection, SELECTIONS)
        if selection != "auto":
            if not isinstance(family, LinearFamily):
                raise SettingError(
                    f"The selection {selection!r} picks features for a linear surrogate. A tree "
                    "or a rule list picks its own, so leave it out."
                )
            family = replace(family, selection=selection)
        has_phrases = split_name(self.unit)[0] == "phrase"
        limited = has_phrases or selection != "auto" or not isinstance(family, LinearFamily)
        complexity = complexity_of(self.complexity, self.penalty, family.sizes, needs_limit=limited)
        return Recipe(family, complexity, loss_of(self.fidelity))


def _is_name(choice: object, name: object) -> bool:
    # A unit may be an array, which `==` would compare cell by cell.
    return isinstance(choice, str) and isinstance(name, str) and choice == name
