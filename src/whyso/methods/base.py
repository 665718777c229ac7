"""What a method is given, and what it gives back."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol, runtime_checkable

import numpy as np

from whyso.core.objective import Objective
from whyso.core.records import Value
from whyso.core.types import Floats


@dataclass(frozen=True)
class Cost:
    """The calls that a method needs for some number of features, before any check."""

    least: int  # With fewer it can say nothing.
    complete: int  # More would be of no use.
    default: int  # The cap, where the user sets no budget.


@dataclass(frozen=True)
class Allowance:
    """What a method may spend. With `until_stable`, it stops once more would change little."""

    calls: int
    until_stable: bool
    deadline: float | None
    announce: Callable[[int], None]  # Takes the number of calls that are planned so far.

    def seconds_left(self) -> float:
        return np.inf if self.deadline is None else self.deadline - time.monotonic()


@dataclass(frozen=True)
class Estimate:
    """Weights for every label, on the objective's scale."""

    values: Floats  # (labels, features)
    stderr: Floats | None
    stopped: Literal["complete", "stable", "budget", "seconds"]
    intercepts: Floats | None = None
    fit: float | None = None  # The share of the model's variation that a surrogate predicts.


@runtime_checkable
class Method(Protocol):
    """A frozen dataclass of settings, with one operation."""

    name: ClassVar[str]

    @property
    def scale(self) -> str: ...

    def settings(self) -> dict[str, Value]:
        """What an explanation records of this method."""

    def cost(self, features: int) -> Cost: ...

    def estimate(
        self, objective: Objective, allowance: Allowance, rng: np.random.Generator
    ) -> Estimate: ...
