"""What a method is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple, Protocol, Self, TypeAlias, runtime_checkable

from whyso.core.bodies import Account, Body, Internals, Pair, TradeoffPoint
from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.records import Check, Evidence, Feature, ResultWarning, Value
from whyso.core.runner import Runner
from whyso.core.surrogates import RuleList, Tree
from whyso.core.types import Floats, Scale
from whyso.units.choices import Unit

StopReason: TypeAlias = Literal["complete", "stable", "budget", "seconds"]


@dataclass(frozen=True)
class Cost:
    """The calls that a method needs for some number of features, before any check."""

    least: int  # With fewer it can say nothing.
    complete: int  # More would be of no use.
    default: int  # The cap, where the user sets no budget.
    by_masks: bool = True  # Whether its calls are edits, which the checks can use again.


class Checks(NamedTuple):
    stable: Check
    fits: Check
    matters: Check


class Lead(NamedTuple):
    """Features whose removal should move the model far, and 1 if it should fall or else -1."""

    features: tuple[int, ...]
    sign: int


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
    """Weights for some labels, over the game's features and then `phrases`."""

    scale: Scale
    targets: tuple[int, ...]
    values: Floats  # (targets, features)
    stderr: Floats | None = None
    stopped: StopReason = "complete"
    _: KW_ONLY
    intercepts: Floats | None = None
    fit: float | None = None  # The share of the model's variation that a surrogate predicts.
    agreement: float | None = None  # With reruns, where the errors do not tell it.
    phrases: tuple[Feature, ...] = ()
    decider: Tree | RuleList | None = None
    lead: Lead | None = None
    tradeoff: tuple[TradeoffPoint, ...] = ()
    measure: Scale | None = None  # What the weights are, where they are not on `scale`.
    inside: Internals | None = None
    account: Account | None = None
    pairs: tuple[Pair, ...] | None = None
    blamed: tuple[int, int] | None = None  # The pair behind a poor fit.
    warnings: tuple[ResultWarning, ...] = ()
    provenance: MethodProvenance = field(default_factory=MethodProvenance)

    def row(self, target: int) -> tuple[Floats, Floats | None]:
        """One label's weights and their errors."""
        at = self.targets.index(target)
        return self.values[at], None if self.stderr is None else self.stderr[at]


@dataclass(frozen=True, kw_only=True)
class SearchResult:
    """What a search found, and how it stood up to the three checks."""

    game: Game  # Of the game that was searched.
    body: Body
    evidence: tuple[Evidence, ...]
    stopped: StopReason
    checks: Checks
    verdict: str


@runtime_checkable
class AnyMethod(Protocol):
    """A frozen dataclass of settings, with one operation: it weighs, or it searches."""

    @property
    def name(self) -> str: ...

    @property
    def scale(self) -> str: ...

    def settings(self) -> dict[str, Value]:
        """What an explanation records of this method."""

    def cost(self, features: int) -> Cost: ...


@runtime_checkable
class Method(AnyMethod, Protocol):
    """A method that gives each feature a weight."""

    def estimate(self, game: Game, run: RunContext) -> Estimate: ...


@runtime_checkable
class WhiteBoxMethod(AnyMethod, Protocol):
    """A method that reads its weights from inside the model, and so is given the runner too."""

    def attribute(self, game: Game, run: RunContext, runner: Runner) -> Estimate:
        """Use `runner.model` only within `runner.charging`, which locks it and counts calls."""


@runtime_checkable
class SearchMethod(AnyMethod, Protocol):
    """A method that picks a set of features, and checks it within its own run."""

    def search(self, game: Game, run: RunContext) -> SearchResult: ...


@runtime_checkable
class SupportsUnits(Protocol):
    """A method with a say in how the input is cut. Only such a method can use phrases."""

    def cutting(self, unit: Unit, removal: str) -> tuple[Self, Unit, str]:
        """The method, unit and removal to use, given those that `explain` was asked for."""
