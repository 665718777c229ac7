"""Minimising L + Ω on a sample, and measuring how far the result can be believed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import cast

import numpy as np
from scipy import special

from whyso.core.bodies import TradeoffPoint
from whyso.core.errors import ModelError, SettingError
from whyso.core.game import Game
from whyso.core.phrases import masks_without, with_phrases
from whyso.core.records import Feature, ResultWarning
from whyso.core.surrogates import LinearSurrogate, RuleList, Surrogate, Tree
from whyso.core.types import Floats, Masks, Scale
from whyso.methods.base import Estimate, Lead, StopReason
from whyso.methods.lime.complexity import Complexity
from whyso.methods.lime.surrogate import BySize, Family, Linears, RuleLists
from whyso.methods.sampling import Sample
from whyso.methods.stability import agreement
from whyso.surrogates.data import WeightedData
from whyso.surrogates.losses import LOG, SQUARED, Loss

_FOLDS = 5
_RERUNS = 30
_DISTORTED = 0.2  # As a share of the largest weight.
_LEAD_FEATURES = 12
_LEAD_SIZE = 3


@dataclass(frozen=True)
class Recipe:
    """What to fit, how large, and under which loss."""

    family: Family
    complexity: Complexity
    loss: Loss
    log_odds: bool = True  # Whether a linear surrogate's "auto" scale is log-odds.

    @property
    def is_plain(self) -> bool:
        """Whether every feature gets a weight, under a loss whose errors have a closed form."""
        return self == Recipe(Linears(), Complexity(), SQUARED)

    def scale(self, game: Game) -> Scale:
        """A tree or a rule list reads best as rates. A linear fit of log loss is in log-odds."""
        linear, output = isinstance(self.family, Linears), game.output
        if self.loss is not LOG:
            return (
                game.scale
                if (linear and self.log_odds) or game.requested_scale != "auto"
                else output
            )
        if output != "probability":
            raise ModelError(
                f"Log loss needs probabilities, and this model gives a {output}. Use "
                '"squared-error", or declare its task if these are probabilities.'
            )
        if game.versus is not None and not linear:
            raise SettingError(
                "With `versus`, a tree or rule list predicts a difference of probabilities, "
                'which has no log loss. Use "squared-error".'
            )
        return "log-odds" if linear else "probability"

    def fit(self, game: Game, sample: Sample, stopped: StopReason) -> Estimate:
        """The surrogate for the masks of a sample, all of which the game has scored."""
        game = game.on_scale(self.scale(game))
        return _Search(self, game, sample).estimate(stopped)


class _Search:
    """For the target alone. Refitting gives its held-out fit and its errors."""

    def __init__(self, recipe: Recipe, game: Game, sample: Sample) -> None:
        self.recipe, self.game, self.sample = recipe, game, sample
        segments, scores = game.segments, game(sample.masks)
        self.features = (*segments.features, *segments.phrases)
        values = game.probabilities(scores) if recipe.loss is LOG else game.target_values(scores)
        self.data = WeightedData(with_phrases(sample.masks, self.features), values, sample.weights)
        # Only for measuring: the surrogate itself depends on the sample alone.
        self.rng = np.random.default_rng(0)

    def estimate(self, stopped: StopReason) -> Estimate:
        family, complexity, count = self.recipe.family, self.recipe.complexity, len(self.features)
        most = complexity.cap or (family.sizes.searched if complexity.cost else count)
        # A rule list can need more rules than there are features.
        limit = family.sizes.largest if isinstance(family, RuleLists) else count
        most = min(most, limit or count)
        at = family.fit(self.data, self.recipe.loss, max(most, family.sizes.shown))
        size = complexity.choose(lambda size: self._loss(at(size)), most)
        sizes = sorted({*range(min(family.sizes.shown, limit or count) + 1), size, *_beyond(size)})
        fits = dict(zip(sizes, self._held_out_fits(sizes, at), strict=True))
        tradeoff = tuple(
            TradeoffPoint(each, self._loss(at(each)), fits[each], each == size) for each in sizes
        )

        found, reruns = at(size), list(self._reruns(size))
        words = self.game.size
        shown = [*range(words), *(index for index in found.used if index >= words)]
        features = [self.features[index] for index in shown]
        surrogate = found.renumbered(shown)
        stderr = intercepts = decider = lead = None
        if isinstance(surrogate, LinearSurrogate):
            weights, intercepts = np.array(surrogate.weights), np.array([surrogate.intercept])
            others = np.array(
                [each.weights for each in reruns or [found] if isinstance(each, LinearSurrogate)]
            )
            # The reruns differ from this run as another seed would: by both runs' errors.
            stderr = np.sqrt(np.mean((others[:, shown] - weights) ** 2, axis=0) / 2)[None]
            everything = np.zeros(count)
            everything[shown] = weights
            steady = agreement(everything, others)
        else:
            decider, weights = surrogate, np.zeros(len(features))
            used = list(surrogate.used)
            weights[used] = _drops(surrogate, [[index] for index in used], features)
            lead, steady = _lead(surrogate, features), _overlap(found, reruns)
        return Estimate(
            self.game.scale,
            (self.game.target,),
            weights[None],
            stderr,
            stopped,
            intercepts=intercepts,
            fit=fits[size],
            agreement=steady,
            phrases=tuple(features[words:]),
            decider=decider,
            lead=lead,
            tradeoff=tradeoff,
            warnings=tuple(self._warnings(found)),
        )

    def _warnings(self, found: Surrogate) -> Iterator[ResultWarning]:
        family = self.recipe.family
        if (
            not (isinstance(family, Linears) and isinstance(found, LinearSurrogate))
            or family.fit_intercept
        ):
            return
        free = replace(family, fit_intercept=True).fit(self.data, self.recipe.loss, found.size)
        gaps = np.subtract(found.weights, cast(LinearSurrogate, free(found.size)).weights)
        if np.abs(gaps).max() > _DISTORTED * np.abs(found.weights).max():
            yield ResultWarning(
                "fixed-intercept",
                "The paper's recipe fixes the intercept, which here moves a weight by "
                f'{np.abs(gaps).max():.2g}. For weights that are true to the model, use "lime".',
            )

    def _predicted(self, surrogate: Surrogate, rows: Masks) -> Floats:
        values = surrogate.predict(rows)
        logistic = self.recipe.loss is LOG and isinstance(surrogate, LinearSurrogate)
        return special.expit(values) if logistic else values

    def _loss(self, surrogate: Surrogate) -> float:
        data = self.data
        predicted = self._predicted(surrogate, data.rows)
        return 1 - self.recipe.loss.explained(data.values, predicted, data.weights)

    def _held_out_fits(self, sizes: list[int], at: BySize) -> list[float]:
        """R² by cross-validation, or on all masks where there are no others."""
        data = self.data
        predicted = np.array([self._predicted(at(size), data.rows) for size in sizes])
        if not self.sample.complete:
            folds = self.rng.permutation(len(data.rows)) % _FOLDS
            for fold in np.unique(folds):
                held = folds == fold
                without = self.recipe.family.fit(data.where(~held), self.recipe.loss, sizes[-1])
                predicted[:, held] = [self._predicted(without(s), data.rows[held]) for s in sizes]
        return [SQUARED.explained(data.values, row, self.sample.emphasis) for row in predicted]

    def _reruns(self, size: int) -> Iterator[Surrogate]:
        """Fits with each row's weight shaken as another draw would shake it (a bootstrap)."""
        if self.sample.complete:
            return
        variance = np.maximum(2 * (1 - self.sample.chance), 1e-12)
        data = self.data
        for _ in range(_RERUNS):
            weights = data.weights * np.maximum(self.rng.gamma(1 / variance, variance), 1e-6)
            shaken = WeightedData(data.rows, data.values, weights)
            yield self.recipe.family.fit(shaken, self.recipe.loss, size)(size)


def _beyond(size: int) -> list[int]:
    """A few sizes on the way to a large one."""
    return [step for step in (15, 20, 30, 50, 100, 200, 500) if step < size]


def _drops(surrogate: Surrogate, groups: list[list[int]], features: list[Feature]) -> Floats:
    values = surrogate.predict(masks_without([[], *groups], features))
    drops = values[0] - values[1:]
    # Two leaves with the same value differ by the rounding of their means.
    return np.where(np.abs(drops) > 1e-9 * np.abs(values).max(), drops, 0.0)


def _lead(surrogate: Tree | RuleList, features: list[Feature]) -> Lead | None:
    """The fewest features whose removal, by the surrogate's account, moves the model far."""
    ordered = (*surrogate.deciding, *surrogate.used)
    words = [*dict.fromkeys(part for at in ordered for part in features[at].parts or (at,))]
    groups = [
        sorted(group)
        for size in range(1, _LEAD_SIZE + 1)
        for group in combinations(words[:_LEAD_FEATURES], size)
    ]
    drops = _drops(surrogate, groups, features)
    if not drops.any():
        return None
    far = np.flatnonzero(np.abs(drops) >= 0.5 * np.abs(drops).max()).tolist()
    best = min(far, key=lambda at: (len(groups[at]), -abs(drops[at])))
    return Lead(tuple(groups[best]), 1 if drops[best] > 0 else -1)


def _overlap(found: Surrogate, reruns: list[Surrogate]) -> float:
    """The share of the deciding features that the reruns use too."""
    if isinstance(found, LinearSurrogate) or not found.deciding or not reruns:
        return 1.0
    return float(np.mean([np.isin(found.deciding, each.used) for each in reruns]))
