"""The method "exact": a glass box's own working, as an explanation."""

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
from whyso.methods.base import Cost, Diagnostics, Estimate, KeyFeatures
from whyso.methods.tokenwise import features_by_character


@dataclass(frozen=True)
class Exact:
    """Reads a glass box's steps, and shares each step's amount among the words that made it."""

    name: ClassVar[str] = "exact"
    scale: ClassVar[str] = "auto"

    def settings(self) -> dict[str, Value]:
        return {}

    def cost(self, features: int) -> Cost:
        """Return the calls needed: only the untouched input."""
        return Cost(1, 1, 1, by_masks=False)

    def attribute(self, game: Game, run: RunContext, runner: Runner) -> Estimate:
        """Return the weights, with the steps as their detail."""
        if not isinstance(model := runner.model, SupportsDecomposition):
            raise ModelError(
                f'The method "exact" reads a glass box, and {model.info.name} is not one. Use '
                '"lime", or train one with: whyso glassbox'
            )
        decomposition = model.decompose(str(game.segments.document.input))
        (owners,) = features_by_character(game.segments).values()
        scores, steps = decomposition.start, []
        values = np.zeros((len(scores), game.size))
        for text, spans, added in decomposition.steps:
            scores, amounts = scores + added, _contrast(added, game.versus)
            for start, end in spans:
                under = owners[start:end]
                np.add.at(values.T, under[under >= 0], amounts / len(spans) / len(under))
            features = {at for start, end in spans for at in owners[start:end].tolist()} - {-1}
            steps.append(AccountStep(text, float(amounts[game.target]), tuple(sorted(features))))

        powers = np.exp(scores - scores.max())
        adds_up = np.allclose(powers / powers.sum(), game.intact, rtol=1e-9, atol=1e-300)
        baseline = float(_contrast(decomposition.start, game.versus)[game.target])
        return Estimate(
            "log-odds" if len(scores) == 2 or game.versus is not None else "margin",
            game.targets,
            values[[*game.targets]],
            stderr=None,
            stopped="complete",
            detail=Account(baseline, tuple(steps)),
            diagnostics=Diagnostics(fit=float(adds_up), key_features=_largest_step(steps)),
        )


def _contrast(scores: Floats, versus: int | None) -> Floats:
    """Return the log-odds of two labels. Those of more are no sum, and the lead on the rest is."""
    if versus is not None:
        return np.asarray(scores - scores[versus])
    return np.asarray((scores - scores.mean()) * len(scores) / (len(scores) - 1))


def _largest_step(steps: list[AccountStep]) -> KeyFeatures:
    """Return all the words of the largest step, since it is undone only once they are all gone."""
    made = [step for step in steps if step.features and step.amount]
    best = max(made, key=lambda step: (step.amount > 0, abs(step.amount)), default=None)
    return KeyFeatures(best.features, 1 if best.amount > 0 else -1) if best else KeyFeatures((), 1)
