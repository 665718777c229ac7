"""The `Estimator` interface of a method that samples masks, and the one loop that runs it.

An estimator proposes masks, is told which of them were scored, and fits an estimate. It calls its
game only for masks that were scored. The loop owns the budget, the time, the precision and drafts.
"""

import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import NamedTuple, Protocol

import numpy as np

from whyso.core.context import RunContext
from whyso.core.errors import InputError
from whyso.core.game import Game
from whyso.core.masks import spread_by_size
from whyso.core.types import Indices, Masks
from whyso.methods.base import Cost, Estimate, StopReason
from whyso.methods.sampling import MaskSample, MaskSampler
from whyso.methods.stability import is_stable

# With fewer masks a stable run would end sooner, but its errors would be too rough to go by.
_FIRST_TESTED = 250
_FIRST_TESTED_PER_FEATURE = 3

# The work between two looks at the stop signal: more is faster, and reacts later to Ctrl-C.
_CHUNK_CHARACTERS = 40_000  # Some seconds, for a small transformer.
_MIN_CHUNK_MASKS = 32
_CHUNK_SECONDS = 3  # Under a time limit, once the model's pace is known.
# More probes measure the error of low precision better, but each is scored twice.
_PRECISION_PROBES = 8
_MIN_PROBED_BATCH = 48  # A smaller batch would not repay its probes.
_MAX_PROBE_ERROR = 0.03  # As a share of the probes' spread. More would often force a second pass.

_MAX_FEATURES = 5_000  # A fit holds a few square matrices of this size.
# The calls of a run that never becomes stable: more give smaller errors, and take longer.
_DEFAULT_CALLS = 2_000
_DEFAULT_CALLS_PER_FEATURE = 5
_UNTESTED_GROWTH = 2  # Rounds that cannot end the run need only be small enough to keep time.
_MIN_GROWTH = 0.05  # A round that would add a smaller share of masks is not worth its overhead.
# How far low precision may move the weights, as a share of their sampling error.
_MAX_PRECISION_ERROR = 0.5


class Proposal(NamedTuple):
    """A batch of masks that an estimator wants scored. Any that were scored before cost nothing."""

    masks: Masks
    required: int = 0  # How many of them must be scored even if the time is up.
    paired: bool = False  # Whether the opposite of each mask is to be scored with it.


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The sample sizes at which the loop should run an estimator. Sizes count masks.

    `first_tested` and `default_cap` apply only where the user sets no budget.
    """

    least: int  # The size of the first round under a time limit.
    complete: int = sys.maxsize  # The size at which every mask has been scored.
    first_tested: int = sys.maxsize  # From this size on, a stable estimate ends the run.
    default_cap: int = sys.maxsize  # The largest size without a time limit.
    cap: int = sys.maxsize  # The largest size in any run.
    overhead: int = 0  # The calls that the estimator makes besides its sample.
    growth: float = 1.5  # The ratio of one round's size to that of the round before.
    max_relative_error: float = math.inf  # For a stable estimate: its errors' norm over its own.
    is_incremental: bool = False  # Whether to start from `least` even if the final size is known.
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
    """The base of estimators whose masks come from a sampler. A subclass adds `estimate`."""

    sample: MaskSample  # The masks that were scored.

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
        self.edits = 0  # The size that the latest round aimed at, or reached if time ran out.
        self.is_cut_short = False  # Whether time ran out within a batch.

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


class BatchScorer:
    """Scores proposals. Where time may run out, in a random order, so that any part is a sample.

    `game` becomes one of low precision, once that has passed its probes.
    """

    def __init__(self, game: Game, run: RunContext, *, try_low_precision: bool) -> None:
        self.game, self._run = game, run
        self.precision_error = 0.0  # The root mean square of how far that moved the probes.
        self.is_out_of_time = False  # Whether any mask was left unscored.
        self._should_probe = try_low_precision

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def score(self, proposal: Proposal) -> Masks:
        """Score as much of a proposal as there is time for, and tell which masks were scored."""
        masks, run = proposal.masks, self._run
        # Probes must be of several sizes, to show how much the values vary.
        if self._should_probe and len(masks) >= _MIN_PROBED_BATCH and np.ptp(masks.sum(axis=1)):
            self._should_probe = False
            self._probe_low_precision(masks)
        may_be_cut = run.deadline is not None or (run.stop and not self.game.is_cheap)
        if may_be_cut and proposal.required < len(masks):
            return self._score_in_chunks(proposal)
        self._score_rows(proposal, slice(None))
        return np.ones(len(masks), dtype=bool)

    def _score_rows(self, proposal: Proposal, rows: Indices | slice) -> None:
        masks = proposal.masks[rows]
        self.game(np.concatenate([masks, ~masks]) if proposal.paired else masks)

    def _score_in_chunks(self, proposal: Proposal) -> Masks:
        game, run, masks = self.game, self._run, proposal.masks
        scored = game.knows(masks)
        if proposal.paired:
            game(~masks[masks.all(axis=1)])  # The untouched input is always part of a sample.
            scored &= game.knows(~masks)
        waiting = self._rng.permutation(np.flatnonzero(~scored))
        length = sum(map(len, game.segments.document.texts.values()))
        characters = length if proposal.paired else length * masks.mean()
        chunk = max(_MIN_CHUNK_MASKS, int(_CHUNK_CHARACTERS / characters) if characters else 0)
        if run.deadline is not None:
            chunk = max(4, chunk // 16)  # The first only measures the pace.
        while len(waiting):
            owed = proposal.required - int(scored.sum())
            if run.seconds_left() <= 0 and owed <= 0:
                self.is_out_of_time = True
                break
            rows, waiting = np.split(waiting, [max(chunk, owed)])
            started = time.monotonic()
            self._score_rows(proposal, rows)
            scored[rows] = True
            if run.deadline is not None:
                masks_per_second = len(rows) / max(time.monotonic() - started, 1e-9)
                chunk = max(1, int(masks_per_second * min(run.seconds_left(), _CHUNK_SECONDS)))
        return scored

    def _probe_low_precision(self, masks: Masks) -> None:
        faster = None if self.game.noise else self.game.at_low_precision()
        if faster is None or self._run.seconds_left() <= 0:
            return
        probes = masks[spread_by_size(masks, _PRECISION_PROBES)]
        self.precision_error = float(np.sqrt(np.mean(faster.precision_errors(probes) ** 2)))
        spread = self.game.target_values(self.game(probes)).std()
        if self.precision_error <= _MAX_PROBE_ERROR * spread:
            self.game = faster


def check_features(count: int, method: str) -> None:
    """Raise an `InputError` for more features than can be fitted."""
    if count > _MAX_FEATURES:
        raise InputError(
            f'The input has {count:,} features, and the method "{method}" fits at most '
            f'{_MAX_FEATURES:,}. Use a larger unit, such as "sentence" or "bag", or the method '
            '"occlusion".'
        )


def default_max_calls(features: int) -> int:
    """Return the most masks that a sampling method draws, where the user sets no budget."""
    return max(_DEFAULT_CALLS, _DEFAULT_CALLS_PER_FEATURE * features)


def run_estimator(
    estimator: Estimator,
    game: Game,
    run: RunContext,
    extend: Callable[[Estimate], int | None] | None = None,
) -> Estimate:
    """Grow an estimator's sample until the budget is spent, the time is up or it is stable.

    Where the user set no limit, `extend` may then name a larger size, as often as it likes.
    If low precision was used and may have moved the weights, every mask is scored again in full.
    """
    schedule = estimator.schedule
    # An enumeration has no sampling error in which a rounding error could hide.
    most = min(run.budget.method - schedule.overhead, schedule.cap, schedule.complete)
    try_low_precision = schedule.allows_low_precision and most < schedule.complete
    scorer = BatchScorer(game, run, try_low_precision=try_low_precision)
    estimate = _run_rounds(estimator, scorer, run, game.target, most)
    while extend and _may_extend(run, estimate) and (total := extend(estimate)) and total <= most:
        if run.on_draft:
            run.on_draft(estimate)
        _run_round(estimator, scorer, run, total)
        estimate = estimator.estimate("seconds" if scorer.is_out_of_time else "budget")
    if scorer.game is game:
        return estimate
    stderr = estimate.row(game.target)[1]
    # A feature varies by about ½, so the weights move by at most about twice a value's error.
    shift = 2 * scorer.precision_error
    if stderr is not None and shift <= _MAX_PRECISION_ERROR * np.linalg.norm(stderr):
        provenance = replace(estimate.provenance, precision=scorer.game.precision)
        return replace(estimate, provenance=provenance)
    game.confirm(game.masks)
    return estimator.estimate(estimate.stopped)


def _may_extend(run: RunContext, estimate: Estimate) -> bool:
    is_unlimited = run.budget.until_stable and run.deadline is None
    return is_unlimited and estimate.stopped in ("stable", "budget")


def _run_round(estimator: Estimator, scorer: BatchScorer, run: RunContext, total: int) -> None:
    run.progress.expect(estimator.schedule.overhead + total)
    for proposal in estimator.propose(total):
        estimator.update(proposal, scorer.score(proposal))


def _run_rounds(
    estimator: Estimator, scorer: BatchScorer, run: RunContext, target: int, most: int
) -> Estimate:
    schedule, is_timed = estimator.schedule, run.deadline is not None
    until_stable = run.budget.until_stable and schedule.first_tested <= most < schedule.complete
    growth = schedule.growth if until_stable else max(schedule.growth, _UNTESTED_GROWTH)
    if until_stable and not is_timed:
        most = min(most, schedule.default_cap)
    total = schedule.first_tested if until_stable else most
    if is_timed or schedule.is_incremental:
        total = schedule.least

    added = total
    while True:
        started = time.monotonic()
        _run_round(estimator, scorer, run, total)
        if scorer.is_out_of_time:
            return estimator.estimate("seconds")
        # A test after the last round saves no call. It is made only if there was none before.
        if total >= most and not (until_stable and total == schedule.first_tested):
            return estimator.estimate("budget")
        if until_stable and total >= schedule.first_tested:
            estimate = estimator.estimate("stable")
            if is_stable(*estimate.row(target), schedule.max_relative_error):
                return estimate
            estimate = replace(estimate, stopped="budget")
            if total >= most:
                return estimate
            if run.on_draft:
                run.on_draft(estimate)
        masks_per_second = added / max(time.monotonic() - started, 1e-9)
        more = min(total * (growth - 1), masks_per_second * run.seconds_left())
        if more < _MIN_GROWTH * total:
            return estimator.estimate("seconds")
        added = min(ceil(more), most - total)
        total += added
