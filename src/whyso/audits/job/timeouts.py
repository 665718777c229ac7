"""How long a model may take before it counts as hung."""

from collections.abc import Sequence
from dataclasses import dataclass

from whyso.core.document import values_of
from whyso.core.types import Input

LEAST_SECONDS = 60.0
_LEAST_BATCH_SECONDS = 10.0  # Little is lost by that: the rows of such a batch are scored singly.
_MARGIN = 10


@dataclass(frozen=True)
class Pace:
    """The seconds that a model took for one input, and that input's length."""

    seconds: float
    length: int
    batch_size: int

    @classmethod
    def of(cls, inputs: Sequence[Input], seconds: float, batch_size: int) -> "Pace":
        return cls(seconds / len(inputs), min(map(_length, inputs)), batch_size)

    def timeout(self, inputs: Sequence[Input], *, explain: bool, again: bool = False) -> float:
        """The seconds to wait for one call: far more than inputs of this length should take.

        With `again`, the inputs have already kept the model silent for the least time.
        """
        count = self.batch_size if explain else min(self.batch_size, len(inputs))
        expected = self.seconds * count * max(1, max(map(_length, inputs)) / self.length)
        least = (
            LEAST_SECONDS if explain or (len(inputs) == 1 and not again) else _LEAST_BATCH_SECONDS
        )
        return max(min(least, LEAST_SECONDS), _MARGIN * expected)


def _length(item: Input) -> int:
    return max(1, sum(map(len, values_of(item))))
