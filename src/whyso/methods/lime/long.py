"""LIME for a long text, with fewer edits of the whole than it has features."""

from dataclasses import replace

import numpy as np

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.records import ResultWarning
from whyso.core.types import Floats
from whyso.methods.base import Estimate, StopReason
from whyso.methods.lime.closeup import draw_closeups, sharpened
from whyso.methods.lime.excerpts import PER_FEATURE, Excerpts, Hints
from whyso.methods.lime.plain import distinct_values, estimate_of
from whyso.methods.lime.screening import Screening, Shrunk
from whyso.methods.sampling import Sample, Sampler
from whyso.methods.scoring import Scorer
from whyso.methods.stability import expected_agreement, is_settled
from whyso.surrogates.logistic import is_exact
from whyso.surrogates.losses import SQUARED

FEWEST_EDITS = 24
_USUAL_EDITS = 44
_USUAL_CELLS = 7_000  # Edits times features: a shorter text gets more edits for the same work.
_MOST_EDITS = 2_000
_OVERLOOKED = 4  # An effect on one edit in n, over a feature's variance of about ¼.


def is_thin(features: int, calls: int) -> bool:
    """Whether so many edits are too few to do without hints."""
    return calls < max(2 * features + 10, min(8 * features, _MOST_EDITS))


class Long:
    """Excerpts and close-ups give hints, which edits from the neighbourhood scale and judge."""

    def __init__(
        self,
        game: Game,
        run: RunContext,
        sampler: Sampler,
        scorer: Scorer,
        rng: np.random.Generator,
    ) -> None:
        self._game, self._run = game, run
        self._sampler, self._scorer = sampler, scorer
        size, left = game.size, run.budget.method - game.size
        usual = max(_USUAL_EDITS, _USUAL_CELLS // size)
        closeups = min(usual, left // 4)
        excerpts = min(PER_FEATURE * size, left - closeups - min(usual, left // 2))
        self._spent, self._most = size + excerpts + closeups, left - excerpts - closeups
        self._usual = min(usual, self._most)
        # The few edits that are needed go first, in case time runs out.
        self._draw(self._usual if run.deadline is None else FEWEST_EDITS)
        self._excerpts = Excerpts(game, excerpts, scorer, rng)
        masks = draw_closeups(self._pushes(), closeups, rng)
        self._closeups = masks[scorer(masks, 0)]

    def run(self) -> Estimate:
        """With no budget and no time limit it ends after the usual edits, settled or not."""
        run = self._run
        edits = self._usual if run.budget.until_stable else self._most
        while not self._scorer.cut:
            self._draw(edits)
            if self._scorer.cut:
                break
            found = self.estimate("budget")
            if run.budget.until_stable and is_settled(found, self._game.target):
                return replace(found, stopped="stable")
            if edits == self._most or run.deadline is None:
                return found
            edits = min(2 * edits, self._most)
        return self.estimate("seconds")

    def estimate(self, stopped: StopReason) -> Estimate:
        game = self._game.on_scale(self._game.scale)
        values = distinct_values(game, game(self._closeups))[0]
        hints = sharpened(self._excerpts.hints(game), self._closeups, values)
        return screened_estimate(game, self.sample, hints, stopped)

    def _pushes(self) -> Floats:
        """The hints, signed so that positive is the way that the whole text moves the model."""
        game = self._game.on_scale(self._game.scale)
        hints = self._excerpts.hints(game)
        whole, row = distinct_values(game, game.intact[None])
        return hints.together[:, row] * (1 if whole[0, row] >= hints.alone[:, row].mean() else -1)

    def _draw(self, edits: int) -> None:
        self._run.progress.expect(self._spent + edits)
        self.sample = self._scorer.sample(self._sampler.grow(edits), FEWEST_EDITS)


def screened_estimate(
    game: Game, sample: Sample, hints: Hints | None, stopped: StopReason
) -> Estimate:
    """For a sample of any size."""
    size = game.size
    # The sampler draws in proportion to weight, but for the untouched input.
    masks = sample.masks[1:]
    values, row = distinct_values(game, game(masks))
    given = np.zeros((values.shape[1], size, 0))
    spreads, doubts = np.ones(size), np.zeros(size)
    if hints:
        given = np.stack([hints.together.T, hints.alone.T], axis=2)
        spreads, doubts = hints.spreads, hints.stderr[:, row]
    screening = Screening(masks, spreads)
    fits = [*map(screening.fit, values.T, given)]
    fits = [fit if fit.stderr.any() else _doubted(game, fit, at) for at, fit in enumerate(fits)]
    own, whole = fits[row], distinct_values(game, game.intact[None])[0][0, row]
    predicted = np.r_[own.held_out, own.intercept + own.weights.sum()]
    estimate = estimate_of(
        game,
        np.array([fit.weights for fit in fits]),
        np.array([fit.stderr for fit in fits]),
        stopped,
        levels=np.array([fit.intercept for fit in fits]),
        fit=SQUARED.explained(np.r_[values[:, row], whole], predicted, np.ones(len(predicted))),
    )
    # Much of the error is the same under every seed, so it says little about stability.
    wobble = np.hypot(own.wobble, own.multiples[:1].sum() * doubts) if hints else own.stderr
    message = f"Time ran out after {len(masks)} edits of the whole text. Allow more seconds."
    hurried = stopped == "seconds" and len(sample.masks) < _USUAL_EDITS
    return replace(
        estimate,
        agreement=expected_agreement(own.weights, wobble),
        warnings=(ResultWarning("few-edits", message),) * hurried,
    )


def _doubted(game: Game, fit: Shrunk, column: int) -> Shrunk:
    """A fit without a miss is exact only if the other edits that were run bear it out.

    What they show beyond it may hold on as many edits as a sample of this size can overlook.
    """
    masks = game.masks
    values = distinct_values(game, game.seen)[0][:, column]
    predicted = fit.intercept + np.einsum("ij,j->i", masks, fit.weights)
    if is_exact(values, predicted):
        return fit
    misses = values - predicted
    stderr = np.full(masks.shape[1], np.abs(misses).max() / masks.shape[1])
    alone = masks.sum(axis=1) == 1
    stderr[masks[alone].argmax(axis=1)] += np.abs(misses[alone] - np.median(misses))
    stderr *= _OVERLOOKED / len(fit.held_out)
    return replace(fit, stderr=stderr, wobble=stderr)
