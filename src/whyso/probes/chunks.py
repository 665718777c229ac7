"""One layer's standardised states, in chunks of sentences that need not all fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from whyso.core.types import Float32s, Indices
from whyso.probes.corpus import rows_of
from whyso.probes.state_cache import LayerFile

NUMBERS_PER_CHUNK = 4_000_000
NUMBERS_IN_MEMORY = 120_000_000  # Of the training states. The rest are read again at each pass.


@dataclass(frozen=True)
class StateChunk:
    """The states of some sentences: a row per word, or one per sentence if they are pooled.

    Attributes:
        rows: The position of each row among all the words, or sentences, of the corpus.
        bounds: Where each sentence begins in `states`, and where the last one ends.
    """

    sentences: Indices
    rows: Indices
    bounds: Indices
    states: Float32s


@dataclass
class ChunkedStates:
    """A sequence of standardised chunks. The first that are read stay in memory.

    Attributes:
        groups: The sentences of each chunk.
        scale: One over each dimension's standard deviation, or 0 for a constant dimension.
        room: How many more numbers may stay in memory.
    """

    layer: LayerFile
    groups: list[Indices]
    pooled: bool
    mean: Float32s
    scale: Float32s
    room: int
    in_memory: dict[int, StateChunk] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.groups)

    def __iter__(self) -> Iterator[StateChunk]:
        return (self[at] for at in range(len(self)))

    def __getitem__(self, at: int) -> StateChunk:
        if (chunk := self.in_memory.get(at)) is None:
            chunk = _read_chunk(self.layer, self.groups[at], self.pooled)
            np.subtract(chunk.states, self.mean, out=chunk.states)
            np.multiply(chunk.states, self.scale, out=chunk.states)
            if chunk.states.size <= self.room:
                self.in_memory[at] = chunk
                self.room -= chunk.states.size
        return chunk


def standardise(
    layer: LayerFile, train: Indices, test: Indices, *, pooled: bool
) -> tuple[ChunkedStates, ChunkedStates]:
    """Return the training and the test states, both standardised by the moments of the first."""
    train_groups, test_groups = _split(layer, train), _split(layer, test)
    count, sums, squares = 0, np.zeros(layer.width), np.zeros(layer.width)
    for group in train_groups:
        states = _read_chunk(layer, group, pooled).states.astype(np.float64)
        count += len(states)
        sums += states.sum(axis=0)
        squares += np.einsum("nd,nd->d", states, states)
    mean = sums / count
    deviation = np.sqrt(np.maximum(squares / count - mean**2, 0))
    scale = np.divide(1, deviation, np.zeros(layer.width), where=deviation > 1e-6 * np.abs(mean))
    scaling = mean.astype(np.float32), scale.astype(np.float32)
    return (
        ChunkedStates(layer, train_groups, pooled, *scaling, NUMBERS_IN_MEMORY),
        ChunkedStates(layer, test_groups, pooled, *scaling, NUMBERS_IN_MEMORY // 4),
    )


def _split(layer: LayerFile, sentences: Indices) -> list[Indices]:
    numbers = np.cumsum(np.diff(layer.bounds)[sentences]) * layer.width
    return np.split(sentences, np.flatnonzero(np.diff(numbers // NUMBERS_PER_CHUNK)) + 1)


def _read_chunk(layer: LayerFile, sentences: Indices, pooled: bool) -> StateChunk:
    rows, lengths = rows_of(layer.bounds, sentences), np.diff(layer.bounds)[sentences]
    states, bounds = layer.read(rows), np.append(0, np.cumsum(lengths))
    if not pooled:
        return StateChunk(sentences, rows, bounds, states)
    means = (np.add.reduceat(states, bounds[:-1]) / lengths[:, None]).astype(np.float32)
    return StateChunk(sentences, sentences, np.arange(len(sentences) + 1), means)
