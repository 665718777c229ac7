"""The default recipe, a weight for every feature: choosing the estimator that suits the work."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from whyso.core.context import RunContext
from whyso.core.errors import ModelError
from whyso.core.game import Game
from whyso.core.segments import Segments
from whyso.methods.base import Cost, Estimate, StopReason
from whyso.methods.lime import closed, long, steered
from whyso.methods.lime.blame import with_blame
from whyso.methods.lime.plain import plain_estimate
from whyso.methods.lime.proximity import Proximity
from whyso.methods.lime.representation import size_chances
from whyso.methods.lime.sampling import Weigher
from whyso.methods.rounds import in_rounds
from whyso.methods.sampling import Sample, Sampler
from whyso.methods.scoring import Scorer
from whyso.methods.stability import is_settled
from whyso.surrogates.logistic import BLENDED, IDENTITY, Link

_BLENDED_FROM = 200
_STEADY = 0.085  # The length of the errors beside that of the weights: lime's, at 5,000 calls.


class LinearLime:
    def __init__(
        self,
        game: Game,
        run: RunContext,
        cost: Cost,
        proximity: Proximity,
        fidelity: str,
        rng: np.random.Generator,
    ) -> None:
        self._game, self._run, self._cost = game, run, cost
        self._proximity, self._fidelity, self._rng = proximity, fidelity, rng
        self._mass = size_chances(game.size) * proximity.by_size(game.size)
        self._sampler = Sampler(self._mass, rng)
        # An enumeration has no sampling error in which a rounding error could hide.
        self._scorer = Scorer(game, run, rough=run.budget.method < cost.complete)
        self._usual = proximity.is_default and not game.noise
        self._short = game.size <= steered.MOST_FEATURES
        self._long = self._usual and not self._short and fidelity != "blended-loss"
        self._drawn, self._most = 0, run.budget.method
        self._sample: Sample

    def estimate(self) -> Estimate:
        self._link(self._game)  # Refuses a loss that this model cannot have, before the work.
        name, found = self._by_the_best_way()
        blended = self._link(self._game.on_scale(found.scale)) is BLENDED
        chosen = {"fidelity": "blended-loss" if blended else "squared-error"}
        found = replace(
            found, provenance=replace(found.provenance, settings=chosen, estimator=name)
        )
        return with_blame(found, self._game, self._sample)

    def _by_the_best_way(self) -> tuple[str, Estimate]:
        game, calls, cheap = self._game, self._run.budget.method, self._game.is_cheap
        squared = self._fidelity == "squared-error" and calls < self._cost.complete
        closable = self._long or (self._usual and squared and calls >= closed.FIRST_EDITS)
        if cheap and closable and (found := self._in_closed_form()):
            return "closed-form", found
        steerable = steered.FEWEST_CALLS <= calls < min(steered.MOST_CALLS, self._cost.complete)
        if not cheap and self._usual and self._short and steerable:
            return "steered", self._steered()
        thin = self._run.budget.until_stable or long.is_thin(game.size, calls)
        if not cheap and self._long and thin and _has_short_excerpts(game.segments):
            return "excerpts", self._by_excerpts()
        return "sampled", self._sampled()

    def _link(self, game: Game) -> Link:
        in_log_odds = game.scale == "log-odds"
        if self._fidelity == "blended-loss" and not in_log_odds:
            raise ModelError(
                "The blended loss needs log-odds, and this model is explained by its "
                f'{game.scale}. Use fidelity="auto".'
            )
        # Few edits hold too few changes of decision for log loss to learn from.
        edits = len(self._game.seen) if self._scorer.cut else self._drawn
        enough = self._short and edits >= min(_BLENDED_FROM, self._cost.complete)
        suits = self._fidelity == "auto" and in_log_odds and enough
        return BLENDED if suits or self._fidelity == "blended-loss" else IDENTITY

    def _in_closed_form(self) -> Estimate | None:
        game, run, edits = self._game, self._run, closed.FIRST_EDITS
        most = min(run.budget.method, closed.MOST_EFFECTS // game.size // len(game.intact))
        while True:
            sample = self._sample = self._sampler.grow(edits)
            game(sample.masks)
            if not (switched := game.switched):
                return None
            found = closed.closed_estimate(self._game, sample, self._mass, switched, "budget")
            if found is None or edits >= most:
                return found
            if run.budget.until_stable and is_settled(found, self._game.target):
                return replace(found, stopped="stable")
            if run.seconds_left() <= 0:
                return replace(found, stopped="seconds")
            edits = min(4 * edits, most)

    def _steered(self) -> Estimate:
        if self._run.budget.until_stable and self._run.deadline is None:
            self._most = steered.USUAL_CALLS
        game = self._game
        source = steered.Steered(
            game,
            self._mass,
            self._link,
            self._scorer,
            self._rng,
            least=self._cost.least,
            most=self._most,
        )

        def settled(estimate: Estimate) -> bool:
            weights, stderr = estimate.row(game.target)
            steady = stderr is None or np.linalg.norm(stderr) <= _STEADY * np.linalg.norm(weights)
            return bool(steady) and is_settled(estimate, game.target)

        found = self._in_rounds(source.draw, settled)
        self._sample = source.sample
        return self._scorer.vouched(found, source.estimate)

    def _by_excerpts(self) -> Estimate:
        source = long.Long(self._game, self._run, self._sampler, self._scorer, self._rng)
        found = source.run()
        self._sample = source.sample
        return self._scorer.vouched(found, source.estimate)

    def _sampled(self) -> Estimate:
        game, scorer, proximity = self._game, self._scorer, self._proximity
        weigh = Weigher(proximity.by_mask(game.segments), evenly=proximity.is_default)
        least = long.FEWEST_EDITS if self._long else self._cost.least

        def fit(stopped: StopReason) -> Estimate:
            game = self._game.on_scale(self._game.scale)
            if scorer.cut and len(self._sample.masks) < self._cost.least and self._long:
                return long.screened_estimate(game, self._sample, None, stopped)
            stopped = "complete" if self._sampler.exhausted and not scorer.cut else stopped
            return plain_estimate(game, self._sample, self._link(game), stopped)

        def draw(total: int) -> Callable[[StopReason], Estimate]:
            sample = weigh(self._sampler.grow(total), noisy=bool(game.noise))
            self._sample = scorer.sample(sample, least)
            return fit

        found = self._in_rounds(draw, partial(is_settled, target=self._game.target))
        return scorer.vouched(found, fit)

    def _in_rounds(
        self,
        draw: Callable[[int], Callable[[StopReason], Estimate]],
        settled: Callable[[Estimate], bool],
    ) -> Estimate:
        def counted(total: int) -> Callable[[StopReason], Estimate]:
            self._drawn = total
            return draw(total)

        size = self._game.size
        return in_rounds(
            self._run, self._cost, self._scorer, size, counted, settled=settled, calls=self._most
        )


def _has_short_excerpts(segments: Segments) -> bool:
    """Only deleting makes an excerpt short, and only in a single text that is mostly features."""
    removal = segments.removal
    if segments.picture or removal.filler or removal.token or len(segments.document.texts) != 1:
        return False
    covered, fixed = (
        sum(end - start for each in features for start, end in each.spans)
        for features in (segments.features, segments.fixed)
    )
    return fixed < covered / 4
