"""Saliency, gradient × input and integrated gradients, at the word embeddings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whyso.core.bodies import Inside, Path
from whyso.core.capture import Differentiates, Focus, Slopes
from whyso.core.errors import SettingError, brief
from whyso.core.objective import Objective, check_scale
from whyso.core.records import Notice, Value
from whyso.core.runner import Runner
from whyso.core.settings import check_count, check_positive
from whyso.core.types import Floats
from whyso.methods.base import Allowance, Cost, Estimate
from whyso.methods.quadrature import FIRST_STEPS, Integral, adaptive, gauss_legendre
from whyso.methods.tokenwise import Shares, capable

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

    def estimate(
        self, objective: Objective, allowance: Allowance, rng: np.random.Generator
    ) -> Estimate:
        slopes, shares = _slopes(objective, self.name)
        with objective.game.runner.charging(1):
            lengths, times_input = slopes.at_input()
        per_token = times_input if self.signed else lengths
        return Estimate(
            objective.scale,
            (objective.target,),
            shares(per_token)[None],
            None,
            "complete",
            measure=None if self.signed else "gradient",
            inside=Inside(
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
                f'baseline must name a token, as "pad" does, not {brief(self.baseline)}.'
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

    def estimate(
        self, objective: Objective, allowance: Allowance, rng: np.random.Generator
    ) -> Estimate:
        runner = objective.game.runner
        slopes, shares = _slopes(objective, self.name)
        with runner.charging(0):
            baseline = slopes.set_baseline(self.baseline, shares.covered)

        def along(steps: Floats) -> tuple[Floats, Floats]:
            allowance.announce(runner.calls + len(steps))
            values, per_token = zip(*_batched(slopes, steps, runner), strict=True)
            return np.concatenate(values), np.concatenate(per_token)

        if self.steps:
            with runner.charging(1):
                start = float(slopes.values(np.zeros(1))[0])
            end = float(objective.focus(objective.game.intact[None])[0])
            found = gauss_legendre(along, self.steps, start, end)
        else:
            found = adaptive(along, self.tolerance, allowance.calls - 1, allowance.seconds_left)
        gap = float(found.shares.sum() - found.change)
        path = Path(baseline, found.steps, found.change, gap)
        return Estimate(
            objective.scale,
            (objective.target,),
            shares(found.shares)[None],
            None,
            "complete",
            inside=Inside(signed=True, class_specific=True, elsewhere=0.0, path=path),
            warnings=tuple(self._warnings(found, gap)),
        )

    def _warnings(self, found: Integral, gap: float) -> Iterator[Notice]:
        if abs(gap) > self.tolerance * found.reach:
            way_out = "Leave `steps` out" if self.steps else "Raise the budget or the time"
            yield Notice(
                "incomplete",
                f"After {found.steps:,} steps the weights miss the change that they should add up "
                f"to, {found.change:.3g}, by {abs(gap):.3g}. {way_out}.",
            )


def _slopes(objective: Objective, method: str) -> tuple[Slopes, Shares]:
    game = objective.game
    model = capable(objective, Differentiates, method)  # type: ignore[type-abstract]
    focus = Focus(objective.target, objective.versus, objective.scale)
    with game.runner.charging(0):
        slopes = model.slopes(game.segments.document, focus)
    return slopes, Shares(slopes.tokens, game.segments)


def _batched(slopes: Slopes, steps: Floats, runner: Runner) -> Iterator[tuple[Floats, Floats]]:
    for start in range(0, len(steps), slopes.batch_size):
        some = steps[start : start + slopes.batch_size]
        with runner.charging(len(some)):
            found = slopes.along(some)
        yield found
