"""What a method is given, and what it gives back."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple, Protocol, Self, TypeAlias, runtime_checkable

import numpy as np

from whyso.core.bodies import Account, Body, Inside, Pair, Size
from whyso.core.objective import Objective
from whyso.core.records import Check, Evidence, Feature, Notice, Value
from whyso.core.surrogates import RuleList, Tree
from whyso.core.types import Floats, Scale
from whyso.units.choices import Unit

Stop: TypeAlias = Literal["complete", "stable", "budget", "seconds"]


@dataclass(frozen=True)
class Cost:
    """The calls that a method needs for some number of features, before any check."""

    least: int  # With fewer it can say nothing.
    complete: int  # More would be of no use.
    default: int  # The cap, where the user sets no budget.
    by_masks: bool = True  # Whether its calls are edits, which the checks can use again.


@dataclass(frozen=True)
class Allowance:
    """What a method may spend. With `until_stable`, it stops once more would change little."""

    calls: int
    until_stable: bool
    deadline: float | None
    seed: int
    announce: Callable[[int], None]  # Takes the number of calls that are planned so far.
    stop: threading.Event | None = None  # Once it is set, the time is up.
    full_precision: bool = False
    draft: "Callable[[Estimate], None] | None" = None  # Takes each estimate on the way.

    def seconds_left(self) -> float:
        if self.stop and self.stop.is_set():
            return 0.0
        return np.inf if self.deadline is None else self.deadline - time.monotonic()


class Checks(NamedTuple):
    stable: Check
    fits: Check
    matters: Check


class Lead(NamedTuple):
    """Features whose removal should move the model far, and 1 if it should fall or else -1."""

    features: tuple[int, ...]
    sign: int


@dataclass(frozen=True)
class Estimate:
    """Weights for some labels, over the game's features and then `phrases`."""

    scale: Scale
    targets: tuple[int, ...]
    values: Floats  # (targets, features)
    stderr: Floats | None
    stopped: Stop
    _: KW_ONLY
    intercepts: Floats | None = None
    fit: float | None = None  # The share of the model's variation that a surrogate predicts.
    agreement: float | None = None  # With reruns, where the errors do not tell it.
    phrases: tuple[Feature, ...] = ()
    decider: Tree | RuleList | None = None
    lead: Lead | None = None
    tradeoff: tuple[Size, ...] = ()
    measure: Scale | None = None  # What the weights are, where they are not on `scale`.
    inside: Inside | None = None
    account: Account | None = None
    pairs: tuple[Pair, ...] | None = None
    blamed: tuple[int, int] | None = None  # The pair behind a poor fit.
    warnings: tuple[Notice, ...] = ()
    chosen: Mapping[str, Value] = field(default_factory=dict)  # For settings that were "auto".
    estimator: str | None = None  # Where the method has several.
    precision: str | None = None  # Of its edits, where that is not the model's own.

    def row(self, target: int) -> tuple[Floats, Floats | None]:
        """One label's weights and their errors."""
        at = self.targets.index(target)
        return self.values[at], None if self.stderr is None else self.stderr[at]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What a search found, and how it stood up to the three checks."""

    objective: Objective  # Of the game that was searched.
    body: Body
    evidence: tuple[Evidence, ...]
    stopped: Stop
    checks: Checks
    verdict: str


@runtime_checkable
class Method(Protocol):
    """A frozen dataclass of settings, with one operation: it weighs, or it searches."""

    @property
    def name(self) -> str: ...

    @property
    def scale(self) -> str: ...

    def settings(self) -> dict[str, Value]:
        """What an explanation records of this method."""

    def cost(self, features: int) -> Cost: ...


@runtime_checkable
class Weighs(Method, Protocol):
    """A method that gives each feature a weight."""

    def estimate(
        self, objective: Objective, allowance: Allowance, rng: np.random.Generator
    ) -> Estimate: ...


@runtime_checkable
class Searches(Method, Protocol):
    """A method that picks a set of features, and checks it within its own allowance."""

    def search(
        self, objective: Objective, allowance: Allowance, rng: np.random.Generator
    ) -> Finding: ...


@runtime_checkable
class Represents(Protocol):
    """A method with a say in how the input is cut. Only such a method can use phrases."""

    def cutting(self, unit: Unit, removal: str) -> tuple[Self, Unit, str]:
        """The method, unit and removal to use, given those that `explain` was asked for."""
