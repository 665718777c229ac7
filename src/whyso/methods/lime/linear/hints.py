"""Hints at a long text's weights, from edits that tell much for their cost.

An *excerpt* keeps a few features, scattered or in runs of neighbours, so it is cheap to score. A
*close-up* is the whole text without some of its leading features. With all else held, its answer
is free of the noise from the many other features.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from whyso.core.types import Floats, Masks
from whyso.surrogates.data import top_indices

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


@dataclass(frozen=True)
class Hints:
    """Guesses at the weights, up to a factor. The first three are (features, labels).

    Attributes:
        in_context: From excerpts, and from any close-ups.
        stderr: The standard errors of those.
        alone: The value of each feature on its own.
        variances: For each feature, how far its weight may lie from its hints, up to a factor.
    """

    in_context: Floats
    stderr: Floats
    alone: Floats
    variances: Floats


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
