"""Hints: a rough guess at each word's effect, from which groups of words are chosen.

No random number is used, so every seed gives the same hints and the same groups.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.types import Floats, Indices, Masks

# The shares of the words that go between two gradients. Small steps keep the first order true.
_GRADIENT_STEPS = (0.015, 0.015, 0.02, 0.025, 0.03, 0.035, 0.04, 0.05, 0.06)
_GRADIENT_TOLERANCE = 0.02  # How far the gradient's own pass may lie from the model's answer.

_MAX_SECTIONS = 200  # Of a longer text, neighbouring clauses are scored together.
_MAX_SINGLE_WORDS = 600  # Beyond this, only the words of the strongest sections are scored.
_MAX_REMOVED_SHARE = 0.25  # In the search for an edit near the boundary.
_BISECTIONS = 4
_SWITCHED_FOR, _SWITCHED_AGAINST = 44, 10  # Each is an edit of the whole text.
_OCCLUSIONS, _OCCLUSION_PARTS = 96, 4
_CHUNK = 8  # The masks between two looks at the clock. The next chunk is sized by their pace.


@dataclass(frozen=True)
class Hints:
    """A guess at the effects, up to a factor.

    Attributes:
        support: For each word. Positive is towards the side that the whole text is on.
        decisive: How many of the strongest supporters had to go for the value to change sides.
    """

    support: Floats
    decisive: int


class Allowance:
    """The calls and the time that the hints may take."""

    def __init__(self, run: RunContext, calls: int, seconds: float) -> None:
        self._run, self._last_call = run, run.calls + calls
        self._end = time.monotonic() + seconds

    @property
    def calls(self) -> int:
        """The calls that are left, or 0 once the time is up."""
        is_late = time.monotonic() >= self._end or self._run.seconds_left() <= 0
        return 0 if is_late else max(0, self._last_call - self._run.calls)

    def values(self, game: Game, masks: Masks) -> Floats:
        """Return the target's value on as many of the first masks as there is room for."""
        is_timed = self._run.deadline is not None or self._run.stop is not None
        done, chunk = 0, _CHUNK if is_timed else len(masks)
        while count := min(chunk, self.calls, len(masks) - done):
            started = time.monotonic()
            game(masks[done : done + count])
            done += count
            seconds = min(self._end - time.monotonic(), 2.0) / 2
            chunk = max(
                1, min(4 * count, int(count * seconds / (time.monotonic() - started + 1e-9)))
            )
        return game.target_values(game(masks[:done])) if done else np.empty(0)


def find_hints(game: Game, clauses: Indices, allowance: Allowance) -> Hints:
    """Return hints from gradients where the model has them, and else from edits."""
    return _from_gradients(game, allowance) or _from_edits(game, clauses, allowance)


def _boundary(game: Game) -> float:
    """Return the value between the two sides: even odds, or else that of an empty input."""
    if game.scale == "log-odds":
        return 0.0
    return float(game.target_values(game(np.zeros((1, game.size), dtype=bool)))[0])


def _intact(game: Game) -> float:
    return float(game.target_values(game.intact[None])[0])


def _normalised(values: Floats) -> Floats:
    return np.asarray(values / (np.sqrt(np.mean(values**2)) or 1)) if len(values) else values


def _from_gradients(game: Game, allowance: Allowance) -> Hints | None:
    """Average the gradients along a path that keeps removing the words of the leading side.

    A sure model's gradient shows only its last few reasons, so the path goes to where it is unsure.
    """
    gradients, mask = game.gradients(), np.ones(game.size, dtype=bool)
    found = gradients.at(mask) if gradients else None
    intact = _intact(game)
    if not (gradients and found and found[1].any()):
        return None
    if abs(found[0] - intact) > _GRADIENT_TOLERANCE * max(abs(intact), 1):
        return None
    boundary = _boundary(game)
    side = 1 if intact >= boundary else -1
    sums, counts, decisive = np.zeros(game.size), np.zeros(game.size), 0
    for share in (*_GRADIENT_STEPS, 0):
        value, slopes = found
        sums[mask] += _normalised(side * slopes[mask])
        counts += mask
        lead = 1 if side * (value - boundary) >= 0 else -1
        if lead < 0 and not decisive:
            decisive = int((~mask).sum())
        strongest = np.argsort(np.where(mask, -lead * sums / counts, np.inf), kind="stable")
        mask[strongest[: ceil(share * game.size)]] = False
        if not (share and allowance.calls and (found := gradients.at(mask))):
            break
    return Hints(sums / counts, decisive or game.size)


def _from_edits(game: Game, clauses: Indices, allowance: Allowance) -> Hints:
    """Score short edits first, and then test what they suggest in the whole text."""
    game(np.zeros((1, game.size), dtype=bool))  # It is the likeliest edit to change the scale.
    effects = _in_excerpts(game, clauses, allowance)
    game = game.on_scale(game.scale)
    intact, boundary = _intact(game), _boundary(game)
    side = 1 if intact >= boundary else -1
    support = side * effects
    ranked = np.argsort(-support, kind="stable")

    def margin(removed: int) -> float:
        """Return the share of the text's lead that is left without its strongest supporters."""
        values = allowance.values(game, game.without([ranked[:removed]]))
        return float((values[0] - boundary) / (intact - boundary or 1)) if len(values) else 1.0

    low, high = 0, min(int(_MAX_REMOVED_SHARE * game.size), int((support > 0).sum()))
    if margin(high) > 0.9:  # What decides is not in any short edit.
        occluded = _normalised(side * _by_occlusion(game, allowance))
        return Hints(2 * occluded + _normalised(support), game.size)
    for _ in range(_BISECTIONS):
        middle = (low + high) // 2
        low, high = (middle, high) if margin(middle) > 0 else (low, middle)
    base = game.without([ranked[: (low + high) // 2]])[0]
    chosen = np.r_[ranked[: min(_SWITCHED_FOR, game.size // 4)], ranked[-_SWITCHED_AGAINST:]]
    chosen = chosen[support[chosen] != 0]
    masks = np.tile(base, (1 + len(chosen), 1))
    masks[1 + np.arange(len(chosen)), chosen] ^= True
    values = allowance.values(game, masks)
    if len(chosen := chosen[: max(len(values) - 1, 0)]):
        switched = side * (values[1:] - values[0]) * np.where(base[chosen], -1, 1)
        spread = np.sqrt(np.mean(support[chosen] ** 2))
        support[chosen] = (support[chosen] + spread * _normalised(switched)) / 2
    return Hints(support, high)


def _in_excerpts(game: Game, clauses: Indices, allowance: Allowance) -> Floats:
    """Return effects from each section alone, and then from the words of the strongest ones.

    A word is scored alone, and left out of its section. The other fields are always kept.
    """
    count = max(2, min(_MAX_SECTIONS, allowance.calls // 3, int(clauses[-1]) + 1))
    fields = np.unique([str(each.field) for each in game.segments.features], return_inverse=True)[1]
    is_first = np.diff(clauses * count // (clauses[-1] + 1), prepend=-1) > 0
    sections = np.cumsum(is_first | (np.diff(fields, prepend=-1) != 0)) - 1
    firsts = np.flatnonzero(np.diff(sections, prepend=-1))
    excerpts = (sections == sections[firsts, None]) | (fields != fields[firsts, None])
    scored = len(allowance.values(game, excerpts))
    if not scored:
        return np.zeros(game.size)

    def by_section() -> Floats:
        values = game.target_values(game(excerpts[:scored]))
        return np.r_[values, np.full(len(firsts) - scored, np.median(values))]

    strength = np.abs(by_section() - np.median(by_section()))[sections]
    words = np.argsort(-strength, kind="stable")[:_MAX_SINGLE_WORDS]
    words = words[sections[words] < scored]
    masks = np.stack([fields != fields[words, None], excerpts[sections[words]]], axis=1)
    masks[np.arange(len(words)), :, words] = True, False
    values = allowance.values(game, masks.reshape(-1, game.size))
    words, whole = words[: len(values) // 2], by_section()  # Read last, as the scale may change.
    alone, without = values[: 2 * len(words)].reshape(-1, 2).T
    effects = ((whole - np.median(whole)) / np.bincount(sections))[sections]
    if len(words):
        drops = whole[sections[words]] - without
        effects /= np.sqrt(np.mean(drops**2)) or 1
        effects[words] = (_normalised(alone - np.median(alone)) + _normalised(drops)) / 2
    return np.asarray(effects)


def _by_occlusion(game: Game, allowance: Allowance) -> Floats:
    """Return effects from leaving parts out of the whole text, splitting those that matter most."""
    effects, intact = np.zeros(game.size), _intact(game)
    waiting: list[tuple[float, Indices]] = [(np.inf, np.arange(game.size))]

    def split() -> Iterator[Indices]:
        waiting.sort(key=lambda each: each[0])
        return (part for part in np.array_split(waiting.pop()[1], _OCCLUSION_PARTS) if len(part))

    for _ in range(_OCCLUSIONS // _OCCLUSION_PARTS):
        if not waiting:
            break
        parts = [*split()]
        drops = intact - allowance.values(game, game.without(parts))
        for part, drop in zip(parts, drops.tolist(), strict=False):
            effects[part] = drop / len(part)
            if len(part) > 1 and abs(drop) > game.resolution:
                waiting.append((abs(drop), part))
    return effects
