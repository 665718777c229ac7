"""Part 1: the yes/no features, and the neighbourhood of masks over them."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from whyso.core.types import Floats


@runtime_checkable
class Representation(Protocol):
    """Says how likely a mask is to keep each number of features. Masks of a size are alike."""

    def sizes(self, features: int) -> Floats:
        """The chance of keeping 0, 1, ..., all of the features."""


@dataclass(frozen=True)
class Units:
    """One feature per unit of the input, with every number of kept features equally likely."""

    name: ClassVar[str] = "units"

    def sizes(self, features: int) -> Floats:
        chance = np.ones(features + 1)
        # The empty input says nothing about any one feature, and breaks many models. It is
        # needed only where there would be no more masks than unknowns without it.
        chance[0] = features <= 2
        return chance / float(chance.sum())


REPRESENTATIONS = {"units": Units}
