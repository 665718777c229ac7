"""Scoring a method's sample: for as long as there is time, and as roughly as is harmless."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from whyso.core.game import spread_by_size
from whyso.core.model import Roughens
from whyso.core.objective import Objective
from whyso.core.types import Indices, Masks
from whyso.methods.base import Allowance, Estimate, Stop
from whyso.methods.sampling import Sample

_CHARACTERS = 40_000  # Between two looks at Ctrl-C: seconds for a small transformer.
_FEWEST_AT_ONCE = 32
_PROBES = 8
_PROBED_FROM = 48
_ROUGHEST = 0.03  # As a share of how much the values vary.
_SMALL = 0.5  # As a share of the sampling error.


class Scorer:
    """Runs masks in a random order, so that those scored by any moment are a fair sample."""

    def __init__(self, objective: Objective, allowance: Allowance, *, rough: bool = False) -> None:
        """With `rough`, it tries the model's lower precision."""
        self._objective, self._game, self._allowance = objective, objective.game, allowance
        self._untried, self._gap = rough and not allowance.full_precision, 0.0
        self.cut = False  # Whether any mask was left out.
        self._rng = np.random.default_rng(0)

    def __call__(self, masks: Masks, least: int, *, paired: bool = False) -> Masks:
        """Which masks were scored, `least` of them for sure. `paired` adds their opposites."""
        game, allowance = self._game, self._allowance

        def run(rows: Indices) -> None:
            game(np.concatenate([masks[rows], ~masks[rows]]) if paired else masks[rows])

        if self._untried and len(masks) >= _PROBED_FROM:
            self._untried = False
            self._try_rough(masks)
        if allowance.deadline is None and (allowance.stop is None or game.runner.model.info.cheap):
            run(np.arange(len(masks)))
            return np.ones(len(masks), dtype=bool)

        if paired:
            game(~masks[masks.all(axis=1)])  # The untouched input is always part of a sample.
        scored = game.knows(masks) & (game.knows(~masks) if paired else True)
        waiting = self._rng.permutation(np.flatnonzero(~scored))
        length = sum(map(len, game.segments.document.texts.values()))
        characters = length if paired else length * masks.mean()
        usual = max(_FEWEST_AT_ONCE, int(_CHARACTERS / characters) if characters else 0)
        step = usual if allowance.deadline is None else max(4, usual // 16)
        while len(waiting):
            owed = least - int(scored.sum())
            if allowance.seconds_left() <= 0 and owed <= 0:
                self.cut = True
                break
            rows, waiting = np.split(waiting, [max(step, owed)])
            started = time.monotonic()
            run(rows)
            scored[rows] = True
            if allowance.deadline is not None:
                pace = len(rows) / max(time.monotonic() - started, 1e-9)
                step = max(1, int(pace * min(allowance.seconds_left(), 3)))
        return np.asarray(scored)

    def sample(self, sample: Sample, least: int, *, paired: bool = False) -> Sample:
        """What was scored of a sample that was drawn by size, weighted to stand for all of it."""
        if self._allowance.deadline is None and self._allowance.stop is None:
            self(sample.masks, least, paired=paired)
            return sample
        before = self._game.knows(sample.masks)
        scored = self(sample.masks, least, paired=paired)
        if scored.all():
            return sample
        sizes = sample.masks.sum(axis=1)
        likely = np.bincount(sizes, np.where(before, 1, scored[~before].mean()))
        share = likely[sizes[scored]] / np.bincount(sizes)[sizes[scored]]
        kept = sample.where(scored)
        return replace(kept, weights=kept.weights / share, chance=kept.chance * share)

    def vouched(self, estimate: Estimate, fit: Callable[[Stop], Estimate]) -> Estimate:
        """The estimate, unless lower precision may have moved it. Then all is scored again."""
        runner = self._game.runner
        twin, runner.twin = runner.twin, None
        if twin is None:
            return estimate
        stderr = estimate.row(self._objective.target)[1]
        # A feature varies by about ½, so the weights move by at most about twice the gap.
        if stderr is not None and 2 * self._gap <= _SMALL * np.linalg.norm(stderr):
            return replace(estimate, precision=twin.info.precision)
        self._game.confirm(self._game.masks)
        return fit(estimate.stopped)

    def _try_rough(self, masks: Masks) -> None:
        game, model = self._game, self._game.runner.model
        twin = model.rough() if isinstance(model, Roughens) and not game.noise else None
        if twin is None or self._allowance.seconds_left() <= 0:
            return
        probes = masks[spread_by_size(masks, _PROBES)]
        own = self._objective.focus(game(probes))
        rough = self._objective.focus(game.runner.second_opinion(twin, game.segments.build(probes)))
        self._gap = float(np.sqrt(np.mean((rough - own) ** 2)))
        if self._gap <= _ROUGHEST * own.std():
            game.runner.twin = twin
