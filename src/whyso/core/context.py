"""The state of one run. Models, methods and modules keep none of their own."""

import math
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whyso.core.errors import BudgetError
from whyso.core.progress import Progress


@dataclass(frozen=True)
class Budget:
    """How the model calls of one run are divided. By default there is no limit.

    Attributes:
        total: The most calls in all.
        method: The most calls for the method, the untouched input included. The rest are for
            the checks.
        repeats: The calls that test whether the model answers at random.
        until_stable: True where the user set no budget. A method that samples should then stop
            once more calls would change little.
    """

    total: int = sys.maxsize
    method: int = sys.maxsize
    repeats: int = 0
    until_stable: bool = False


class StopSignal(threading.Event):
    """An event that ends a run early, as its time limit would.

    Attributes:
        armed: Whether the run has got far enough to give a result when it is stopped.
    """

    armed = False


@dataclass
class RunContext:
    """One run's limits, random numbers and progress, and the calls that it has made.

    Attributes:
        budget: The limits on calls. A method may score `budget.method` masks in all, and may
            stop sooner where `budget.until_stable` is true.
        deadline: The `time.monotonic()` by which the method should end, or None.
        check_seconds: The time after the deadline that is set aside for the checks.
        seed: The user's seed.
        rng: The method's only source of random numbers, made from `seed`.
        check_rng: That of the checks, so that they draw the same numbers after any method.
        full_precision: Whether edits must be scored at the model's own precision.
        progress: Call its `expect` with the number of calls that are planned.
        stop: Once it is set, no time is left.
        on_draft: Where someone is watching, a function that takes each interim `Estimate`.
        calls: The calls made so far.

    Examples:
        >>> from whyso.plugins import RunContext
        >>> run = RunContext(seed=1)
        >>> run.rng.random() == RunContext(seed=1).rng.random(), run.seconds_left()
        (True, inf)
    """

    budget: Budget = field(default_factory=Budget)
    deadline: float | None = None
    check_seconds: float = 0.0
    seed: int = 0
    full_precision: bool = False
    progress: Progress = field(default_factory=Progress)
    stop: StopSignal | None = None
    on_draft: Callable[[Any], None] | None = None
    calls: int = 0
    rng: np.random.Generator = field(init=False)
    check_rng: np.random.Generator = field(init=False)

    def __post_init__(self) -> None:
        self.rng, self.check_rng = np.random.default_rng(self.seed).spawn(2)

    @property
    def calls_left(self) -> int:
        """The calls that remain of the total budget."""
        return self.budget.total - self.calls

    def seconds_left(self) -> float:
        """Return the time until the deadline: infinite without one, and 0 after a stop."""
        if self.stop and self.stop.is_set():
            return 0.0
        return math.inf if self.deadline is None else self.deadline - time.monotonic()

    def check_budget(self, count: int) -> None:
        """Raise a `BudgetError` unless `count` more calls are within the budget."""
        if count > self.calls_left and self.budget.until_stable:
            raise BudgetError(
                f"The method asked for {self.calls + count:,} calls, more than its `cost` allows "
                f"({self.budget.total:,}, with the checks). Give a budget, or mend the method."
            )
        if count > self.calls_left:
            raise BudgetError(
                f"The method needs {self.calls + count:,} calls, and the budget is "
                f"{self.budget.total:,}. Raise the budget."
            )

    def charge(self, count: int) -> None:
        """Count calls that were made, and report them to `progress`."""
        self.calls += count
        self.progress.advance(self.calls)
