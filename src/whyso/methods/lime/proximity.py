"""Part 4: how close an edited input is to the original."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from whyso.core.types import Floats


@runtime_checkable
class Proximity(Protocol):
    """Weighs a mask by the share of the features that it keeps."""

    def __call__(self, kept: Floats) -> Floats: ...


@dataclass(frozen=True)
class Cosine:
    """The lime package's kernel: a Gaussian on 100 times the cosine distance between masks."""

    name: ClassVar[str] = "cosine"
    width: float = 25.0

    def __call__(self, kept: Floats) -> Floats:
        distance = 100 * (1 - np.sqrt(kept))
        return np.asarray(np.exp(-0.5 * (distance / self.width) ** 2))


PROXIMITIES = {"cosine": Cosine}
