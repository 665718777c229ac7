"""What a counterfactual and a sufficient set share: their cost, their search and its evidence."""

from collections.abc import Callable
from typing import NamedTuple

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.records import Evidence
from whyso.core.types import Floats, Masks, Scores
from whyso.methods.base import Cost
from whyso.methods.search.smallest import SmallestSet, find_smallest_set, without_each_member

# More calls find or rule out a smaller set more often.
_DEFAULT_CALLS = 500
_DEFAULT_CALLS_PER_FEATURE = 6
_MAX_SUBSETS_SHOWN = 6


class VerifiedSet(NamedTuple):
    """A search's result, with its evidence, and whether it `holds` when it is run again alone."""

    found: SmallestSet
    evidence: tuple[Evidence, ...]
    holds: bool


def search_cost(features: int, extra: int = 0) -> Cost:
    """Return the cost of a search. One call beyond the subsets runs its result again."""
    complete = 2**features + 1 + extra
    default = max(_DEFAULT_CALLS, _DEFAULT_CALLS_PER_FEATURE * features) + extra
    return Cost(min(features + 10, complete), complete, min(default, complete))


def search_and_verify(
    game: Game, run: RunContext, margins: Callable[[Scores], Floats], trials: int, *, keep: bool
) -> VerifiedSet:
    """Find the fewest features that give a margin above 0 when they alone are kept, or changed."""

    def masks_of(sets: Masks) -> Masks:
        return sets if keep else ~sets

    found = find_smallest_set(lambda sets: margins(game(masks_of(sets))), game.size, trials, run)
    mask = masks_of(found.members)
    if not found.works:
        return VerifiedSet(found, (game.evidence("nearest", mask),), holds=False)
    subsets = masks_of(without_each_member(found.members))
    shown = subsets[game.knows(subsets)][:_MAX_SUBSETS_SHOWN] if len(subsets) else subsets
    shown = shown[~shown.all(axis=1)]
    evidence = (game.evidence("found", mask), *(game.evidence("one-less", each) for each in shown))
    # As a text and alone, since a batch or a mask scorer may round otherwise.
    return VerifiedSet(found, evidence, holds=bool(margins(game.rescore(mask))[0] > 0))
