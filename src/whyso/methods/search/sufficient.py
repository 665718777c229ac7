"""The method "sufficient": the fewest features that are enough on their own."""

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
from whyso.methods.search.goals import decision_to_hold
from whyso.methods.search.smallest import find_smallest_set, search_cost
from whyso.methods.search.verdicts import judge_set


@dataclass(frozen=True, kw_only=True)
class Sufficient:
    """A search for the fewest features that alone give the decision (after Carter et al. 2019).

    The explanation has `chosen` features, and no weights.

    Args:
        confidence: The share of the decision's probability that must remain; of a model without
            probabilities, the share of its lead. With 0, the decision alone counts.

    Raises:
        SettingError: If `confidence` is not a number from 0 to 1.

    Examples:
        >>> def liked(texts):
        ...     return [[0.1, 0.9] if "good" in text else [0.8, 0.2] for text in texts]
        >>> why = whyso.explain(liked, "a good film", method=whyso.Sufficient(confidence=0.95))
        >>> [feature.text for feature in why.chosen]
        ['good']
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
        """Find the set, and check it."""
        decision, intact = decision_to_hold(game, self.name), game.intact[None]
        rule, (lead,) = decision.decision_rule, decision.margins(intact)

        def probability(scores: Scores) -> Floats:
            return scores[:, decision.label] if decision.side > 0 else 1 - scores[:, decision.label]

        def margins(scores: Scores) -> Floats:
            if rule.probabilities:
                needed = self.confidence * probability(intact)
                surplus = rule.odds(probability(scores)) - rule.odds(needed)
            else:
                surplus = decision.margins(scores) - self.confidence * lead
            return np.asarray(np.minimum(decision.margins(scores), surplus + TINY))

        # The untouched input is paid for already, but it may never be among the trials.
        trials = run.budget.method - (2 if run.budget.method <= 2**game.size else 1)
        found = find_smallest_set(game, run, margins, trials, keep=True)
        body = SufficientBody(found.chosen, found.at_least, float(self.confidence))
        checks = judge_set(game, found, noun="set", does="is enough", part="member")
        return SearchResult(game, body, found.evidence, found.stopped, checks)
