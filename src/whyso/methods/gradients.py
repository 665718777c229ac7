"""Saliency, gradient × input and integrated gradients, at the word embeddings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whyso.core.bodies import IntegrationPath, Internals
from whyso.core.context import RunContext
from whyso.core.errors import SettingError, quote
from whyso.core.game import Game
from whyso.core.internals import EmbeddingGradients, GradientTarget, SupportsGradients
from whyso.core.records import ResultWarning, Value
from whyso.core.runner import Runner
from whyso.core.scales import check_scale
from whyso.core.settings import check_count, check_positive
from whyso.core.types import Floats
from whyso.methods.base import Cost, Estimate
from whyso.methods.quadrature import FIRST_STEPS, Integral, adaptive, gauss_legendre
from whyso.methods.tokenwise import TokenToFeatureMap, capable

_DEFAULT_CAP = 500
_MOST_STEPS = 10_000


@dataclass(frozen=True, kw_only=True)
class Saliency:
    """The length of the score's gradient at each token. It has no sign."""

    name: ClassVar[str] = "saliency"
    signed: ClassVar[bool] = False

    scale: str = "auto"

    def __post_init__(self) -> None:
        check_scale(self.scale)

    def settings(self) -> dict[str, Value]:
        return {"scale": self.scale}

    def cost(self, features: int) -> Cost:
        return Cost(2, 2, 2, by_masks=False)

    def attribute(self, game: Game, run: RunContext, runner: Runner) -> Estimate:
        slopes, shares = _slopes(game, runner, self.name)
        with runner.charging(1):
            lengths, times_input = slopes.at_input()
        per_token = times_input if self.signed else lengths
        return Estimate(
            game.scale,
            (game.target,),
            shares(per_token)[None],
            None,
            "complete",
            measure=None if self.signed else "gradient",
            inside=Internals(
                signed=self.signed, class_specific=True, elsewhere=shares.elsewhere(per_token)
            ),
        )


@dataclass(frozen=True, kw_only=True)
class GradientXInput(Saliency):
    """The gradient times the embedding: a first-order guess at the effect of zeroing it."""

    name: ClassVar[str] = "gradient-x-input"
    signed: ClassVar[bool] = True


@dataclass(frozen=True, kw_only=True)
class IntegratedGradients:
    """The gradient summed along the line from a baseline to the input (Sundararajan et al. 2017).

    Args:
        steps: So many Gauss-Legendre nodes. By default, steps are added where the path is
            rough, until the completeness gap is within `tolerance`.
        baseline: What stands in for each feature's tokens at the start: "mask", "pad", "unk", or
            an entry of the vocabulary. "auto" is the first of those three that there is.
        tolerance: For the gap, as a share of how far the score moves along the path.
        scale: "log-odds", "probability" or "auto".
    """

    name: ClassVar[str] = "integrated-gradients"

    steps: int | None = None
    baseline: str = "auto"
    tolerance: float = 0.01
    scale: str = "auto"

    def __post_init__(self) -> None:
        check_scale(self.scale)
        check_positive("tolerance", self.tolerance)
        if self.steps is not None and check_count("steps", self.steps, least=1) > _MOST_STEPS:
            raise SettingError(f"Give at most {_MOST_STEPS:,} steps, or leave `steps` out.")
        if not isinstance(self.baseline, str):
            raise SettingError(
                f'baseline must name a token, as "pad" does, not {quote(self.baseline)}.'
            )

    def settings(self) -> dict[str, Value]:
        return {
            "steps": self.steps and int(self.steps),
            "baseline": self.baseline,
            "tolerance": float(self.tolerance),
            "scale": self.scale,
        }

    def cost(self, features: int) -> Cost:
        if self.steps:
            calls = self.steps + 2
            return Cost(calls, calls, calls, by_masks=False)
        return Cost(FIRST_STEPS + 1, _MOST_STEPS, _DEFAULT_CAP, by_masks=False)

    def attribute(self, game: Game, run: RunContext, runner: Runner) -> Estimate:
        slopes, shares = _slopes(game, runner, self.name)
        with runner.charging(0):
            baseline = slopes.set_baseline(self.baseline, shares.covered)

        def along(steps: Floats) -> tuple[Floats, Floats]:
            run.progress.expect(run.calls + len(steps))
            values, per_token = zip(*_batched(slopes, steps, runner), strict=True)
            return np.concatenate(values), np.concatenate(per_token)

        if self.steps:
            with runner.charging(1):
                start = float(slopes.values(np.zeros(1))[0])
            end = float(game.target_values(game.intact[None])[0])
            found = gauss_legendre(along, self.steps, start, end)
        else:
            found = adaptive(along, self.tolerance, run.budget.method - 1, run.seconds_left)
        gap = float(found.shares.sum() - found.change)
        path = IntegrationPath(baseline, found.steps, found.change, gap)
        return Estimate(
            game.scale,
            (game.target,),
            shares(found.shares)[None],
            None,
            "complete",
            inside=Internals(signed=True, class_specific=True, elsewhere=0.0, path=path),
            warnings=tuple(self._warnings(found, gap)),
        )

    def _warnings(self, found: Integral, gap: float) -> Iterator[ResultWarning]:
        if abs(gap) > self.tolerance * found.reach:
            way_out = "Leave `steps` out" if self.steps else "Raise the budget or the time"
            yield ResultWarning(
                "incomplete",
                f"After {found.steps:,} steps the weights miss the change that they should add up "
                f"to, {found.change:.3g}, by {abs(gap):.3g}. {way_out}.",
            )


def _slopes(
    game: Game, runner: Runner, method: str
) -> tuple[EmbeddingGradients, TokenToFeatureMap]:
    model = capable(runner.model, SupportsGradients, method)  # type: ignore[type-abstract]
    focus = GradientTarget(game.target, game.versus, game.scale)
    with runner.charging(0):
        slopes = model.slopes(game.segments.document, focus)
    return slopes, TokenToFeatureMap(slopes.tokens, game.segments)


def _batched(
    slopes: EmbeddingGradients, steps: Floats, runner: Runner
) -> Iterator[tuple[Floats, Floats]]:
    for start in range(0, len(steps), slopes.batch_size):
        some = steps[start : start + slopes.batch_size]
        with runner.charging(len(some)):
            found = slopes.along(some)
        yield found
