"""Hints: a rough guess at each word's effect, from which groups of words are chosen.

They do not depend on the run's seed, so every seed gives the same groups.
"""

import time
from dataclasses import dataclass

import numpy as np

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.types import Floats, Masks

_FIRST_CHUNK = 8  # The masks before the first look at the clock. Later chunks go by their pace.
_CHUNK_SECONDS = 1.0


@dataclass(frozen=True)
class Hints:
    """A guess at the effects, up to a factor.

    Attributes:
        support: For each word. Positive is towards the side that the whole text is on.
        decisive: How many of the strongest supporters had to go for the value to change sides.
    """

    support: Floats
    decisive: int


class HintBudget:
    """The calls and the time that the hints may take."""

    def __init__(self, run: RunContext, calls: int, seconds: float) -> None:
        self._run, self._last_call = run, run.calls + calls
        self._end = time.monotonic() + seconds

    @property
    def is_late(self) -> bool:
        """Whether the time is up."""
        return time.monotonic() >= self._end or self._run.seconds_left() <= 0

    @property
    def calls(self) -> int:
        """The calls that are left, or 0 once the time is up."""
        return 0 if self.is_late else max(0, self._last_call - self._run.calls)

    def values(self, game: Game, masks: Masks, *, spare: int = 0, required: int = 0) -> Floats:
        """Return the target's value on as many of the first masks as leave `spare` calls.

        The first `required` are scored even if the time is up.
        """
        may_be_cut = self._run.deadline is not None or self._run.stop is not None
        done, chunk = 0, _FIRST_CHUNK if may_be_cut else len(masks)
        while (
            count := min(chunk, max(self.calls - spare, required - done), len(masks) - done)
        ) > 0:
            started = time.monotonic()
            game(masks[done : done + count])
            done, pace = done + count, (time.monotonic() - started) / count + 1e-9
            seconds = min((self._end - time.monotonic()) / 2, _CHUNK_SECONDS)
            chunk = max(1, min(4 * count, int(seconds / pace)))
        return game.target_values(game(masks[:done])) if done else np.empty(0)


def boundary_and_lead(game: Game) -> tuple[float, float]:
    """Return the value between the two sides, and how far above it the whole text lies.

    That value is even odds, or on another scale, the value of an empty input.
    """
    boundary = 0.0
    if game.scale != "log-odds":
        boundary = float(game.target_values(game(np.zeros((1, game.size), dtype=bool)))[0])
    return boundary, float(game.target_values(game.intact[None])[0]) - boundary


def normalised(values: Floats) -> Floats:
    """Return the values divided by their root mean square."""
    return np.asarray(values / (np.sqrt(np.mean(values**2)) or 1)) if len(values) else values
