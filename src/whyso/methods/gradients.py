"""Saliency, gradient × input and integrated gradients, at the word embeddings."""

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
from whyso.methods.quadrature import FIRST_STEPS, PathIntegral, adaptive_simpson, gauss_legendre
from whyso.methods.tokenwise import TokenToFeatureMap, require_capability

_DEFAULT_MAX_CALLS = 500  # More would close the gap on a very rough path, and take longer.
_MAX_STEPS = 10_000


@dataclass(frozen=True, kw_only=True)
class Saliency:
    """The length of the score's gradient at each token. It has no sign."""

    name: ClassVar[str] = "saliency"
    signed: ClassVar[bool] = False

    scale: str = "auto"

    def __post_init__(self) -> None:
        check_scale(self.scale)

    def settings(self) -> dict[str, Value]:
        """Return the settings that an explanation records."""
        return {"scale": self.scale}

    def cost(self, features: int) -> Cost:
        """Return the calls needed: the untouched input, and one gradient."""
        return Cost(2, 2, 2, by_masks=False)

    def attribute(self, game: Game, run: RunContext, runner: Runner) -> Estimate:
        """Take the gradient at the input, and sum it over each feature's tokens."""
        gradients, tokens = _open_gradients(game, runner, self.name)
        with runner.charging(1):
            lengths, times_input = gradients.at_input()
        per_token = times_input if self.signed else lengths
        elsewhere = tokens.uncovered_share(per_token)
        return Estimate(
            game.scale if self.signed else "gradient",
            (game.target,),
            tokens.feature_weights(per_token)[None],
            detail=Internals(signed=self.signed, class_specific=True, elsewhere=elsewhere),
        )


@dataclass(frozen=True, kw_only=True)
class GradientXInput(Saliency):
    """The gradient times the embedding: a first-order guess at the effect of zeroing it."""

    name: ClassVar[str] = "gradient-x-input"
    signed: ClassVar[bool] = True


@dataclass(frozen=True, kw_only=True)
class IntegratedGradients:
    """The gradient summed along the line from a baseline to the input (Sundararajan et al. 2017).

    It needs a transformers classifier of text. The weights add up to the score's change along
    that line, but for a gap that the explanation reports as `inside.path.gap`.

    Args:
        steps: The number of Gauss-Legendre nodes, up to 10,000. By default, steps are added where
            the path is rough, until the gap is within `tolerance`.
        baseline: What stands in for each feature's tokens at the start: "mask", "pad", "unk", or
            an entry of the vocabulary. "auto" is the first of those three that there is.
        tolerance: The largest gap, as a share of how far the score moves along the path.
        scale: "log-odds", "probability", or "auto" for log-odds where the model has them.

    Raises:
        SettingError: If a setting is of the wrong type or out of range.

    Examples:
        >>> model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
        >>> why = whyso.explain(model, "a great film", method=whyso.IntegratedGradients(steps=20))
        >>> why.top(1)[0].text, why.inside.path.steps
        ('great', 20)
    """

    name: ClassVar[str] = "integrated-gradients"

    steps: int | None = None
    baseline: str = "auto"
    tolerance: float = 0.01
    scale: str = "auto"

    def __post_init__(self) -> None:
        check_scale(self.scale)
        check_positive("tolerance", self.tolerance)
        if self.steps is not None and check_count("steps", self.steps, least=1) > _MAX_STEPS:
            raise SettingError(f"Give at most {_MAX_STEPS:,} steps, or leave `steps` out.")
        if not isinstance(self.baseline, str):
            raise SettingError(
                f'baseline must name a token, as "pad" does, not {quote(self.baseline)}.'
            )

    def settings(self) -> dict[str, Value]:
        """Return the settings that an explanation records."""
        return {
            "steps": self.steps and int(self.steps),
            "baseline": self.baseline,
            "tolerance": float(self.tolerance),
            "scale": self.scale,
        }

    def cost(self, features: int) -> Cost:
        """Return the calls needed: one per step, and the ends of the path."""
        if self.steps:
            calls = self.steps + 2
            return Cost(calls, calls, calls, by_masks=False)
        return Cost(FIRST_STEPS + 1, _MAX_STEPS, _DEFAULT_MAX_CALLS, by_masks=False)

    def attribute(self, game: Game, run: RunContext, runner: Runner) -> Estimate:
        """Integrate each token's share of the slope, and sum it over each feature's tokens."""
        gradients, tokens = _open_gradients(game, runner, self.name)
        with runner.charging(0):
            baseline = gradients.set_baseline(self.baseline, tokens.covered)

        def integrand(steps: Floats) -> tuple[Floats, Floats]:
            run.progress.expect(run.calls + len(steps))
            results, size = [], gradients.batch_size
            for batch in np.split(steps, range(size, len(steps), size)):
                with runner.charging(len(batch)):
                    results.append(gradients.along_path(batch))
            values, per_token = zip(*results, strict=True)
            return np.concatenate(values), np.concatenate(per_token)

        if self.steps:
            with runner.charging(1):
                start = float(gradients.values(np.zeros(1))[0])
            end = float(game.target_values(game.intact[None])[0])
            integral = gauss_legendre(integrand, self.steps, start, end)
        else:
            max_steps = run.budget.method - 1
            integral = adaptive_simpson(integrand, self.tolerance, max_steps, run.seconds_left)
        gap = float(integral.shares.sum() - integral.change)
        path = IntegrationPath(baseline, integral.steps, integral.change, gap)
        return Estimate(
            game.scale,
            (game.target,),
            tokens.feature_weights(integral.shares)[None],
            detail=Internals(signed=True, class_specific=True, elsewhere=0.0, path=path),
            warnings=self._warn_of_gap(integral, gap),
        )

    def _warn_of_gap(self, integral: PathIntegral, gap: float) -> tuple[ResultWarning, ...]:
        if not abs(gap) > self.tolerance * integral.value_range:
            return ()
        remedy = "Leave `steps` out" if self.steps else "Raise the budget or the time"
        message = (
            f"After {integral.steps:,} steps the weights miss the change that they should add up "
            f"to, {integral.change:.3g}, by {abs(gap):.3g}. {remedy}."
        )
        return (ResultWarning("incomplete", message),)


def _open_gradients(
    game: Game, runner: Runner, method: str
) -> tuple[EmbeddingGradients, TokenToFeatureMap]:
    model = require_capability(runner.model, SupportsGradients, method)  # type: ignore[type-abstract]
    target = GradientTarget(game.target, game.versus, game.scale)
    with runner.charging(0):
        gradients = model.embedding_gradients(game.segments.document, target)
    return gradients, TokenToFeatureMap(gradients.tokens, game.segments)
