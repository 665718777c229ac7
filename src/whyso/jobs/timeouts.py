"""The default time limits: how long a model may take before it counts as hung."""

from collections.abc import Sequence
from dataclasses import dataclass

from whyso.core.document import values_of
from whyso.core.types import Input

MIN_SECONDS = 60.0
_MIN_BATCH_SECONDS = 10.0  # Little is lost by that: the inputs of such a batch are retried singly.
_MARGIN = 10


@dataclass(frozen=True)
class ModelSpeed:
    """The seconds that a model took for one input, and that input's length in characters."""

    seconds: float
    length: int
    batch_size: int

    @classmethod
    def of(cls, inputs: Sequence[Input], seconds: float, batch_size: int) -> "ModelSpeed":
        """Return the speed of a model that scored these inputs in so many seconds."""
        return cls(seconds / len(inputs), max(1, min(map(text_length, inputs))), batch_size)

    def timeout(self, inputs: Sequence[Input], *, explain: bool, is_retry: bool = False) -> float:
        """Return the seconds to wait for one call: far more than inputs of this length take.

        With `is_retry`, the inputs have already kept the model silent for `MIN_SECONDS`.
        """
        count = self.batch_size if explain else min(self.batch_size, len(inputs))
        expected = self.seconds * count * max(1, max(map(text_length, inputs)) / self.length)
        is_last_try = explain or (len(inputs) == 1 and not is_retry)
        least = MIN_SECONDS if is_last_try else min(_MIN_BATCH_SECONDS, MIN_SECONDS)
        return max(least, _MARGIN * expected)


def text_length(item: Input) -> int:
    """Return the number of characters in a text or a pair."""
    return sum(map(len, values_of(item)))
