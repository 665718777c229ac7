"""Structural probes (Hewitt and Manning 2019): a projection whose squared norms give the tree.

SciPy has the algorithms on trees, but is several times slower on sentences: benchmarks/probes.py.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from scipy.stats import rankdata

from whyso.core.errors import InputError
from whyso.core.types import Float32s, Floats, Indices, Masks
from whyso.evaluation.intervals import clustered_proportion
from whyso.probes.dataset import MIN_TEST_ROWS, MIN_TRAINING_ROWS, ProbeDataset
from whyso.probes.result import Curve, LayerScores, Parse, by_layer
from whyso.probes.states import ChunkedStates, StateChunk

RANK = 64
_EPOCHS = 8
_BATCH_SIZE = 20
_MIN_STEPS = 400
_LEARNING_RATE = 0.08  # It is divided by the root of the width.
_SPEARMAN_LENGTHS = range(5, 51)
_EXAMPLE_LENGTHS = range(8, 15)  # The lengths of sentence that are best to draw.
_MAX_CACHED_TREES = 30_000

Edges = set[tuple[int, int]]
_MAX_PAIRWISE_LENGTH = 40  # Up to here, comparing all pairs ranks faster than `rankdata`.


class StructuralTask:
    """The task of predicting the tree distance between two words, or the depth of one."""

    classes = None
    warnings = ()

    def __init__(self, kind: Literal["distance", "depth"], data: ProbeDataset, seed: int) -> None:
        self.kind, self.corpus, self.seed = kind, data.corpus, seed
        self.has_tree = data.corpus.has_tree()
        self.training_size = int(self.has_tree[data.train].sum())
        self.test = data.test[self.has_tree[data.test]]
        if self.training_size < MIN_TRAINING_ROWS or len(self.test) < MIN_TEST_ROWS:
            raise InputError(
                f"There are {self.training_size:,} tree(s) to train on and {len(self.test):,} to "
                f"test on, which is too few. Give at least {MIN_TRAINING_ROWS} and "
                f"{MIN_TEST_ROWS}, or another annotation."
            )
        self._accuracy_name = "uuas" if kind == "distance" else "root"
        self._targets: dict[int, Any] = {}

    def measure(self, train: ChunkedStates, test: ChunkedStates, *, trained: bool) -> LayerScores:
        """Fit and score a probe on one layer. For the trained model, also choose an example."""
        weights = self._fit(train)
        values, parse = self._score(self._predict(test, weights)), None
        if trained and self.kind == "distance":
            parse = self._typical_parse(
                self._predict(test, weights), values["uuas"], test.layer.number
            )
        return LayerScores(values, parse)

    def curves(
        self, trained: Sequence[LayerScores], untrained: Sequence[LayerScores]
    ) -> dict[str, Curve]:
        """Return the curves of the accuracy (UUAS, or roots found) and the rank correlation."""
        baseline = self._score((at, self._chain(at)) for at in self.test.tolist())
        margins = {self._accuracy_name: by_layer(trained, "margin"), "spearman": None}
        return {
            name: Curve(
                by_layer(trained, name),
                margins[name],
                by_layer(untrained, name),
                baseline=baseline[name],
            )
            for name in margins
        }

    def _chain(self, sentence: int) -> Indices:
        """Return the baseline's prediction: each word hangs from the one before it."""
        depths = np.arange(len(self.corpus.heads(sentence)))
        return np.abs(depths[:, None] - depths) if self.kind == "distance" else depths

    def _norms(self, points: Float32s) -> Float32s:
        """Return the squared distances between the points, or their squared lengths."""
        return squared_distances(points) if self.kind == "distance" else (points**2).sum(axis=-1)

    def _target(self, sentence: int) -> Any:
        """Return a sentence's true distances or depths."""
        if (target := self._targets.get(sentence)) is None:
            target = self._norms(path_vectors(self.corpus.heads(sentence))).astype(np.int16)
            if len(self._targets) < _MAX_CACHED_TREES and len(target) <= _SPEARMAN_LENGTHS[-1]:
                self._targets[sentence] = target
        return target

    def _predict(self, states: ChunkedStates, weights: Float32s) -> Iterator[tuple[int, Any]]:
        for chunk in states:
            projected = np.split(chunk.states @ weights[:-1] + weights[-1], chunk.bounds[1:-1])
            for sentence, points in zip(chunk.sentences.tolist(), projected, strict=True):
                if self.has_tree[sentence]:
                    yield sentence, self._norms(points)

    def _fit(self, states: ChunkedStates) -> Float32s:
        """Run Adam on the L1 loss, at a rate that falls to zero. The last row is a bias."""
        rng, width = np.random.default_rng(self.seed), states.layer.width
        rank = min(RANK, width)
        weights = rng.standard_normal((width + 1, rank), np.float32)
        weights *= (rank * width) ** -0.5
        weights[-1] = rank**-0.5
        steps = max(_EPOCHS * self.training_size // _BATCH_SIZE, _MIN_STEPS)
        mean, square = np.zeros_like(weights), np.zeros_like(weights)
        batches = self._batches(states, rng)
        for step in range(1, steps + 1):
            gradient = self._gradient(*next(batches), weights)
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            rate = _LEARNING_RATE * width**-0.5 * (1 - step / (steps + 1))
            rate *= (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            weights -= rate * mean / (np.sqrt(square) + 1e-8)
        return weights

    def _batches(
        self, states: ChunkedStates, rng: np.random.Generator
    ) -> Iterator[tuple[StateChunk, Indices]]:
        """Yield without end a chunk, and the positions of some of its sentences."""
        while True:
            for at in rng.permutation(len(states)).tolist():
                chunk = states[at]
                usable = rng.permutation(np.flatnonzero(self.has_tree[chunk.sentences]))
                for batch in np.array_split(usable, max(1, round(len(usable) / _BATCH_SIZE))):
                    if len(batch):
                        yield chunk, batch

    def _gradient(self, chunk: StateChunk, batch: Indices, weights: Float32s) -> Float32s:
        parts = [chunk.states[chunk.bounds[at] : chunk.bounds[at + 1]] for at in batch]
        states = np.concatenate(parts)
        projected, end = states @ weights[:-1] + weights[-1], 0
        for sentence, count in zip(chunk.sentences[batch].tolist(), map(len, parts), strict=True):
            points = projected[end : end + count]
            end += count
            signs = np.sign(self._norms(points) - self._target(sentence))
            # Each point is overwritten with the loss's gradient there.
            if self.kind == "distance":
                points[:] = (signs.sum(axis=1)[:, None] * points - signs @ points) * (4 / count**2)
            else:
                points *= signs[:, None] * (2 / count)
        return np.vstack([states.T @ projected, projected.sum(axis=0)])

    def _edges(self, sentence: int, distances: Any) -> tuple[Edges, Edges]:
        """Return a sentence's gold edges, and those that the predicted distances give."""
        punctuation = self.corpus.punctuation(sentence)
        gold = gold_edges(self.corpus.heads(sentence), punctuation)
        return gold, minimum_spanning_edges(distances, punctuation)

    def _score(self, predictions: Iterable[tuple[int, Any]]) -> dict[str, float]:
        hits, totals = list[int](), list[int]()
        by_length: dict[int, list[float]] = defaultdict(list)
        for sentence, predicted in predictions:
            correlations = rank_correlations(predicted, self._target(sentence))
            by_length[len(predicted)].append(float(correlations.mean()))
            if self.kind == "distance":
                gold, recovered = self._edges(sentence, predicted)
                hits.append(len(gold & recovered))
                totals.append(len(gold))
            elif not (punctuation := self.corpus.punctuation(sentence)).all():
                root = np.where(punctuation, np.inf, predicted).argmin()
                hits.append(self.corpus.heads(sentence)[root] < 0)
                totals.append(1)
        lengths = [length for length in by_length if length in _SPEARMAN_LENGTHS] or by_length
        spearman = float(np.mean([np.mean(by_length[length]) for length in lengths]))
        accuracy, margin = clustered_proportion(hits, totals)
        return {self._accuracy_name: accuracy, "margin": margin, "spearman": spearman}

    def _typical_parse(
        self, predictions: Iterable[tuple[int, Any]], uuas: float, layer: int
    ) -> Parse | None:
        """Return a short sentence that is recovered about as well as the whole test data."""
        best = None
        for sentence, distances in predictions:
            if len(distances) > 2 * _EXAMPLE_LENGTHS[-1]:
                continue
            gold, recovered = self._edges(sentence, distances)
            if gold:
                gap = abs(len(gold & recovered) / len(gold) - uuas)
                misfit = len(distances) not in _EXAMPLE_LENGTHS, gap
                if best is None or misfit < best[0]:
                    best = misfit, sentence, gold, recovered
        if best is None:
            return None
        _, sentence, gold, recovered = best
        text, spans = self.corpus.text(sentence)
        words = tuple(text[start:end] for start, end in spans)
        return Parse(layer, words, tuple(sorted(gold)), tuple(sorted(recovered)))


def path_vectors(heads: Indices) -> Float32s:
    """Return for each word the edges on its path to the root, each at the index of its lower end.

    The squared distances between these vectors are the tree's distances, and their squared lengths
    its depths.
    """
    vectors = np.zeros((len(heads), len(heads)), np.float32)
    words = ancestors = np.arange(len(heads))
    while (below_root := heads[ancestors] >= 0).any():
        words, ancestors = words[below_root], ancestors[below_root]
        vectors[words, ancestors] = 1
        ancestors = heads[ancestors]
    return vectors


def squared_distances(points: Float32s) -> Float32s:
    """Return the squared distance between each pair of rows."""
    products = points @ points.T
    norms = products.diagonal()
    return np.asarray(norms[:, None] + norms - 2 * products)


def gold_edges(heads: Indices, punctuation: Masks) -> Edges:
    """Return a tree's edges, without direction and without punctuation."""
    return {
        (min(word, head), max(word, head))
        for word, head in enumerate(heads.tolist())
        if head >= 0 and not (punctuation[word] or punctuation[head])
    }


def minimum_spanning_edges(distances: Any, punctuation: Masks) -> Edges:
    """Return the minimum spanning tree of the words, by Prim's algorithm. A distance may be 0."""
    words = np.flatnonzero(~punctuation)
    if len(words) < 2:
        return set()
    table, edges = distances[np.ix_(words, words)].astype(float), Edges()
    nearest, parents = table[0].copy(), np.zeros(len(words), dtype=int)
    table[:, 0] = nearest[0] = np.inf
    for _ in words[1:]:
        new = int(nearest.argmin())
        pair = int(words[parents[new]]), int(words[new])
        edges.add((min(pair), max(pair)))
        table[:, new] = nearest[new] = np.inf
        closer = table[new] < nearest
        nearest[closer], parents[closer] = table[new, closer], new
    return edges


def rank_correlations(first: Any, second: Any) -> Floats:
    """Return Spearman's correlations along the last axis, with 0 where either side is constant."""
    a, b = _centred_ranks(first), _centred_ranks(second)
    scale = np.sqrt((a**2).sum(axis=-1) * (b**2).sum(axis=-1))
    return np.asarray((a * b).sum(axis=-1) / np.maximum(scale, 1e-300))


def _centred_ranks(values: Any) -> Any:
    if (count := values.shape[-1]) > _MAX_PAIRWISE_LENGTH:
        return rankdata(values, axis=-1) - (count + 1) / 2
    return np.sign(values[..., None] - values[..., None, :]).sum(axis=-1, dtype=float) / 2
