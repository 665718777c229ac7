"""Structural probes (Hewitt and Manning 2019): a projection whose squared lengths draw the tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from whyso.core.errors import InputError
from whyso.core.types import Float32s, Indices
from whyso.probes.blocks import Block, Blocks
from whyso.probes.corpus import NO_TREE, Corpus
from whyso.probes.figures import Figures, share
from whyso.probes.labelling import FEWEST_TESTED, FEWEST_TRAINED
from whyso.probes.result import Curve, Parse
from whyso.probes.trees import ancestry, distances, gold_edges, spanning_edges, spearman

RANK = 64
EPOCHS = 8
_BATCH = 20
_FEWEST_STEPS = 400
_RATE = 0.08  # Over the root of the width.
_LENGTHS = range(5, 51)
_LONG_ENOUGH = range(8, 15)  # To draw.
_KEPT_TREES = 30_000


class Structure:
    """`kind` says which: the distance between two words, or the depth of one."""

    pooled = False
    classes = None
    warnings = ()

    def __init__(
        self,
        kind: Literal["distance", "depth"],
        corpus: Corpus,
        train: Indices,
        test: Indices,
        seed: int,
    ) -> None:
        self.kind, self._corpus, self._seed = kind, corpus, seed
        self._usable = (corpus.heads[corpus.bounds[:-1]] != NO_TREE) & (np.diff(corpus.bounds) > 1)
        self._golds: dict[int, Any] = {}
        self._trained, tested = int(self._usable[train].sum()), test[self._usable[test]]
        if self._trained < FEWEST_TRAINED or len(tested) < FEWEST_TESTED:
            raise InputError(
                f"There are {self._trained:,} tree(s) to train on and {len(tested):,} to test on, "
                f"which is too few. Give at least {FEWEST_TRAINED} and {FEWEST_TESTED}, or "
                "another annotation."
            )
        places = ((at, np.arange(np.diff(corpus.bounds[at : at + 2])[0])) for at in tested.tolist())
        self._baseline = self._scores(
            (at, np.abs(own[:, None] - own) if kind == "distance" else own) for at, own in places
        )
        self.typical: list[tuple[int, tuple[tuple[int, int], ...]] | None] = []

    def measure(self, train: Blocks, test: Blocks, *, trained: bool) -> Figures:
        weights = self._fit(train)
        found = self._scores(self._predicted(test, weights))
        if trained and self.kind == "distance":
            self.typical.append(self._nearest(found["uuas"], self._predicted(test, weights)))
        return found

    def curves(self, own: Sequence[Figures], untrained: Sequence[Figures]) -> dict[str, Curve]:
        first = "uuas" if self.kind == "distance" else "root"
        return {
            name: Curve(
                tuple(each[name] for each in own),
                margins=tuple(each["margin"] for each in own) if name == first else None,
                untrained=tuple(each[name] for each in untrained),
                baseline=self._baseline[name],
            )
            for name in (first, "spearman")
        }

    def parse(self, position: int, layer: int) -> Parse | None:
        """A sentence that this layer recovers about as well as it does all."""
        if not self.typical or (found := self.typical[position]) is None:
            return None
        text, spans = self._corpus.text(found[0])
        words = tuple(text[start:end] for start, end in spans)
        return Parse(layer, words, tuple(sorted(self._edges(found[0]))), found[1])

    def _heads(self, sentence: int) -> Indices:
        return self._corpus.heads[self._corpus.words_of(sentence)]

    def _edges(self, sentence: int) -> set[tuple[int, int]]:
        return gold_edges(self._heads(sentence), self._corpus.marks(sentence))

    def _gold(self, sentence: int) -> Any:
        if (gold := self._golds.get(sentence)) is None:
            marks = ancestry(self._heads(sentence))
            gold = (distances(marks) if self.kind == "distance" else marks.sum(axis=1)).astype(
                np.int16
            )
            if len(self._golds) < _KEPT_TREES and len(marks) <= _LENGTHS[-1]:
                self._golds[sentence] = gold
        return gold

    def _read(self, points: Float32s) -> Float32s:
        return distances(points) if self.kind == "distance" else (points**2).sum(axis=-1)

    def _predicted(self, blocks: Blocks, weights: Float32s) -> Iterator[tuple[int, Any]]:
        for block in blocks:
            points = np.split(block.states @ weights[:-1] + weights[-1], block.bounds[1:-1])
            for sentence, own in zip(block.sentences.tolist(), points, strict=True):
                if self._usable[sentence]:
                    yield sentence, self._read(own)

    def _fit(self, blocks: Blocks) -> Float32s:
        """Adam on the L1 loss, at a rate that falls to zero. The last row is a bias."""
        rng, rank = np.random.default_rng(self._seed), min(RANK, blocks.width)
        weights = rng.standard_normal((blocks.width + 1, rank), np.float32)
        weights *= (rank * blocks.width) ** -0.5
        weights[-1] = rank**-0.5
        total = max(EPOCHS * self._trained // _BATCH, _FEWEST_STEPS)
        mean, square = np.zeros_like(weights), np.zeros_like(weights)
        for step, (block, batch) in zip(
            range(1, total + 1), self._batches(blocks, rng), strict=False
        ):
            slope = self._slope(block, batch, weights)
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            rate = _RATE * blocks.width**-0.5 * (1 - step / (total + 1))
            rate *= (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            weights -= rate * mean / (np.sqrt(square) + 1e-8)
        return weights

    def _batches(self, blocks: Blocks, rng: np.random.Generator) -> Iterator[tuple[Block, Indices]]:
        while True:
            for at in rng.permutation(len(blocks)).tolist():
                block = blocks[at]
                own = rng.permutation(np.flatnonzero(self._usable[block.sentences]))
                for batch in np.array_split(own, max(1, round(len(own) / _BATCH))):
                    if len(batch):
                        yield block, batch

    def _slope(self, block: Block, batch: Indices, weights: Float32s) -> Float32s:
        parts = [block.states[block.bounds[at] : block.bounds[at + 1]] for at in batch]
        states = np.concatenate(parts)
        points, end = states @ weights[:-1] + weights[-1], 0
        for sentence, count in zip(block.sentences[batch].tolist(), map(len, parts), strict=True):
            own, end = points[end : end + count], end + count
            signs = np.sign(self._read(own) - self._gold(sentence))
            # Each point gives way to the loss's slope there.
            if self.kind == "distance":
                own[:] = (signs.sum(axis=1)[:, None] * own - signs @ own) * (4 / count**2)
            else:
                own *= signs[:, None] * (2 / count)
        return np.vstack([states.T @ points, points.sum(axis=0)])

    def _scores(self, predictions: Iterable[tuple[int, Any]]) -> Figures:
        hits, totals = list[int](), list[int]()
        by_length: dict[int, list[float]] = defaultdict(list)
        for sentence, own in predictions:
            by_length[len(own)].append(float(spearman(own, self._gold(sentence)).mean()))
            marks = self._corpus.marks(sentence)
            if self.kind == "distance":
                gold = self._edges(sentence)
                hits.append(len(gold & spanning_edges(own, marks)))
                totals.append(len(gold))
            elif not marks.all():
                hits.append(self._heads(sentence)[np.where(marks, np.inf, own).argmin()] < 0)
                totals.append(1)
        lengths = [length for length in by_length if length in _LENGTHS] or by_length
        value, margin = share(hits, totals)
        return {
            "uuas" if self.kind == "distance" else "root": value,
            "margin": margin,
            "spearman": float(np.mean([np.mean(by_length[length]) for length in lengths])),
        }

    def _nearest(
        self, uuas: float, predictions: Iterable[tuple[int, Any]]
    ) -> tuple[int, tuple[tuple[int, int], ...]] | None:
        def recovered(sentence: int, own: Any) -> tuple[Any, ...]:
            gold, edges = self._edges(sentence), spanning_edges(own, self._corpus.marks(sentence))
            miss = abs(len(gold & edges) / len(gold) - uuas)
            return len(own) not in _LONG_ENOUGH, miss, sentence, tuple(sorted(edges))

        short = (pair for pair in predictions if len(pair[1]) <= 2 * _LONG_ENOUGH[-1])
        best = min((recovered(at, own) for at, own in short if self._edges(at)), default=None)
        return best[2:] if best else None
