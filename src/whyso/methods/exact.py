"""A glass box's own working, as an explanation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whyso.core.bodies import Account, AccountStep
from whyso.core.context import RunContext
from whyso.core.errors import ModelError
from whyso.core.game import Game
from whyso.core.model import SupportsDecomposition
from whyso.core.records import Value
from whyso.core.runner import Runner
from whyso.core.types import Floats
from whyso.methods.base import Cost, Estimate, Lead
from whyso.methods.tokenwise import owners_of


@dataclass(frozen=True)
class Exact:
    """Each step's amount is shared among the words that made it. Nothing is sampled."""

    name: ClassVar[str] = "exact"
    scale: ClassVar[str] = "auto"

    def settings(self) -> dict[str, Value]:
        return {}

    def cost(self, features: int) -> Cost:
        return Cost(1, 1, 1, by_masks=False)

    def attribute(self, game: Game, run: RunContext, runner: Runner) -> Estimate:
        target = game.target
        if not isinstance(model := runner.model, SupportsDecomposition):
            raise ModelError(
                f'The method "exact" reads a glass box, and {model.info.name} is not one. Use '
                '"lime", or train one with: whyso glassbox'
            )
        text = str(game.segments.document.input)
        (owners,) = owners_of(game.segments).values()

        def contrast(scores: Floats) -> Floats:
            """Of two labels, log-odds. Of more, those are no sum, and a lead over the mean is."""
            if game.versus is not None:
                return np.asarray(scores - scores[game.versus])
            return np.asarray((scores - scores.mean()) * len(scores) / (len(scores) - 1))

        working, steps = model.decompose(text), []
        values = np.zeros((len(working.start), game.size))
        for found, spans, adds in working.steps:
            for start, end in spans:
                under = owners[start:end]
                share = contrast(adds) / len(spans) / len(under)
                np.add.at(values.T, under[under >= 0], share)
            features = {at for start, end in spans for at in owners[start:end].tolist()} - {-1}
            steps.append(AccountStep(found, float(contrast(adds)[target]), tuple(sorted(features))))

        scores = sum((adds for _, _, adds in working.steps), working.start)
        powers = np.exp(scores - scores.max())
        adds_up = np.allclose(powers / powers.sum(), game.intact, rtol=1e-9, atol=1e-300)
        in_odds = len(scores) == 2 or game.versus is not None
        return Estimate(
            game.scale,
            game.targets,
            values[[*game.targets]],
            None,
            "complete",
            fit=float(adds_up),
            lead=_lead(steps),
            measure="log-odds" if in_odds else "margin",
            account=Account(float(contrast(working.start)[target]), tuple(steps)),
        )


def _lead(steps: list[AccountStep]) -> Lead:
    """A step is undone only once all its words are gone, repeats included."""
    made = [step for step in steps if step.features and step.amount]
    best = max(made, key=lambda step: (step.amount > 0, abs(step.amount)), default=None)
    return Lead(best.features, 1 if best.amount > 0 else -1) if best else Lead((), 1)
