"""Part 1: the yes/no features. `units` cuts them out; here is the neighbourhood over them."""

import numpy as np

from whyso.core.errors import InputError
from whyso.core.types import Floats

MAX_FEATURES = 5_000  # The fit holds a few square matrices of this size.
_INTACT_SHARE = 1 / 5_000  # As in the lime package, where it is one sample among 5,000.


def check_features(count: int) -> None:
    """Refuse more features than can be fitted."""
    if count > MAX_FEATURES:
        raise InputError(
            f"The input has {count:,} features, and LIME fits at most {MAX_FEATURES:,}. "
            'Use a larger unit, such as "sentence" or "bag", or the method "occlusion".'
        )


def size_chances(features: int) -> Floats:
    """The chance of keeping 0, 1, ..., all of the features. Masks of one size are alike."""
    chance = np.ones(features + 1)
    # With one or two features, the fit needs every mask that there is.
    if features > 2:
        # The empty input tells nothing about any one feature, and breaks many models.
        chance[0] = 0
        chance[-1] = features * _INTACT_SHARE
    return chance / float(chance.sum())
