"""Part 1: the yes/no features, and the neighbourhood of masks over them."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from whyso.core.types import Floats

_INTACT_SHARE = 1 / 5_000  # As in the lime package, where it is one sample among 5,000.


@runtime_checkable
class Representation(Protocol):
    """Says how likely a mask is to keep each number of features. Masks of a size are alike."""

    def sizes(self, features: int) -> Floats:
        """The chance of keeping 0, 1, ..., all of the features."""


@dataclass(frozen=True)
class Units:
    """One feature per unit of the input, with each number of removed features equally likely."""

    name: ClassVar[str] = "units"

    def sizes(self, features: int) -> Floats:
        chance = np.ones(features + 1)
        # With one or two features, the fit needs every mask that there is.
        if features > 2:
            # The empty input tells nothing about any one feature, and breaks many models.
            chance[0] = 0
            chance[-1] = features * _INTACT_SHARE
        return chance / float(chance.sum())


REPRESENTATIONS = {"units": Units}
