"""What the classification tasks and the structural tasks have in common."""

from collections.abc import Sequence
from typing import NamedTuple

from whyso.probes.result import Parse

MIN_TRAINING_ROWS, MIN_TEST_ROWS = 20, 5


class LayerScores(NamedTuple):
    """One task's scores at one layer, and for the distance task a typical recovered tree."""

    values: dict[str, float]
    parse: Parse | None = None


def by_layer(layers: Sequence[LayerScores], measure: str) -> tuple[float, ...]:
    """Return one measure's value at each layer."""
    return tuple(layer.values[measure] for layer in layers)
