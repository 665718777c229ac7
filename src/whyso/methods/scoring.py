"""Scoring the batches that an estimator proposes, within the time and at a harmless precision."""

import time

import numpy as np

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.masks import spread_by_size
from whyso.core.types import Indices, Masks
from whyso.methods.estimator import Proposal

# The work between two looks at the stop signal: more is faster, and reacts later to Ctrl-C.
_CHUNK_CHARACTERS = 40_000  # Some seconds, for a small transformer.
_MIN_CHUNK_MASKS = 32
_CHUNK_SECONDS = 3  # Under a time limit, once the model's pace is known.
# More probes measure the error of low precision better, but each is scored twice.
_PROBES = 8
_MIN_PROBED_BATCH = 48  # A smaller batch would not repay its probes.
_MAX_PROBE_ERROR = 0.03  # As a share of the probes' spread. More would often force a second pass.


class BatchScorer:
    """Scores proposals. Where time may run out, in a random order, so that any part is a sample.

    Attributes:
        game: The game that scores new masks: of low precision, once that has passed its probes.
        precision_error: The root mean square of how far low precision moved the probes.
        is_out_of_time: Whether any mask was left unscored.
    """

    def __init__(self, game: Game, run: RunContext, *, try_low_precision: bool) -> None:
        self.game, self._run = game, run
        self.precision_error = 0.0
        self.is_out_of_time = False
        self._should_probe = try_low_precision
        self._rng = np.random.default_rng(0)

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
        self._score_rows(proposal, np.arange(len(masks)))
        return np.ones(len(masks), dtype=bool)

    def _score_rows(self, proposal: Proposal, rows: Indices) -> None:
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
        probes = masks[spread_by_size(masks, _PROBES)]
        self.precision_error = float(np.sqrt(np.mean(faster.precision_errors(probes) ** 2)))
        spread = self.game.target_values(self.game(probes)).std()
        if self.precision_error <= _MAX_PROBE_ERROR * spread:
            self.game = faster
