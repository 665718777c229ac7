"""Part 1: the yes/no features. `units` cuts them out; here is the neighbourhood over them."""

import numpy as np

from whyso.core.types import Floats

_INTACT_SHARE = 1 / 5_000  # As in the lime package, where it is one sample among 5,000.


def size_chances(features: int) -> Floats:
    """The chance of keeping 0, 1, ..., all of the features. Masks of one size are alike."""
    chance = np.ones(features + 1)
    # With one or two features, the fit needs every mask that there is.
    if features > 2:
        # The empty input tells nothing about any one feature, and breaks many models.
        chance[0] = 0
        chance[-1] = features * _INTACT_SHARE
    return chance / float(chance.sum())
