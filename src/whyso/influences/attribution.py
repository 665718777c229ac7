"""What every way of weighing the training rows gives, and the interface that they share."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from whyso.core.progress import Progress
from whyso.core.records import ResultWarning
from whyso.core.types import Floats, Indices, Input, Scores
from whyso.influences.query import Query

MethodName: TypeAlias = Literal["newton", "subsets", "gradients"]
# Trains without some rows, and gives the scores of a query's inputs.
Retrain: TypeAlias = Callable[[Indices], Scores]


class Attribution(NamedTuple):
    """Each training row's weight for one query.

    Attributes:
        weigh_edits: Gives the weight that a row would have with each of some inputs in its place,
            up to a factor. None where that is not known.
        scores: Those of the inputs, where the method has them without the model's rounding.
    """

    weights: Floats
    stderr: Floats | None = None
    is_exact: bool = False
    weigh_edits: Callable[[int, Sequence[Input]], Floats] | None = None
    warnings: tuple[ResultWarning, ...] = ()
    scores: Scores | None = None


class Attributor(Protocol):
    """A model with its training rows, prepared for any number of queries."""

    name: MethodName
    most_edits: int  # Of one row, to find the words through which it acts.

    def attribute(
        self, query: Query, budget: int | None, seed: int, progress: Progress
    ) -> Attribution:
        """Weigh every row."""

    def retrainer(self, query: Query) -> Retrain | None:
        """Return the way to train again, where there is one."""


def remembering(retrain: Retrain, progress: Progress) -> Retrain:
    """Return the function that trains only once without the same rows, and counts its refits."""
    known: dict[bytes, Scores] = {}

    def once(removed: Indices) -> Scores:
        if (key := np.sort(removed).tobytes()) not in known:
            known[key] = retrain(removed)
            progress.advance(len(known))
        return known[key]

    return once
