"""The method "counterfactual": the least change that flips the decision."""

from dataclasses import dataclass
from typing import ClassVar

from whyso.core.bodies import CounterfactualBody
from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.records import Value
from whyso.core.segments import Segments, SupportsSuggestions
from whyso.core.settings import check_count
from whyso.methods.base import Cost, SearchResult
from whyso.methods.search.goals import decision_to_reach
from whyso.methods.search.replacements import find_replacements
from whyso.methods.search.verdicts import judge_counterfactual
from whyso.methods.search.verify import search_and_verify, search_cost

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
        """Return the settings that an explanation records."""
        return {"candidates": int(self.candidates)}

    def cost(self, features: int) -> Cost:
        """Return the calls needed for this many features."""
        return search_cost(features, extra=min(self.candidates * features, _MAX_REPLACEMENT_CALLS))

    def search(self, game: Game, run: RunContext) -> SearchResult:
        """Choose any replacements, find the change, and check it."""
        goal, filler = decision_to_reach(game, self.name), game.segments.removal.filler
        replacements, calls_before = _stand_ins(game.segments), run.calls
        if isinstance(filler, SupportsSuggestions):
            replacements |= find_replacements(game, goal, filler, self.candidates, run)
            game = game.replacing(replacements)
        trials = run.budget.method - 1 - (run.calls - calls_before)
        result = search_and_verify(game, run, goal.margins, trials, keep=False)
        chosen, at_least, stopped = result.found.chosen, result.found.at_least, result.found.stopped
        # The search ruled out smaller changes with these words only.
        other_words_may_do = bool(filler) and len(chosen or ()) != 1
        if other_words_may_do:
            at_least = 1
            stopped = "budget" if stopped == "complete" else stopped
        body = CounterfactualBody(chosen, at_least, tuple(replacements[at] for at in chosen or ()))
        checks = judge_counterfactual(game, result, goal, other_words_may_do=other_words_may_do)
        return SearchResult(game, body, result.evidence, stopped, checks)


def _stand_ins(segments: Segments) -> dict[int, str]:
    """Return what takes the place of each feature, as a reader would see it."""
    removal = segments.removal
    written = {name: str(value) for name, value in removal.stand_ins.items() if value is not None}
    return {
        index: (removal.token or "") if feature.spans else written.get(str(feature.field), "")
        for index, feature in enumerate(segments.features)
    }
