"""The interface between a method that samples masks and the loop in `rounds.py` that runs it.

An estimator proposes masks, is told which of them were scored, and fits an estimate. It calls its
game only for masks that were scored, and it reads neither the clock nor the calls that are left.
"""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from whyso.core.game import Game
from whyso.core.types import Masks
from whyso.methods.base import Cost, Estimate, StopReason
from whyso.methods.sampling import MaskSample, MaskSampler

# With fewer masks a stable run would end sooner, but its errors would be too rough to go by.
_FIRST_TESTED = 250
_FIRST_TESTED_PER_FEATURE = 3


class Proposal(NamedTuple):
    """A batch of masks that an estimator wants scored.

    Attributes:
        masks: Any that were scored before cost nothing.
        required: How many of them must be scored even if the time is up.
        paired: Whether the opposite of each mask is to be scored with it.
    """

    masks: Masks
    required: int = 0
    paired: bool = False


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The sample sizes at which the loop should run an estimator. Sizes count masks.

    Attributes:
        least: The size of the first round under a time limit.
        complete: The size at which every mask has been scored.
        first_tested: The size from which the run ends once the estimate is stable, where the user
            sets no budget. By default it never ends early.
        default_cap: The largest size where the user sets neither a budget nor a time limit.
        cap: The largest size in any run.
        overhead: The calls that the estimator makes besides its sample.
        growth: The ratio of one round's size to that of the round before.
        max_relative_error: A further condition of a stable estimate: the most that the norm of
            its errors may be, as a share of that of its weights.
        is_incremental: Whether to start from `least` even where the final size is known.
        allows_low_precision: Whether the masks may be scored at a lower precision.
    """

    least: int
    complete: int = sys.maxsize
    first_tested: int = sys.maxsize
    default_cap: int = sys.maxsize
    cap: int = sys.maxsize
    overhead: int = 0
    growth: float = 1.5
    max_relative_error: float = math.inf
    is_incremental: bool = False
    allows_low_precision: bool = False

    @classmethod
    def until_stable(cls, cost: Cost, features: int) -> "Schedule":
        """Return the usual schedule of an estimator whose standard errors tell when to stop."""
        first_tested = max(_FIRST_TESTED, _FIRST_TESTED_PER_FEATURE * features, cost.least)
        return cls(least=cost.least, complete=cost.complete, first_tested=first_tested)


class Estimator(Protocol):
    """A way to choose masks and to fit weights to their scores. One object serves one run."""

    schedule: Schedule

    def propose(self, total: int) -> Iterator[Proposal]:
        """Yield the batches of one round, which grows the sample to at most `total` masks.

        Each batch is passed to `update` before the next is asked for, so it may depend on the
        scores so far. After a batch that was not scored in full, yield only what is required.
        """

    def update(self, proposal: Proposal, scored: Masks) -> None:
        """Take in a batch. `scored` is True for all masks, or a random part if time ran out."""

    def estimate(self, stopped: StopReason) -> Estimate:
        """Fit the masks scored so far. It may be called again, also after scores were replaced."""


class SamplerEstimator(Estimator):
    """The base of estimators whose masks come from a sampler. A subclass adds `estimate`.

    Attributes:
        sample: The masks that were scored, weighted so that they stand for all masks.
        edits: The size that the latest round aimed at, or that it reached if time ran out.
        is_cut_short: Whether time ran out within a batch.
    """

    sample: MaskSample

    def __init__(
        self,
        game: Game,
        sampler: MaskSampler,
        schedule: Schedule,
        required: int,
        *,
        paired: bool = False,
    ) -> None:
        self.game, self.sampler, self.schedule = game, sampler, schedule
        self._required, self._paired = required, paired
        self.edits = 0
        self.is_cut_short = False

    def propose(self, total: int) -> Iterator[Proposal]:
        """Yield the sampler's masks, as one batch."""
        self.sample, self.edits = self.sampler.grow(total), total
        self._scored_before = self.game.knows(self.sample.masks)
        yield Proposal(self.sample.masks, self._required, self._paired)

    def update(self, proposal: Proposal, scored: Masks) -> None:
        """Drop any masks that there was no time for."""
        if not scored.all():
            self.sample = self.sample.thinned(scored, self._scored_before)
            self.edits, self.is_cut_short = len(self.sample.masks), True

    @property
    def is_complete(self) -> bool:
        """Whether every mask has been scored."""
        return self.sampler.is_exhausted and not self.is_cut_short
