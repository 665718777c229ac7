"""Standardised states, a block of sentences at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from whyso.core.types import Float32s, Indices
from whyso.probes.corpus import rows_of
from whyso.probes.store import Layer

BLOCK = 4_000_000  # Numbers.
KEPT = 120_000_000  # The most that stay in memory. The rest are read again at each pass.


@dataclass(frozen=True)
class Block:
    sentences: Indices
    rows: Indices  # Their places in the corpus.
    bounds: Indices  # Where each sentence lies in `states`.
    states: Float32s


class Blocks:
    """With `pooled`, a sentence has one row: the mean of its words."""

    def __init__(
        self, layer: Layer, sentences: Indices, pooled: bool, like: "Blocks | None" = None
    ) -> None:
        """The mean and the spread are its own, unless they are to be `like` the training data's."""
        self._layer, self._pooled, self.width = layer, pooled, layer.width
        numbers = np.cumsum(np.diff(layer.bounds)[sentences]) * layer.width
        self._groups = np.split(sentences, np.flatnonzero(np.diff(numbers // BLOCK)) + 1)
        self._kept: dict[int, Block] = {}
        self._room = KEPT // 4 if like else KEPT
        self._scaling: tuple[Float32s, Float32s] = like._scaling if like else self._moments()

    def __len__(self) -> int:
        return len(self._groups)

    def __iter__(self) -> Iterator[Block]:
        return (self[at] for at in range(len(self)))

    def __getitem__(self, at: int) -> Block:
        if (block := self._kept.get(at)) is None:
            block, (mean, scale) = self._raw(self._groups[at]), self._scaling
            np.multiply(np.subtract(block.states, mean, out=block.states), scale, out=block.states)
            if block.states.size <= self._room:
                self._kept[at], self._room = block, self._room - block.states.size
        return block

    def _raw(self, sentences: Indices) -> Block:
        states, lengths = self._layer.read(sentences), np.diff(self._layer.bounds)[sentences]
        bounds = np.append(0, np.cumsum(lengths))
        if not self._pooled:
            return Block(sentences, rows_of(self._layer.bounds, sentences), bounds, states)
        means = (np.add.reduceat(states, bounds[:-1]) / lengths[:, None]).astype(np.float32)
        return Block(sentences, sentences, np.arange(len(sentences) + 1), means)

    def _moments(self) -> tuple[Float32s, Float32s]:
        count, sums, squares = 0, np.zeros(self.width), np.zeros(self.width)
        for group in self._groups:
            states = self._raw(group).states.astype(np.float64)
            count, sums = count + len(states), sums + states.sum(axis=0)
            squares += np.einsum("nd,nd->d", states, states)
        mean = sums / count
        spread = np.sqrt(np.maximum(squares / count - mean**2, 0))
        scale = np.divide(1, spread, np.zeros(self.width), where=spread > 1e-6 * np.abs(mean))
        return mean.astype(np.float32), scale.astype(np.float32)
