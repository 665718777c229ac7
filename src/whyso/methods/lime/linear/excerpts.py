"""The estimator "excerpts", for a long text: fewer edits of the whole than it has features."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from whyso.core.game import Game
from whyso.core.records import ResultWarning
from whyso.core.types import Floats, Masks
from whyso.methods.base import Estimate, StopReason
from whyso.methods.estimator import Proposal, SamplerEstimator, Schedule
from whyso.methods.lime.linear.hints import (
    Hints,
    draw_closeups,
    draw_excerpts,
    fit_hints,
    refine_hints,
)
from whyso.methods.lime.linear.problem import LinearProblem, label_values, linear_estimate
from whyso.methods.lime.linear.screening import ShrinkageFit, ShrinkageRegression
from whyso.methods.sampling import MaskSample
from whyso.methods.stability import expected_agreement
from whyso.surrogates.logistic import is_exact
from whyso.surrogates.losses import SQUARED

# Edits of the whole text are most of the work. More give closer weights and surer checks.
MIN_EDITS = 24  # These are run even when the time is up.
_DEFAULT_EDITS = 44
_DEFAULT_CELLS = 7_000  # Edits times features: a shorter text gets more edits for the same work.
_EXCERPTS_PER_FEATURE = 2  # More give steadier hints, at about 28 words each.
_OVERLOOKED_EFFECT = 4  # That of one edit in n, times n, over a feature's variance of about ¼.


class ExcerptEstimator(SamplerEstimator):
    """Excerpts and close-ups give hints, which edits from the neighbourhood scale and test.

    Only those edits count as its sample. The masks for the hints are all run in the first round.
    """

    name = "excerpts"

    def __init__(self, problem: LinearProblem, calls: int) -> None:
        size, spare = problem.game.size, calls - problem.game.size
        edits = max(_DEFAULT_EDITS, _DEFAULT_CELLS // size)
        closeups = min(edits, spare // 4)
        excerpts = min(_EXCERPTS_PER_FEATURE * size, spare - closeups - min(edits, spare // 2))
        edits = min(edits, spare - excerpts - closeups)
        schedule = Schedule(
            least=MIN_EDITS,
            first_tested=edits,
            default_cap=edits,
            overhead=size + excerpts + closeups,
            growth=2,
            allows_low_precision=True,
        )
        super().__init__(problem.game, problem.sampler, schedule, required=MIN_EDITS)
        self._rng, self._excerpt_count, self._closeup_count = problem.rng, excerpts, closeups
        self._hint_masks: list[Masks] = []  # Single features, excerpts and close-ups, once scored.

    def propose(self, total: int) -> Iterator[Proposal]:
        """Yield a few edits, in case time runs out; then the hints' masks; then the other edits."""
        if not self._hint_masks:
            size = self.game.size
            yield from super().propose(min(total, self.schedule.first_tested))
            yield Proposal(np.eye(size, dtype=bool), required=size)
            yield Proposal(draw_excerpts(size, self._excerpt_count, self._rng))
            yield Proposal(draw_closeups(self._hinted_support(), self._closeup_count, self._rng))
        if total > self.edits and not self.is_cut_short:
            yield from super().propose(total)

    def update(self, proposal: Proposal, scored: Masks) -> None:
        """Keep the masks that were scored, in the sample or for the hints."""
        if proposal.masks is self.sample.masks:
            super().update(proposal, scored)
        else:
            self._hint_masks.append(proposal.masks if scored.all() else proposal.masks[scored])
            self.is_cut_short |= not scored.all()

    def estimate(self, stopped: StopReason) -> Estimate:
        """Fit the hints, and then the weights that they and the sample give together."""
        game, closeups = self.game.on_scale(self.game.scale), self._hint_masks[-1]
        hints = refine_hints(self._fit_hints(game), closeups, label_values(game, game(closeups))[0])
        estimate = screened_estimate(game, self.sample, hints, stopped)
        is_ranking = bool(np.any(estimate.row(game.target)[1]))  # Unless the weights are exact.
        diagnostics = replace(estimate.diagnostics, is_ranking=is_ranking, edits_are_costly=True)
        return replace(estimate, diagnostics=diagnostics)

    def _fit_hints(self, game: Game) -> Hints:
        singles, excerpts = self._hint_masks[:2]
        alone, values = (label_values(game, game(masks))[0] for masks in (singles, excerpts))
        return fit_hints(alone, excerpts, values)

    def _hinted_support(self) -> Floats:
        """Return the target's hints, signed so that positive is the way the whole text leans."""
        game = self.game.on_scale(self.game.scale)
        hints = self._fit_hints(game)
        (intact,), target = label_values(game, game.intact[None])
        sign = 1 if intact[target] >= hints.alone[:, target].mean() else -1
        return sign * hints.in_context[:, target]


def screened_estimate(
    game: Game, sample: MaskSample, hints: Hints | None, stopped: StopReason
) -> Estimate:
    """Return weights from a sample of any size, shrunk towards the hints if there are any."""
    # The sampler draws in proportion to weight, but for the untouched input.
    masks = sample.masks[1:]
    values, target = label_values(game, game(masks))
    hint_columns = np.zeros((values.shape[1], game.size, 0))
    if hints:
        hint_columns = np.stack([hints.in_context.T, hints.alone.T], axis=2)
    regression = ShrinkageRegression(masks, hints.variances if hints else np.ones(game.size))
    fits = [
        fit if fit.stderr.any() else _check_exact_fit(game, fit, column)
        for column, fit in enumerate(map(regression.fit, values.T, hint_columns))
    ]
    own = fits[target]
    actual = np.r_[values[:, target], game.target_values(game.intact[None])]
    predicted = np.r_[own.held_out, own.intercept + own.weights.sum()]
    estimate = linear_estimate(
        game,
        np.array([fit.intercept for fit in fits]),
        np.array([fit.weights for fit in fits]),
        np.array([fit.stderr for fit in fits]),
        SQUARED.explained(actual, predicted, np.ones(len(actual))),
        stopped,
    )
    # Much of the error is the same under every seed, so it says little about stability.
    between_seeds = own.stderr
    if hints:
        between_seeds = np.hypot(own.sampling_error, own.hint_factors[0] * hints.stderr[:, target])
    agreement = expected_agreement(own.weights, between_seeds)
    estimate = replace(estimate, diagnostics=replace(estimate.diagnostics, agreement=agreement))
    if stopped == "seconds" and len(sample.masks) < _DEFAULT_EDITS:
        message = f"Time ran out after {len(masks)} edits of the whole text. Allow more seconds."
        return replace(estimate, warnings=(ResultWarning("few-edits", message),))
    return estimate


def _check_exact_fit(game: Game, fit: ShrinkageFit, column: int) -> ShrinkageFit:
    """Give errors to a fit that has no residual, unless all other scored masks bear it out.

    What they show beyond it may hold on as many edits as a sample of this size can overlook.
    """
    masks = game.masks
    values = label_values(game, game.seen)[0][:, column]
    predicted = fit.intercept + np.einsum("ij,j->i", masks, fit.weights)
    if is_exact(values, predicted):
        return fit
    residuals = values - predicted
    stderr = np.full(game.size, np.abs(residuals).max() / game.size)
    alone = masks.sum(axis=1) == 1
    stderr[masks[alone].argmax(axis=1)] += np.abs(residuals[alone] - np.median(residuals))
    stderr *= _OVERLOOKED_EFFECT / len(fit.held_out)
    return replace(fit, stderr=stderr, sampling_error=stderr)
