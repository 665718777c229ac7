"""Weights for more features than there are edits, from hints and a few edits that test them.

A weight is a common level, plus a multiple of each hint, plus a deviation of its own. Deviations
are shrunk towards 0, except for the few features that screening finds to stand out.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from whyso.core.types import Floats, Masks
from whyso.surrogates.logistic import is_exact

_SHARES = np.linspace(0.05, 0.95, 19)  # Of what the hints leave over: the deviations' part.
_BELIEFS = _SHARES * (1 - _SHARES) ** 4  # A beta prior on it.
_HINTED = 0.18  # The share of the variation that the first hint is expected to tell.
_STANDING_OUT = 0.3  # The share of what is left over that such a feature would tell.
_CAUTION = 0.3
_LOOK_AHEAD = 8
_TRUST = (0.5, 0.15)  # The prior spread of each hint's multiple, beside the first one's mean.


@dataclass(frozen=True, kw_only=True)
class Shrunk:
    intercept: float
    weights: Floats
    stderr: Floats  # From the exact weights.
    wobble: Floats  # The part of that which another sample would change.
    multiples: Floats
    held_out: Floats


class Screening:
    """`spreads` holds each deviation's prior variance, up to a factor."""

    def __init__(self, masks: Masks, spreads: Floats) -> None:
        self._kept = masks.mean(axis=1)
        self._centred, self._spreads = masks - self._kept[:, None], spreads
        self._odds = spreads**2 / (spreads @ spreads)  # Of being a feature that stands out.
        scaled = self._centred * np.sqrt(spreads)
        wide = len(scaled) <= len(spreads)
        powers, axes = np.linalg.eigh(scaled @ scaled.T if wide else scaled.T @ scaled)
        real = powers > 1e-10 * powers.max()
        self._powers = powers[real]
        self._axes = axes[:, real] if wide else scaled @ axes[:, real] / np.sqrt(self._powers)

    def fit(self, values: Floats, hints: Floats) -> Shrunk:
        """`hints` is (features, at most 2). The first is expected to point the right way."""
        unit, units = float(np.ptp(values)) or 1.0, np.ptp(hints, axis=0)
        units = np.where(units > 1e-9 * np.abs(hints).max(axis=0, initial=0), units, np.inf)
        found = self._fit((values - values.mean()) / unit, (hints - hints.mean(axis=0)) / units)
        return Shrunk(
            intercept=values.mean() + unit * found.intercept,
            weights=unit * found.weights,
            stderr=unit * found.stderr,
            wobble=unit * found.wobble,
            multiples=unit * found.multiples / units,
            held_out=values.mean() + unit * found.held_out,
        )

    def _fit(self, values: Floats, hints: Floats) -> Shrunk:
        count, size = self._centred.shape
        told = self._centred @ hints
        base = np.column_stack([np.ones(count), self._kept, told])
        free, rest = self._screen(base, values)
        fixed = np.column_stack([base, self._centred[:, free]])
        effects = np.zeros((size, fixed.shape[1]))  # Of each fixed column, on the weights.
        effects[:, 1], effects[:, 2 : base.shape[1]] = 1 / size, hints
        effects[:, base.shape[1] :] = (np.arange(size)[:, None] == free) - 1 / size
        if is_exact(values, values - rest):
            found = np.linalg.lstsq(fixed, values)[0]
            weights, zeros = effects @ found, np.zeros(size)
            weights[np.abs(weights) <= 1e-9 * np.abs(weights).max()] = 0
            return Shrunk(
                intercept=found[0],
                weights=weights,
                stderr=zeros,
                wobble=zeros,
                multiples=np.zeros(hints.shape[1]),
                held_out=values,
            )

        left = rest @ rest / (count - fixed.shape[1])
        ratio = self._ratio(fixed, values)
        noise = left / (1 + ratio * self._powers.sum() / count)
        # Among few edits a wild answer misleads, so deviations are shrunk further than is best for
        # normal noise. The errors still allow for their full size.
        believed, ratio = ratio, ratio * np.clip(count / size, _CAUTION, 1)
        inverse = np.eye(count) - (self._axes * self._shrinking(ratio)) @ self._axes.T
        # The prior on each multiple counts as one more observation.
        sized = np.sqrt(_HINTED * _beyond(base[:, :2], values).var() / (told.var(axis=0) + 1e-12))
        pulls = np.zeros((hints.shape[1], fixed.shape[1]))
        pulls[:, 2 : base.shape[1]] = np.diag(np.sqrt(noise) / (sized * _TRUST[: len(sized)]))
        priors = np.sqrt(noise) / _TRUST[0] * (np.arange(len(sized)) == 0)
        weighed = inverse @ fixed
        solver = np.linalg.pinv(fixed.T @ weighed + pulls.T @ pulls, hermitian=True)
        found = solver @ (weighed.T @ values + pulls.T @ priors)
        duals = inverse @ values - weighed @ found

        deviating = ratio * self._spreads[:, None] * self._centred.T
        through = (effects - deviating @ weighed) @ solver
        pull = through @ weighed.T + deviating @ inverse  # Of each value, on each weight.
        unseen = inverse.diagonal() - np.einsum("ij,ij->i", weighed @ solver, weighed)
        wobble = pull**2 @ (duals**2 / unseen) + self._overlooked(fixed, rest)
        reached = np.einsum("ij,ji->i", pull, self._centred)
        missed = self._spreads * (1 - 2 * reached) + (pull @ self._axes) ** 2 @ self._powers
        doubt = noise * (believed * np.maximum(missed, 0) + ((through @ pulls.T) ** 2).sum(axis=1))
        deviations = deviating @ duals
        return Shrunk(
            intercept=found[0],
            weights=effects @ found + deviations - deviations.mean(),
            stderr=np.sqrt(wobble + doubt),
            wobble=np.sqrt(wobble),
            multiples=found[2 : base.shape[1]],
            held_out=values - duals / unseen,
        )

    def _screen(self, base: Floats, values: Floats) -> tuple[list[int], Floats]:
        """One by one, the features that tell most; and what they all leave over.

        They count if together they tell everything, or else for as long as each is beyond chance.
        """
        count = len(values)
        rest, columns = _beyond(base, values), _beyond(base, self._centred)
        free: list[int] = []
        sure = None
        while not is_exact(values, values - rest):
            lengths = np.einsum("ij,ij->j", columns, columns)
            best = int(((rest @ columns) ** 2 / np.where(lengths > 1e-9, lengths, np.inf)).argmax())
            # Judged by its own terms, since a few wild answers always go with some feature.
            terms = rest * columns[:, best]
            bar = 2 - 2 * np.log(self._odds[best])
            if not sure and terms.sum() ** 2 <= bar * (terms @ terms):
                sure = [*free], rest
            if len(free) >= min(count // 5, 100) or (sure and len(free) >= _LOOK_AHEAD):
                return sure or (free, rest)
            free.append(best)
            axis = columns[:, best] / np.sqrt(lengths[best])
            rest, columns = rest - axis * (axis @ rest), columns - np.outer(axis, axis @ columns)
        return free, rest

    def _overlooked(self, fixed: Floats, rest: Floats) -> Floats:
        """The variance from the chance that a feature stands out, though screening passed it."""
        columns = _beyond(fixed, self._centred)
        lengths = np.einsum("ij,ij->j", columns, columns)
        lengths = np.where(lengths > 1e-9, lengths, np.inf)
        effects, gain = rest @ columns / lengths, _STANDING_OUT * len(rest)
        # From each feature's own terms, so that a few wild answers do not pass for its effect.
        terms = columns * (rest[:, None] - columns * effects)
        noise = np.einsum("ij,ij->j", terms, terms) / lengths**2 + 1e-18
        evidence = (effects**2 / noise * gain / (1 + gain) - np.log1p(gain)) / 2
        chance = special.expit(np.log(2 * self._odds) + evidence)
        return np.asarray(chance * (effects**2 + noise))

    def _ratio(self, fixed: Floats, values: Floats) -> float:
        """The deviations' variance over the noise's: its mean, given the restricted likelihood."""
        both = np.column_stack([fixed, values])
        gram, along = both.T @ both, self._axes.T @ both
        ratios = _SHARES / (1 - _SHARES) * len(values) / self._powers.sum()
        beliefs = np.log(_BELIEFS)
        for at, ratio in enumerate(ratios):
            white = gram - (along.T * self._shrinking(ratio)) @ along
            own, cross = white[:-1, :-1] + 1e-9 * np.eye(fixed.shape[1]), white[:-1, -1]
            misfit = max(white[-1, -1] - cross @ np.linalg.solve(own, cross), 1e-300)
            volume = np.log1p(ratio * self._powers).sum() + np.linalg.slogdet(own)[1]
            beliefs[at] -= ((len(values) - len(cross)) * np.log(misfit) + volume) / 2
        return float(np.exp(np.average(np.log(ratios), weights=np.exp(beliefs - beliefs.max()))))

    def _shrinking(self, ratio: float) -> Floats:
        return np.asarray(1 - 1 / (1 + ratio * self._powers))


def _beyond(base: Floats, values: Floats) -> Floats:
    return np.asarray(values - base @ (np.linalg.pinv(base, rcond=1e-10) @ values))
