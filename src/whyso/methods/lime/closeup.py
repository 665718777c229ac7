"""Sharpening the hints where it matters: the whole text, without some of its leading features.

With all else held, an edit's answer is free of the noise from the many other features.
"""

from dataclasses import replace

import numpy as np

from whyso.core.types import Floats, Masks
from whyso.methods.lime.excerpts import Hints
from whyso.surrogates.data import strongest

_LEADING = 0.2  # As a share of all features.
_MOST_LEADING = 40
_KEPT = (0.15, 0.7)  # The range of the share of them that an edit keeps.
_HINTED = 0.1  # The least share of the edits' variation that the hints are taken to tell.
_DEVIATING = 0.6  # Of the rest, the share that is put down to single features.
_FEWEST = 8


def draw_closeups(strength: Floats, count: int, rng: np.random.Generator) -> Masks:
    """`strength` tells how far each feature seems to push the model the way that it leans."""
    leading = strongest(strength, min(int(_LEADING * len(strength)), _MOST_LEADING))
    masks = np.ones((count, len(strength)), dtype=bool)
    masks[:, leading] = rng.random((count, len(leading))) < rng.uniform(*_KEPT, (count, 1))
    return masks


def sharpened(hints: Hints, masks: Masks, values: Floats) -> Hints:
    """The hints, moved towards what these edits show: a ridge regression about them."""
    varied = np.flatnonzero(~masks.all(axis=0))
    if len(masks) < _FEWEST or len(varied) < 2:
        return hints
    kept = masks[:, varied].mean(axis=1)
    base = np.column_stack([np.ones(len(masks)), kept])
    beyond = np.eye(len(masks)) - base @ np.linalg.pinv(base)
    design, spreads = beyond @ masks[:, varied], hints.spreads[varied]
    kernel = (design * spreads) @ design.T
    noise = (kernel.diagonal().mean() or 1) * (1 / _DEVIATING - 1)
    pull = spreads[:, None] * design.T @ np.linalg.inv(kernel + noise * np.eye(len(masks)))

    values, told = beyond @ values, design @ hints.together[varied]
    length = np.where(told.any(axis=0), (told**2).sum(axis=0), np.inf)
    least = np.sqrt(_HINTED * (values**2).sum(axis=0) / length)
    scale = np.maximum((told * values).sum(axis=0) / length, least)
    # Where either side is silent, the two cannot be put on one scale.
    usable = scale > 1e-9
    rest = np.where(usable, values / np.where(usable, scale, 1) - told, 0)
    together, stderr = hints.together.copy(), hints.stderr.copy()
    together[varied] += (change := pull @ rest)
    carried = (np.eye(len(varied)) - pull @ design) ** 2 @ stderr[varied] ** 2
    stderr[varied] = np.sqrt(carried + pull**2 @ (rest - design @ change) ** 2)
    return replace(hints, together=together, stderr=stderr)
