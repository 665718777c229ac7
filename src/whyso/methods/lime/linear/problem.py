"""What all estimators of a full linear surrogate are given, and how they report their weights."""

from dataclasses import dataclass

import numpy as np

from whyso.core.errors import ModelError
from whyso.core.game import Game
from whyso.core.types import Floats, Scores
from whyso.methods.base import Cost, Diagnostics, Estimate, StopReason
from whyso.methods.lime.proximity import Proximity
from whyso.methods.sampling import MaskSample, MaskSampler
from whyso.surrogates.linear import BLENDED, IDENTITY, LinkFunction, fit_with_link
from whyso.surrogates.losses import SQUARED

# With more features, a sample is too thin for a proxy or for log loss to learn from.
MAX_SHORT_FEATURES = 40
# The blended loss orders features better, but fewer edits hold too few changes of decision.
_MIN_BLENDED_EDITS = 200


@dataclass(frozen=True)
class LinearProblem:
    """The weights to be found: those of a weighted linear fit to a game's whole neighbourhood."""

    game: Game
    sampler: MaskSampler  # Draws masks in proportion to their weight in the fit.
    cost: Cost
    proximity: Proximity
    fidelity: str  # "auto", "squared-error" or "blended-loss".
    rng: np.random.Generator

    @property
    def is_regular(self) -> bool:
        """Whether the proximity is the default and the model is not random."""
        return self.proximity.is_default and not self.game.noise

    @property
    def is_long(self) -> bool:
        """Whether it is a regular problem of many features, under squared error."""
        is_short = self.game.size <= MAX_SHORT_FEATURES
        return self.is_regular and not is_short and self.fidelity != "blended-loss"

    def link(self, scale: str, edits: int) -> LinkFunction:
        """Return the loss for so many edits, or raise a `ModelError` if the scale forbids it."""
        if self.fidelity == "blended-loss":
            if scale != "log-odds":
                raise ModelError(
                    "The blended loss needs log-odds, and this model is explained by its "
                    f'{scale}. Use fidelity="auto".'
                )
            return BLENDED
        is_short = self.game.size <= MAX_SHORT_FEATURES
        has_enough = is_short and edits >= min(_MIN_BLENDED_EDITS, self.cost.complete)
        blends = self.fidelity == "auto" and scale == "log-odds" and has_enough
        return BLENDED if blends else IDENTITY


def label_values(game: Game, scores: Scores) -> tuple[Floats, int]:
    """Return a column of values for each label that needs its own fit, and the target's column."""
    values = game.values(scores)
    if _is_mirrored(game):
        return values[:, [game.target]], 0
    return values[:, game.targets], game.targets.index(game.target)


def linear_estimate(
    game: Game, intercepts: Floats, weights: Floats, stderr: Floats, fit: float, stopped: StopReason
) -> Estimate:
    """Return the estimate of all labels, given a row for each column of `label_values`."""
    if _is_mirrored(game):
        signs = np.where(np.arange(2) == game.target, 1.0, -1.0)
        intercepts, weights, stderr = signs * intercepts, signs[:, None] * weights, stderr[[0, 0]]
    return Estimate(
        game.scale,
        game.targets,
        weights,
        stderr,
        stopped,
        intercepts=intercepts,
        diagnostics=Diagnostics(fit=fit),
        grouped=game if game.segments.has_groups else None,
    )


def regress(game: Game, sample: MaskSample, link: LinkFunction, stopped: StopReason) -> Estimate:
    """Return every label's weighted regression on a sample."""
    values, target = label_values(game, game(sample.masks))
    fit = fit_with_link(link, sample.masks, values, sample.weights, sample.inclusion)
    predicted = link(fit.held_out[:, target])
    explained = SQUARED.explained(link(values[:, target]), predicted, sample.check_weights)
    return linear_estimate(game, fit.intercepts, fit.coefficients, fit.stderr, explained, stopped)


def _is_mirrored(game: Game) -> bool:
    """Tell whether there are two labels, and the values of one are minus the other's."""
    is_binary = len(game.labels) == 2 and game.task == "single-label"
    return is_binary and game.versus is None and game.scale == "log-odds"
