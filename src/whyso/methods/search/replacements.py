"""Choosing a replacement for each word, among a masked language model's suggestions."""

from itertools import compress

import numpy as np

from whyso.core.context import RunContext
from whyso.core.decision import Decision
from whyso.core.errors import InputError, quote
from whyso.core.game import Game
from whyso.core.segments import Segments, SupportsSuggestions


def find_replacements(
    game: Game, goal: Decision, filler: SupportsSuggestions, count: int, run: RunContext
) -> dict[int, str]:
    """Return, for each feature, the one of `count` suggestions that moves the decision most.

    Words are tried one at a time, the likeliest first, until one flips the decision. Enough of the
    budget is left to try the best of them together.
    """
    choices = _suggestions(game.segments, filler, count)
    best = {index: words[0] for index, words in choices.items()}
    highest, moved = np.full(game.size, -np.inf), np.zeros(game.size)
    (start,) = goal.margins(game.intact[None])
    calls_left = min(run.budget.method * 3 // 5, run.budget.method - 2 * game.size - 10)
    for rank in range(count):
        places = [index for index, words in choices.items() if rank < len(words)]
        if rank >= 2:
            # Where calls are short, they go to the places that have moved the model most.
            share = max(1, calls_left // (count - rank))
            places = sorted(places, key=lambda index: -moved[index])[:share]
        if not places or len(places) > calls_left or (rank and run.seconds_left() <= 0):
            break
        words = {index: choices[index][rank] for index in places}
        masks = game.without([[index] for index in places])
        margins = goal.margins(game.replacing(words)(masks))
        calls_left -= len(places)
        best |= {at: words[at] for at in compress(places, margins > highest[places])}
        highest[places] = np.maximum(highest[places], margins)
        moved[places] = np.maximum(moved[places], np.abs(margins - start))
        if margins.max() > 0:
            break
    return best


def _suggestions(
    segments: Segments, filler: SupportsSuggestions, count: int
) -> dict[int, list[str]]:
    choices: dict[int, list[str]] = {}
    for layout in segments.layouts.values():
        owners, firsts = np.unique(layout.owners, return_index=True)
        owners, firsts = owners[owners >= 0].tolist(), firsts[owners >= 0].tolist()
        for at in firsts:
            if len(layout.pieces[at].split()) > 1:
                raise InputError(
                    f"A counterfactual replaces single words, not {quote(layout.pieces[at])}. "
                    'Use the unit "word", or the removal "delete".'
                )
        choices.update(zip(owners, filler.suggest(layout, firsts, count), strict=True))
    return choices
