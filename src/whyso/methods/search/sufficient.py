"""The fewest features that are enough on their own (after Carter et al. 2019)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whyso.core.bodies import SufficientBody
from whyso.core.context import RunContext
from whyso.core.decision import TINY
from whyso.core.game import Game
from whyso.core.records import Value
from whyso.core.settings import check_between
from whyso.core.types import Floats, Scores
from whyso.methods.base import Cost, SearchResult
from whyso.methods.search.goals import to_hold
from whyso.methods.search.verify import Wording, search_and_verify, search_cost

_WORDING = Wording("set", "is enough", "member")


@dataclass(frozen=True, kw_only=True)
class Sufficient:
    """Searches for the fewest features that give the same decision with all others left out.

    Args:
        confidence: The share of the decision's probability that must remain; of a model without
            probabilities, the share of its lead. With 0, the decision alone counts.
    """

    name: ClassVar[str] = "sufficient"
    scale: ClassVar[str] = "auto"

    confidence: float = 0.9

    def __post_init__(self) -> None:
        check_between("confidence", self.confidence, 0, 1)

    def settings(self) -> dict[str, Value]:
        return {"confidence": float(self.confidence)}

    def cost(self, features: int) -> Cost:
        return search_cost(features)

    def search(self, game: Game, run: RunContext) -> SearchResult:
        stand = to_hold(game, self.name)
        decider, intact = stand.decision_rule, game.intact[None]
        (lead,) = stand.margins(intact)

        def chance(scores: Scores) -> Floats:
            return scores[:, stand.label] if stand.side > 0 else 1 - scores[:, stand.label]

        def margins(scores: Scores) -> Floats:
            if decider.probabilities:
                kept = decider.odds(chance(scores)) - decider.odds(self.confidence * chance(intact))
            else:
                kept = stand.margins(scores) - self.confidence * lead
            return np.asarray(np.minimum(stand.margins(scores), kept + TINY))

        # The untouched input is paid for already, but it may never be among the trials.
        trials = run.budget.method - 1 - (run.budget.method <= 2**game.size)
        result = search_and_verify(
            game, margins, _WORDING, keeping=True, trials=trials, run=run, rng=run.rng
        )
        body = SufficientBody(result.chosen, result.found.at_least, float(self.confidence))
        return SearchResult(
            game=game,
            body=body,
            evidence=result.evidence,
            stopped=result.found.stopped,
            checks=result.checks,
            verdict=result.verdict,
        )
