"""The protocols that methods implement, and the records that they return."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple, Protocol, Self, TypeAlias, runtime_checkable

from whyso.core.bodies import Account, Body, Internals, Pair, TradeoffPoint
from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.records import Check, Evidence, Feature, ResultWarning, Value
from whyso.core.runner import Runner
from whyso.core.scales import check_scale
from whyso.core.surrogates import LinearSurrogate, RuleList, Tree
from whyso.core.types import Floats, Scale
from whyso.units.choices import Unit

METHOD_MEMBERS = ("name", "scale", "settings", "cost", "estimate")

StopReason: TypeAlias = Literal["complete", "stable", "budget", "seconds"]
Detail: TypeAlias = Tree | RuleList | Account | Internals | tuple[Pair, ...]


@dataclass(frozen=True)
class Cost:
    """The model calls that a method needs for some number of features.

    Each count includes the untouched input, and leaves out the calls of the checks. whyso divides
    the user's budget by these counts, and gives the method's share as `run.budget.method`.

    Attributes:
        least: The fewest calls with which the method can give a result. A smaller budget is
            refused with a `BudgetError`, before any call.
        complete: The number beyond which more calls are of no use, such as that of all subsets.
        default: The most calls to make where the user sets no budget.
        by_masks: Whether its calls score masks, which the checks can then reuse for nothing.

    Examples:
        A method that scores each of 8 features alone:

        >>> from whyso.plugins import Cost
        >>> Cost(least=9, complete=9, default=9)
        Cost(least=9, complete=9, default=9, by_masks=True)
    """

    least: int
    complete: int
    default: int
    by_masks: bool = True


class KeyFeatures(NamedTuple):
    """Features whose removal should lower the target's value (sign 1) or raise it (-1)."""

    features: tuple[int, ...]
    sign: int


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """What a method tells the checks about its estimate. Every field is optional.

    Attributes:
        fit: The share of the model's variation that the estimate predicts on held-out edits.
            Without it, the check "fits" is not made.
        agreement: The share of the top features that another seed would keep. By default it is
            simulated from the standard errors.
        key_features: What the check "matters" removes. By default, the top features of one sign.
        blamed_pair: Two features whose interaction explains a poor fit.
        tradeoff: The loss and the fit of the surrogate at each size, where its size is limited.
        is_ranking: Whether the order of the weights tells more than their intervals do.
        edits_are_costly: Whether the method ran so few edits of the whole input that the checks
            should run fewer too.

    Examples:
        >>> from whyso.plugins import Diagnostics
        >>> Diagnostics(fit=0.8).fit  # Pass it to `Estimate` as `diagnostics`.
        0.8
    """

    fit: float | None = None
    agreement: float | None = None
    key_features: KeyFeatures | None = None
    blamed_pair: tuple[int, int] | None = None
    tradeoff: tuple[TradeoffPoint, ...] = ()
    is_ranking: bool = False
    edits_are_costly: bool = False


@dataclass(frozen=True)
class MethodProvenance:
    """What a method chose as it ran, for the result to record.

    Attributes:
        settings: The values of settings that were "auto".
        estimator: The name of the estimator, where the method has several.
        precision: The number format of its edits, where that is not the model's own.
    """

    settings: Mapping[str, Value] = field(default_factory=dict)
    estimator: str | None = None
    precision: str | None = None


@dataclass(frozen=True)
class Estimate:
    """The weights that a method found. whyso checks them, and makes an `Explanation` of them.

    Only the first five fields are required, and the others are keyword-only.

    Attributes:
        scale: The scale of the weights. Give `game.scale`, read after the last call.
        targets: The label of each row of `values`, as a column of the model's scores. It must
            include `game.target`, and is usually `game.targets`.
        values: The weights, as an array of (targets, features). Positive supports the label.
        stderr: Their standard errors in the same shape, or None where nothing was sampled.
        stopped: Why the method ended: "complete" where no seed could change the result, "stable"
            where more calls would change little, "budget" at a limit on calls, or "seconds".
        intercepts: Each target's value with every feature left out, where the weights predict
            edits by adding to it.
        phrases: Further features that are made of the game's. Their weights come last in a row.
        detail: What was found besides the weights: a tree, a rule list, pairs, a model's own
            working, or how to read its internals. It picks the kind of the explanation's body.
        single_terms: With pairs that belong to the surrogate, the rest of it.
        grouped: The game whose features the weights are of, where the method grouped the words.
        diagnostics: What the checks need and cannot tell from the weights, such as the fit.
        provenance: What the method chose as it ran.
        warnings: Warnings to add to the explanation.

    Examples:
        >>> import numpy as np
        >>> from whyso.plugins import Estimate
        >>> values = np.array([[-2.0, 0.5], [2.0, -0.5]])
        >>> estimate = Estimate("log-odds", (0, 1), values, stderr=None, stopped="complete")
        >>> weights, stderr = estimate.row(1)
        >>> weights.tolist(), stderr, estimate.stopped
        ([2.0, -0.5], None, 'complete')
    """

    scale: Scale
    targets: tuple[int, ...]
    values: Floats
    stderr: Floats | None
    stopped: StopReason
    _: KW_ONLY
    intercepts: Floats | None = None
    phrases: tuple[Feature, ...] = ()
    detail: Detail | None = None
    single_terms: LinearSurrogate | None = None
    grouped: Game | None = None
    diagnostics: Diagnostics = Diagnostics()
    provenance: MethodProvenance = field(default_factory=MethodProvenance)
    warnings: tuple[ResultWarning, ...] = ()

    def row(self, target: int) -> tuple[Floats, Floats | None]:
        """Return the weights of one of the `targets`, and their standard errors."""
        at = self.targets.index(target)
        return self.values[at], None if self.stderr is None else self.stderr[at]

    @property
    def is_signed(self) -> bool:
        """Whether a weight's sign tells support from opposition, as attention's does not."""
        return not isinstance(self.detail, Internals) or self.detail.signed

    @property
    def pairs(self) -> tuple[Pair, ...]:
        """The pairs of features that were found to interact, strongest first."""
        return self.detail if isinstance(self.detail, tuple) else ()


class SearchChecks(NamedTuple):
    """The three checks on what a search found, and the sentence that sums them up."""

    stable: Check
    fits: Check
    matters: Check
    verdict: str


class SearchResult(NamedTuple):
    """What a search found. `game` is the one that it searched, which may replace words."""

    game: Game
    body: Body
    evidence: tuple[Evidence, ...]
    stopped: StopReason
    checks: SearchChecks


@runtime_checkable
class AnyMethod(Protocol):
    """What every kind of method has: a name, settings and a cost."""

    @property
    def name(self) -> str:
        """The name that an explanation records."""

    @property
    def scale(self) -> str:
        """The scale that is asked for: "auto", "log-odds" or "probability"."""

    def settings(self) -> dict[str, Value]:
        """Return the settings that an explanation records, as strings, numbers or None."""

    def cost(self, features: int) -> Cost:
        """Return the calls that the method needs for this many features."""


@runtime_checkable
class Method(AnyMethod, Protocol):
    """A method that weighs features by leaving them out. Pass one to `explain` as `method`.

    Write it as a frozen dataclass of its settings, since one object may serve many runs. It gets
    the checks, every view and `evaluate` with no further code.

    Attributes:
        name: The name that an explanation records.
        scale: The scale that is asked for: "auto", "log-odds" or "probability".
        settings: A method that returns the settings to record, as a dict of plain values.
        cost: A method that takes the number of features, and returns a `Cost`.
        estimate: A method that takes the game and the run's context, and returns an `Estimate`.

    Examples:
        A feature's weight here is what it adds to an empty input.

        >>> import numpy as np
        >>> from whyso.plugins import Cost, Estimate
        >>> class Alone:
        ...     name, scale = "alone", "auto"
        ...
        ...     def settings(self):
        ...         return {}
        ...
        ...     def cost(self, features):
        ...         return Cost(least=features + 2, complete=features + 2, default=features + 2)
        ...
        ...     def estimate(self, game, run):
        ...         masks = np.eye(game.size + 1, game.size, dtype=bool)  # The last keeps nothing.
        ...         values = game.values(game(masks))[:, game.targets]
        ...         weights = (values[:-1] - values[-1]).T
        ...         return Estimate(game.scale, game.targets, weights, None, "complete")
        >>> def praise(texts):
        ...     return [2.0 * text.count("good") for text in texts]
        >>> whyso.explain(praise, "a good film", method=Alone()).weights.tolist()
        [0.0, 2.0, 0.0]
    """

    def estimate(self, game: Game, run: RunContext) -> Estimate:
        """Score masks with `game`, and return the weights.

        Args:
            game: `game(masks)` scores a boolean array of (masks, features), in which True keeps a
                feature. `game.values` puts those scores on `game.scale`.
            run: Make at most `run.budget.method` calls, end once `run.seconds_left()` is 0 or
                less, and take random numbers from `run.rng` alone.
        """


@runtime_checkable
class WhiteBoxMethod(AnyMethod, Protocol):
    """A method that reads its weights from inside the model, and so is given the runner too."""

    def attribute(self, game: Game, run: RunContext, runner: Runner) -> Estimate:
        """Return the weights, whose scale may be one of their own, such as "attention".

        Use `runner.model` only within `runner.charging`, which locks it and counts calls.
        """


@runtime_checkable
class SearchMethod(AnyMethod, Protocol):
    """A method that picks a set of features, and checks it within its own run."""

    def search(self, game: Game, run: RunContext) -> SearchResult:
        """Return the set that was found, with its evidence and its checks."""


@runtime_checkable
class SupportsUnits(Protocol):
    """A method with its own settings for the unit and the removal. Only it can use phrases."""

    def resolve_units(self, unit: Unit, removal: str) -> tuple[Self, Unit, str]:
        """Return the method, unit and removal to use, given those that `explain` was asked for."""


@dataclass(frozen=True, kw_only=True)
class ScaleOnlyMethod:
    """The base of methods whose only setting is the scale."""

    scale: str = "auto"

    def __post_init__(self) -> None:
        check_scale(self.scale)

    def settings(self) -> dict[str, Value]:
        return {"scale": self.scale}
