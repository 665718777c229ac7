"""What a counterfactual and a sufficient set share: their cost, their evidence and their checks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.records import Evidence
from whyso.core.types import Floats, Masks, Scores
from whyso.methods.base import Checks, Cost
from whyso.methods.checks import STABLE, measured_check, skipped_check, stable_for_sure
from whyso.methods.search.smallest import Smallest, each_less, smallest

_CAP = 500
_CAP_PER_FEATURE = 6
_SHOWN = 6


class Wording(NamedTuple):
    thing: str
    does: str
    part: str


class Verified(NamedTuple):
    found: Smallest
    evidence: tuple[Evidence, ...]
    checks: Checks
    verdict: str

    @property
    def chosen(self) -> tuple[int, ...] | None:
        return tuple(np.flatnonzero(self.found.members).tolist()) if self.found.works else None


def search_cost(features: int, extra: int = 0) -> Cost:
    """One call beyond the subsets runs the result again, alone."""
    complete = 2**features + 1 + extra
    cap = max(_CAP, _CAP_PER_FEATURE * features) + extra
    return Cost(min(features + 10, complete), complete, min(cap, complete))


def search_and_verify(
    game: Game,
    margins: Callable[[Scores], Floats],
    wording: Wording,
    *,
    keeping: bool,
    trials: int,
    run: RunContext,
    rng: np.random.Generator,
) -> Verified:
    """The fewest features that give a margin above 0, when they alone are kept or are changed."""

    def masks_of(sets: Masks) -> Masks:
        return sets if keeping else ~sets

    def ask(sets: Masks) -> Floats:
        return margins(game(masks_of(sets)))

    found = smallest(ask, game.size, trials, run, rng)
    mask = masks_of(found.members)
    if not found.works:
        return Verified(
            found, (game.evidence("nearest", mask),), *_none_found(game, found, wording)
        )
    fewer = each_less(found.members)
    shown = masks_of(fewer)[game.knows(masks_of(fewer))][:_SHOWN] if len(fewer) else fewer
    shown = shown[~shown.all(axis=1)]
    evidence = (game.evidence("found", mask), *(game.evidence("one-less", each) for each in shown))
    # As a text and alone, since a batch or a shortcut may round otherwise.
    holds = bool(margins(game.rescore(mask))[0] > 0)
    return Verified(found, evidence, *_judged(game, found, wording, holds=holds))


def _judged(game: Game, found: Smallest, wording: Wording, *, holds: bool) -> tuple[Checks, str]:
    thing, does, part = wording
    if found.proven:
        stable = stable_for_sure(game, f"every smaller {thing} was run, so no seed can find one")
    else:
        stable = skipped_check(
            STABLE, f"not every smaller {thing} was run, so another seed may find one"
        )
    fits = measured_check(
        float(holds), 1.0, f"run again on its own, it {does if holds else 'fails'}"
    )
    if found.lean:
        matters = measured_check(
            1.0,
            1.0,
            f"it was run without each {part}, and needs them all"
            if found.members.any()
            else f"it has no {part} to spare",
        )
    else:
        matters = skipped_check(
            1.0, f"the budget or the time ran out before it was run without each {part}"
        )
    if not holds:
        verdict = f"Do not rely on this {thing}: it is so close to the line that rounding decides."
    elif not found.lean:
        verdict = (
            f"This {thing} {does}, but a part of it may be needless. Give it more calls or time."
        )
    elif found.proven:
        verdict = f"This {thing} {does}, and there is no smaller one."
    else:
        verdict = (
            f"This {thing} {does}, and needs every {part}. A larger budget may find a smaller one."
        )
    return Checks(stable, fits, matters), verdict


def _none_found(game: Game, found: Smallest, wording: Wording) -> tuple[Checks, str]:
    thing, does, _ = wording
    nothing = skipped_check(1.0, f"there is no {thing} to check")
    if found.proven:
        stable = stable_for_sure(game, f"every {thing} of this kind was run")
        return Checks(
            stable, nothing, nothing
        ), f"No {thing} of this kind {does}: every one was run."
    stable = skipped_check(STABLE, f"not every {thing} was run, so another seed may find one")
    verdict = f"No {thing} that {does} was found, but there may be one. Try a larger budget."
    return Checks(stable, nothing, nothing), verdict
