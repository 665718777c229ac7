"""The least change that flips the decision."""

from dataclasses import dataclass
from typing import ClassVar

from whyso.core.bodies import CounterfactualBody
from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.records import Value
from whyso.core.segments import Segments, SupportsSuggestions
from whyso.core.settings import check_count
from whyso.methods.base import Cost, SearchResult
from whyso.methods.checks import STABLE, skipped_check
from whyso.methods.search.goals import aim_of, to_reach
from whyso.methods.search.replacements import best_replacements
from whyso.methods.search.verify import Wording, search_and_verify, search_cost

_MOST_CANDIDATES = 200
_WITH_THESE_WORDS = {
    True: "This change {}, and needs every edit. Other words may do it with fewer.",
    False: "No change that {} was found. Try more candidates, or deleting.",
}


@dataclass(frozen=True, kw_only=True)
class Counterfactual:
    """Searches for the fewest features whose removal flips the decision.

    Under removal="fill", words give way to others that a masked language model suggests.

    Args:
        candidates: How many such words to consider for each place.
    """

    name: ClassVar[str] = "counterfactual"
    scale: ClassVar[str] = "auto"

    candidates: int = 20

    def __post_init__(self) -> None:
        check_count("candidates", self.candidates, least=1)

    def settings(self) -> dict[str, Value]:
        return {"candidates": int(self.candidates)}

    def cost(self, features: int) -> Cost:
        return search_cost(features, extra=min(self.candidates * features, _MOST_CANDIDATES))

    def search(self, game: Game, run: RunContext) -> SearchResult:
        stand = to_reach(game, self.name)
        filler, trials = game.segments.removal.filler, run.budget.method - 1
        replacements, does = _stand_ins(game.segments), aim_of(stand, game)
        if isinstance(filler, SupportsSuggestions):
            before = run.calls
            replacements |= best_replacements(game, stand, filler, self.candidates, run)
            game = game.replacing(replacements)
            trials -= run.calls - before
        result = search_and_verify(
            game,
            stand.margins,
            Wording("change", does, "edit"),
            keeping=False,
            trials=trials,
            run=run,
            rng=run.rng,
        )
        checks, verdict, found = result.checks, result.verdict, result.found
        at_least, stopped = found.at_least, found.stopped
        if filler and not (found.works and found.members.sum() == 1):
            # The search ruled out smaller changes with these words only.
            at_least, stopped = 1, "budget" if stopped == "complete" else stopped
            reason = "other words than those tried may make a smaller change"
            checks = checks._replace(stable=skipped_check(STABLE, reason))
            if found.proven and checks.fits.passed is not False:
                verdict = _WITH_THESE_WORDS[found.works].format(does)
        chosen = result.chosen
        body = CounterfactualBody(chosen, at_least, tuple(replacements[at] for at in chosen or ()))
        return SearchResult(
            game=game,
            body=body,
            evidence=result.evidence,
            stopped=stopped,
            checks=checks,
            verdict=verdict,
        )


def _stand_ins(segments: Segments) -> dict[int, str]:
    """What takes the place of each feature, as a reader would see it."""
    removal = segments.removal
    written = {
        name: "" if value is None else str(value) for name, value in removal.stand_ins.items()
    }
    return {
        index: removal.token or "" if feature.spans else written.get(str(feature.field), "")
        for index, feature in enumerate(segments.features)
    }
