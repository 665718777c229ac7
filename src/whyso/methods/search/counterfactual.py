"""The method "counterfactual": the least change that flips the decision."""

from dataclasses import dataclass
from itertools import compress
from typing import ClassVar

import numpy as np

from whyso.core.bodies import CounterfactualBody
from whyso.core.context import RunContext
from whyso.core.decision import Decision
from whyso.core.errors import InputError, quote
from whyso.core.game import Game
from whyso.core.records import Value, value_text
from whyso.core.segments import Segments, SupportsSuggestions
from whyso.core.settings import check_count
from whyso.methods.base import Cost, SearchResult
from whyso.methods.search.goals import decision_to_reach
from whyso.methods.search.smallest import find_smallest_set, search_cost
from whyso.methods.search.verdicts import judge_counterfactual

_MAX_REPLACEMENT_CALLS = 200  # Added to the default budget. More try rarer words in a long text.


@dataclass(frozen=True, kw_only=True)
class Counterfactual:
    """A search for the fewest features whose removal flips the decision.

    Under removal="fill", words are replaced by others that a masked language model suggests. The
    explanation has `chosen` features and an `edited` input, and no weights.

    Args:
        candidates: How many suggested words to consider for each place.

    Raises:
        SettingError: If `candidates` is not a whole number from 1 up.

    Examples:
        >>> def liked(texts):
        ...     return [[0.1, 0.9] if "good" in text else [0.8, 0.2] for text in texts]
        >>> whyso.explain(liked, "a good film", method=whyso.Counterfactual()).edited()
        'a film'
    """

    name: ClassVar[str] = "counterfactual"
    scale: ClassVar[str] = "auto"

    candidates: int = 20

    def __post_init__(self) -> None:
        check_count("candidates", self.candidates, least=1)

    def settings(self) -> dict[str, Value]:
        return {"candidates": int(self.candidates)}

    def cost(self, features: int) -> Cost:
        return search_cost(features, extra=min(self.candidates * features, _MAX_REPLACEMENT_CALLS))

    def search(self, game: Game, run: RunContext) -> SearchResult:
        """Choose any replacements, find the change, and check it."""
        goal, filler = decision_to_reach(game, self.name), game.segments.removal.filler
        replacements, calls_before = _stand_ins(game.segments), run.calls
        if isinstance(filler, SupportsSuggestions):
            replacements |= _find_replacements(game, goal, filler, self.candidates, run)
            game = game.replacing(replacements)
        trials = run.budget.method - 1 - (run.calls - calls_before)
        found = find_smallest_set(game, run, goal.margins, trials, keep=False)
        chosen, at_least, stopped = found.chosen, found.at_least, found.stopped
        # The search ruled out smaller changes with these words only.
        other_words_may_do = bool(filler) and len(chosen or ()) != 1
        if other_words_may_do:
            at_least = 1
            stopped = "budget" if stopped == "complete" else stopped
        body = CounterfactualBody(chosen, at_least, tuple(replacements[at] for at in chosen or ()))
        checks = judge_counterfactual(game, found, goal, other_words_may_do=other_words_may_do)
        return SearchResult(game, body, found.evidence, stopped, checks)


def _stand_ins(segments: Segments) -> dict[int, str]:
    """Return what takes the place of each feature, as a reader would see it."""
    removal = segments.removal
    written = {
        name: value_text(value) for name, value in removal.stand_ins.items() if value is not None
    }
    return {
        index: (removal.token or "") if feature.spans else written.get(str(feature.field), "")
        for index, feature in enumerate(segments.features)
    }


def _find_replacements(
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
