"""The estimator "excerpts", for a long text: fewer edits of the whole than it has features.

It takes hints at the weights from edits that tell much for their cost. An *excerpt* keeps a few
features, scattered or in runs of neighbours, so it is cheap to score. A *close-up* is the whole
text without some of its leading features. With all else held, its answer is free of the noise from
the many other features.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from whyso.core.game import Game
from whyso.core.records import ResultWarning
from whyso.core.types import Floats, Masks
from whyso.methods.base import Estimate, StopReason
from whyso.methods.lime.linear.problem import LinearProblem, label_values, linear_estimate
from whyso.methods.lime.linear.screening import ShrinkageFit, ShrinkageRegression
from whyso.methods.rounds import Proposal, SamplerEstimator, Schedule
from whyso.methods.sampling import MaskSample
from whyso.methods.stability import expected_agreement
from whyso.surrogates.data import top_indices
from whyso.surrogates.linear import is_exact
from whyso.surrogates.losses import SQUARED

_MAX_SECTION = 400  # The features that are fitted together. The fit costs the cube of this.
_EXCERPT_FEATURES = 28  # More give a truer context, and cost more. At most a quarter of all.
_RUN_LENGTHS = (1, 14, 14)  # One per excerpt, at random. Runs keep phrases; 1 tells words apart.
_KEPT_OF_RUN = 0.7  # Gaps tell the neighbours in a run apart, and break more phrases.
_EXCERPT_RIDGE = 1.2  # More gives steadier hints, which follow the excerpts less.

# More leading features miss fewer that matter, and each is then measured less well.
_LEADING_SHARE = 0.2
_MAX_LEADING = 40
_KEPT_OF_LEADING = (0.15, 0.7)  # A close-up's share. More may leave the model too sure to move.
_MIN_HINTED_SHARE = 0.1  # Of the close-ups' variation: the least that the hints are taken to tell.
_DEVIATION_SHARE = 0.6  # Of the rest: what is put down to single features, and not to noise.
_MIN_CLOSEUPS = 8  # Fewer would add more noise than they remove.

# Edits of the whole text are most of the work. More give closer weights and surer checks.
MIN_EDITS = 24  # These are run even when the time is up.
_DEFAULT_EDITS = 44
_DEFAULT_CELLS = 7_000  # Edits times features: a shorter text gets more edits for the same work.
_EXCERPTS_PER_FEATURE = 2  # More give steadier hints, at about 28 words each.
_OVERLOOKED_EFFECT = 4  # That of one edit in n, times n, over a feature's variance of about ¼.


@dataclass(frozen=True)
class Hints:
    """Guesses at the weights, up to a factor. The first three are (features, labels)."""

    in_context: Floats  # From excerpts, and from any close-ups.
    stderr: Floats  # The standard errors of those.
    alone: Floats  # The value of each feature on its own.
    variances: (
        Floats  # For each feature, how far its weight may lie from its hints, up to a factor.
    )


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
    values = label_values(game, game.scores)[0][:, column]
    predicted = fit.intercept + np.einsum("ij,j->i", masks, fit.weights)
    if is_exact(values, predicted):
        return fit
    residuals = values - predicted
    stderr = np.full(game.size, np.abs(residuals).max() / game.size)
    alone = masks.sum(axis=1) == 1
    stderr[masks[alone].argmax(axis=1)] += np.abs(residuals[alone] - np.median(residuals))
    stderr *= _OVERLOOKED_EFFECT / len(fit.held_out)
    return replace(fit, stderr=stderr, sampling_error=stderr)


def draw_excerpts(features: int, count: int, rng: np.random.Generator) -> Masks:
    """Return at most `count` excerpts, as many from each section of the text."""
    sections = _sections(features)
    masks = np.zeros((len(sections), count // len(sections), features), dtype=bool)
    for own, section in zip(masks, sections, strict=True):
        own[:, section] = _draw_in_section(section.stop - section.start, len(own), rng)
    return masks.reshape(-1, features)


def fit_hints(alone: Floats, excerpts: Masks, values: Floats) -> Hints:
    """Fit each section by ridge regression on the values of its single features and excerpts."""
    parts = []
    for section in _sections(excerpts.shape[1]):
        rows, size = excerpts[:, section].any(axis=1), section.stop - section.start
        design = _design(np.concatenate([np.eye(size, dtype=bool), excerpts[rows, section]]))
        known = np.concatenate([alone[section], values[rows]])
        penalty = np.diag(np.r_[np.full(size, _EXCERPT_RIDGE), 1e-6, 1e-6])
        influence = np.linalg.inv(design.T @ design + penalty) @ design.T
        found = influence @ known
        freedom = np.maximum(1 - np.einsum("ij,ji->i", design, influence), 0.05)
        noise = (known - design @ found)[size:] ** 2 / freedom[size:, None]
        parts.append((found[:size], np.sqrt(influence[:size, size:] ** 2 @ noise)))
    in_context, stderr = map(np.concatenate, zip(*parts, strict=True))
    # A feature with a strong hint may also be further from it.
    strength = np.linalg.norm(in_context - np.median(in_context, axis=0), axis=1)
    return Hints(in_context, stderr, alone, (1 + strength / (strength.mean() or 1)) / 2)


def draw_closeups(support: Floats, count: int, rng: np.random.Generator) -> Masks:
    """Return close-ups of the features that seem to support the model's answer most."""
    leading = top_indices(support, min(int(_LEADING_SHARE * len(support)), _MAX_LEADING))
    masks = np.ones((count, len(support)), dtype=bool)
    uniform = rng.random((count, len(leading)))
    masks[:, leading] = uniform < rng.uniform(*_KEPT_OF_LEADING, (count, 1))
    return masks


def refine_hints(hints: Hints, closeups: Masks, values: Floats) -> Hints:
    """Move the hints towards what the close-ups show, by a ridge regression about them."""
    varied = np.flatnonzero(~closeups.all(axis=0))
    if len(closeups) < _MIN_CLOSEUPS or len(varied) < 2:
        return hints
    identity = np.eye(len(closeups))
    trend = np.column_stack([np.ones(len(closeups)), closeups[:, varied].mean(axis=1)])
    detrend = identity - trend @ np.linalg.pinv(trend)
    design, variances = detrend @ closeups[:, varied], hints.variances[varied]
    covariance = (design * variances) @ design.T
    noise = (covariance.diagonal().mean() or 1) * (1 / _DEVIATION_SHARE - 1)
    influence = variances[:, None] * design.T @ np.linalg.inv(covariance + noise * identity)

    values, hinted = detrend @ values, design @ hints.in_context[varied]
    squared_norm = np.where(hinted.any(axis=0), (hinted**2).sum(axis=0), np.inf)
    least = np.sqrt(_MIN_HINTED_SHARE * (values**2).sum(axis=0) / squared_norm)
    scale = np.maximum((hinted * values).sum(axis=0) / squared_norm, least)
    # Where either side is all zero, the two cannot be put on one scale.
    usable = scale > 1e-9
    residuals = np.where(usable, values / np.where(usable, scale, 1) - hinted, 0)
    change = influence @ residuals
    in_context, stderr = hints.in_context.copy(), hints.stderr.copy()
    in_context[varied] += change
    carried = (np.eye(len(varied)) - influence @ design) ** 2 @ stderr[varied] ** 2
    stderr[varied] = np.sqrt(carried + influence**2 @ (residuals - design @ change) ** 2)
    return replace(hints, in_context=in_context, stderr=stderr)


def _sections(features: int) -> list[slice]:
    bounds = np.linspace(0, features, -(-features // _MAX_SECTION) + 1).astype(int).tolist()
    return [slice(start, end) for start, end in pairwise(bounds)]


def _draw_in_section(size: int, count: int, rng: np.random.Generator) -> Masks:
    kept, masks = min(_EXCERPT_FEATURES, size / 4), np.zeros((count, size), dtype=bool)
    kinds = rng.integers(len(_RUN_LENGTHS), size=count)
    for kind, longest in enumerate(_RUN_LENGTHS):
        rows, length = np.flatnonzero(kinds == kind), min(longest, max(1, int(kept / 2)))
        # A run wraps round the end, so that every feature is as likely to be in one.
        starts = rng.integers(size, size=(len(rows), round(kept / _KEPT_OF_RUN / length), 1))
        masks[rows[:, None, None], (starts + np.arange(length)) % size] = True
    masks &= rng.random(masks.shape) < _KEPT_OF_RUN
    masks[~masks.any(axis=1), 0] = True
    return masks


def _design(masks: Masks) -> Floats:
    """Return a design in which a feature does less among many others."""
    kept = masks.sum(axis=1, keepdims=True)
    return np.column_stack([masks / np.sqrt(kept), np.ones(len(masks)), np.log(kept)])
