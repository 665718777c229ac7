"""Fitting a tree, a rule list or a sparse linear model: minimising L + Ω on a sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import cast

import numpy as np
from scipy import special

from whyso.core.bodies import TradeoffPoint
from whyso.core.errors import ModelError, SettingError
from whyso.core.game import Game
from whyso.core.masks import masks_without, with_phrases
from whyso.core.records import Feature, ResultWarning
from whyso.core.surrogates import LinearSurrogate, RuleList, Surrogate, Tree
from whyso.core.types import Floats, Masks, Scale
from whyso.methods.base import Cost, Diagnostics, Estimate, KeyFeatures, StopReason
from whyso.methods.lime.objective import Complexity
from whyso.methods.lime.surrogate import (
    LinearFamily,
    RuleListFamily,
    SurrogateFamily,
    SurrogatesBySize,
)
from whyso.methods.pairs import with_blamed_pair
from whyso.methods.rounds import SamplerEstimator, Schedule
from whyso.methods.sampling import MaskSampler
from whyso.methods.stability import agreement
from whyso.surrogates.data import WeightedData
from whyso.surrogates.linear import zero_small
from whyso.surrogates.losses import LOG, SQUARED, Loss

# Each fold and each bootstrap rerun is one more fit. More give steadier checks.
_FOLDS = 5
_BOOTSTRAP_RERUNS = 30
_LARGER_SIZES_SHOWN = (15, 20, 30, 50, 100, 200, 500)  # Those under the chosen size are.
_MAX_INTERCEPT_DISTORTION = 0.2  # As a share of the largest weight. More gives a warning.
# The removals that are tried on a tree or rule list. Their number grows as a power.
_KEY_CANDIDATES = 12
_MAX_KEY_FEATURES = 3


@dataclass(frozen=True)
class Recipe:
    """What to fit, how large, and under which loss."""

    family: SurrogateFamily
    complexity: Complexity
    loss: Loss
    prefers_log_odds: bool = True  # For a linear surrogate whose scale is "auto".

    @property
    def is_full_linear(self) -> bool:
        """Whether every feature gets a weight, under a loss whose errors have a closed form."""
        return self == Recipe(LinearFamily(), Complexity(), SQUARED)

    def scale(self, game: Game) -> Scale:
        """Return the scale to fit on, or raise an error if the loss does not suit the model.

        A tree or a rule list reads best as rates. A linear fit of log loss is in log-odds.
        """
        is_linear = isinstance(self.family, LinearFamily)
        if self.loss is not LOG:
            follows_game = (is_linear and self.prefers_log_odds) or game.requested_scale != "auto"
            return game.scale if follows_game else game.output
        if game.output != "probability":
            raise ModelError(
                f"Log loss needs probabilities, and this model gives a {game.output}. Use "
                '"squared-error", or declare its task if these are probabilities.'
            )
        if game.versus is not None and not is_linear:
            raise SettingError(
                "With `versus`, a tree or rule list predicts a difference of probabilities, "
                'which has no log loss. Use "squared-error".'
            )
        return "log-odds" if is_linear else "probability"


class RecipeEstimator(SamplerEstimator):
    """Spends the whole budget on a sampler's masks, and then fits a recipe for the target alone.

    Fitting it again gives its held-out fit and its errors.
    """

    def __init__(self, game: Game, sampler: MaskSampler, cost: Cost, recipe: Recipe) -> None:
        schedule = Schedule(least=cost.least, complete=cost.complete)
        super().__init__(game, sampler, schedule, required=cost.least)
        self._recipe = recipe
        self._family, self._complexity, self._loss = recipe.family, recipe.complexity, recipe.loss
        self._features = (*game.segments.features, *game.segments.phrases)
        # Only for measuring: the surrogate itself depends on the sample alone.
        self._rng = np.random.default_rng(0)

    def estimate(self, stopped: StopReason) -> Estimate:
        """Return the best surrogate. Its phrases follow the words, and the others are dropped."""
        game, sample = self.game.on_scale(self._recipe.scale(self.game)), self.sample
        scores = game(sample.masks)
        values = game.probabilities(scores) if self._loss is LOG else game.target_values(scores)
        rows = with_phrases(sample.masks, self._features)
        self._data = WeightedData(rows, values, sample.weights)
        found, tradeoff = self._fit_sizes()
        chosen = next(point for point in tradeoff if point.chosen)
        reruns, words = list(self._bootstrap(chosen.size)), game.size
        shown = [*range(words), *(index for index in found.used if index >= words)]
        features = [self._features[index] for index in shown]
        stderr = intercepts = detail = key_features = None
        if isinstance(found, LinearSurrogate):
            weights, intercepts = np.array(found.weights)[shown], np.array([found.intercept])
            others = np.array([cast(LinearSurrogate, each).weights for each in reruns or [found]])
            # The reruns differ from this run as another seed would: by both runs' errors.
            stderr = np.sqrt(np.mean((others[:, shown] - weights) ** 2, axis=0) / 2)[None]
            kept_share = agreement(np.array(found.weights), others)
        else:
            detail, weights = found.renumbered(shown), np.zeros(len(features))
            weights[[*detail.used]] = _drops(detail, [[index] for index in detail.used], features)
            key_features = _key_features(detail, features)
            kept_share = _deciding_overlap(found, reruns)
        estimate = Estimate(
            game.scale,
            (game.target,),
            weights[None],
            stderr,
            "complete" if self.is_complete else stopped,
            intercepts=intercepts,
            phrases=tuple(features[words:]),
            detail=detail,
            diagnostics=Diagnostics(
                fit=chosen.fit, agreement=kept_share, key_features=key_features, tradeoff=tradeoff
            ),
            warnings=tuple(self._warn_of_fixed_intercept(found)),
        )
        return with_blamed_pair(estimate, self.game, sample)

    def _fit_sizes(self) -> tuple[Surrogate, tuple[TradeoffPoint, ...]]:
        """Return the surrogate with the least L + Ω, and how well it and other sizes do."""
        family, complexity, count = self._family, self._complexity, len(self._features)
        # A rule list can need more rules than there are features.
        limit = (isinstance(family, RuleListFamily) and family.sizes.largest) or count
        most = min(complexity.cap or (family.sizes.searched if complexity.cost else count), limit)
        by_size = family.fit(self._data, self._loss, max(most, family.sizes.shown))
        chosen = complexity.choose(lambda size: self._relative_loss(by_size(size)), most)
        larger = [size for size in _LARGER_SIZES_SHOWN if size < chosen]
        sizes = sorted({*range(min(family.sizes.shown, limit) + 1), *larger, chosen})
        return by_size(chosen), tuple(
            TradeoffPoint(size, self._relative_loss(by_size(size)), fit, size == chosen)
            for size, fit in zip(sizes, self._held_out_fits(sizes, by_size), strict=True)
        )

    def _predict(self, surrogate: Surrogate, rows: Masks) -> Floats:
        values = surrogate.predict(rows)
        is_logistic = self._loss is LOG and isinstance(surrogate, LinearSurrogate)
        return special.expit(values) if is_logistic else values

    def _relative_loss(self, surrogate: Surrogate) -> float:
        predicted = self._predict(surrogate, self._data.rows)
        return 1 - self._loss.explained(self._data.values, predicted, self._data.weights)

    def _held_out_fits(self, sizes: list[int], by_size: SurrogatesBySize) -> list[float]:
        """Return R² by cross-validation, or on all masks where there are no others."""
        data = self._data
        predicted = np.array([self._predict(by_size(size), data.rows) for size in sizes])
        if not self.sample.is_complete:
            folds = self._rng.permutation(len(data.rows)) % _FOLDS
            for fold in np.unique(folds):
                held = folds == fold
                without = self._family.fit(data.where(~held), self._loss, sizes[-1])
                predicted[:, held] = [self._predict(without(s), data.rows[held]) for s in sizes]
        weights = self.sample.check_weights
        return [SQUARED.explained(data.values, row, weights) for row in predicted]

    def _bootstrap(self, size: int) -> Iterator[Surrogate]:
        """Yield fits with each row's weight perturbed as another draw would perturb it."""
        if self.sample.is_complete:
            return
        variance = np.maximum(2 * (1 - self.sample.inclusion), 1e-12)
        for _ in range(_BOOTSTRAP_RERUNS):
            factors = np.maximum(self._rng.gamma(1 / variance, variance), 1e-6)
            data = replace(self._data, weights=self._data.weights * factors)
            yield self._family.fit(data, self._loss, size)(size)

    def _warn_of_fixed_intercept(self, found: Surrogate) -> Iterator[ResultWarning]:
        if not isinstance(self._family, LinearFamily) or self._family.fit_intercept:
            return
        free = replace(self._family, fit_intercept=True).fit(self._data, self._loss, found.size)
        weights = cast(LinearSurrogate, found).weights
        distortion = np.abs(np.subtract(weights, free(found.size).weights)).max()
        if distortion > _MAX_INTERCEPT_DISTORTION * np.abs(weights).max():
            yield ResultWarning(
                "fixed-intercept",
                "The paper's recipe fixes the intercept, which here moves a weight by "
                f'{distortion:.2g}. For weights that are true to the model, use "lime".',
            )


def _drops(surrogate: Surrogate, groups: list[list[int]], features: list[Feature]) -> Floats:
    """Return how far the surrogate's value falls without each group of features."""
    values = surrogate.predict(masks_without([[], *groups], features))
    drops = values[0] - values[1:]
    # Two leaves with the same value differ by the rounding of their means.
    return zero_small(drops, 1e-9 * np.abs(values).max())


def _key_features(surrogate: Tree | RuleList, features: list[Feature]) -> KeyFeatures | None:
    """Return the fewest features whose removal the surrogate predicts to move the model far."""
    ordered = (*surrogate.deciding, *surrogate.used)
    words = [*dict.fromkeys(part for at in ordered for part in features[at].parts or (at,))]
    groups = [
        sorted(group)
        for size in range(1, _MAX_KEY_FEATURES + 1)
        for group in combinations(words[:_KEY_CANDIDATES], size)
    ]
    drops = _drops(surrogate, groups, features)
    if not drops.any():
        return None
    far = np.flatnonzero(np.abs(drops) >= 0.5 * np.abs(drops).max()).tolist()
    best = min(far, key=lambda at: (len(groups[at]), -abs(drops[at])))
    return KeyFeatures(tuple(groups[best]), 1 if drops[best] > 0 else -1)


def _deciding_overlap(found: Tree | RuleList, reruns: list[Surrogate]) -> float:
    """Return the share of the deciding features that the reruns use too."""
    if not found.deciding or not reruns:
        return 1.0
    return float(np.mean([np.isin(found.deciding, each.used) for each in reruns]))
