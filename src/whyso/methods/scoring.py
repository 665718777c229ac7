"""Scoring a method's sample: for as long as there is time, and as roughly as is harmless."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.masks import spread_by_size
from whyso.core.types import Indices, Masks
from whyso.methods.base import Estimate, StopReason
from whyso.methods.sampling import Sample

_CHARACTERS = 40_000  # Between two looks at Ctrl-C: seconds for a small transformer.
_FEWEST_AT_ONCE = 32
_PROBES = 8
_PROBED_FROM = 48
_ROUGHEST = 0.03  # As a share of how much the values vary.
_SMALL = 0.5  # As a share of the sampling error.


class Scorer:
    """Runs masks in a random order, so that those scored by any moment are a fair sample."""

    def __init__(self, game: Game, run: RunContext, *, rough: bool = False) -> None:
        """With `rough`, it tries the model's lower precision."""
        self.game, self._run = game, run  # Of low precision, once that has proved harmless.
        self._untried, self._gap = rough, 0.0
        self._own = game
        self.cut = False  # Whether any mask was left out.
        self._rng = np.random.default_rng(0)

    def __call__(self, masks: Masks, least: int, *, paired: bool = False) -> Masks:
        """Which masks were scored, `least` of them for sure. `paired` adds their opposites."""
        if self._untried and len(masks) >= _PROBED_FROM:
            self._untried = False
            self._try_rough(masks)
        game, run = self.game, self._run

        def score(rows: Indices) -> None:
            game(np.concatenate([masks[rows], ~masks[rows]]) if paired else masks[rows])

        if run.deadline is None and (run.stop is None or game.is_cheap):
            score(np.arange(len(masks)))
            return np.ones(len(masks), dtype=bool)

        if paired:
            game(~masks[masks.all(axis=1)])  # The untouched input is always part of a sample.
        scored = game.knows(masks) & (game.knows(~masks) if paired else True)
        waiting = self._rng.permutation(np.flatnonzero(~scored))
        length = sum(map(len, game.segments.document.texts.values()))
        characters = length if paired else length * masks.mean()
        usual = max(_FEWEST_AT_ONCE, int(_CHARACTERS / characters) if characters else 0)
        step = usual if run.deadline is None else max(4, usual // 16)
        while len(waiting):
            owed = least - int(scored.sum())
            if run.seconds_left() <= 0 and owed <= 0:
                self.cut = True
                break
            rows, waiting = np.split(waiting, [max(step, owed)])
            started = time.monotonic()
            score(rows)
            scored[rows] = True
            if run.deadline is not None:
                pace = len(rows) / max(time.monotonic() - started, 1e-9)
                step = max(1, int(pace * min(run.seconds_left(), 3)))
        return np.asarray(scored)

    def sample(self, sample: Sample, least: int, *, paired: bool = False) -> Sample:
        """What was scored of a sample that was drawn by size, weighted to stand for all of it."""
        if self._run.deadline is None and self._run.stop is None:
            self(sample.masks, least, paired=paired)
            return sample
        before = self.game.knows(sample.masks)
        scored = self(sample.masks, least, paired=paired)
        if scored.all():
            return sample
        sizes = sample.masks.sum(axis=1)
        likely = np.bincount(sizes, np.where(before, 1, scored[~before].mean()))
        share = likely[sizes[scored]] / np.bincount(sizes)[sizes[scored]]
        kept = sample.where(scored)
        return replace(kept, weights=kept.weights / share, chance=kept.chance * share)

    def vouched(self, estimate: Estimate, fit: Callable[[StopReason], Estimate]) -> Estimate:
        """The estimate, unless lower precision may have moved it. Then all is scored again."""
        if self.game is self._own:
            return estimate
        stderr = estimate.row(self.game.target)[1]
        # A feature varies by about ½, so the weights move by at most about twice the gap.
        if stderr is not None and 2 * self._gap <= _SMALL * np.linalg.norm(stderr):
            provenance = replace(estimate.provenance, precision=self.game.precision)
            return replace(estimate, provenance=provenance)
        self.game.confirm(self.game.masks)
        return fit(estimate.stopped)

    def _try_rough(self, masks: Masks) -> None:
        faster = None if self.game.noise else self.game.at_low_precision()
        if faster is None or self._run.seconds_left() <= 0:
            return
        probes = masks[spread_by_size(masks, _PROBES)]
        self._gap = float(np.sqrt(np.mean(faster.precision_errors(probes) ** 2)))
        if self._gap <= _ROUGHEST * self.game.target_values(self.game(probes)).std():
            self.game = faster
