"""Linear probes of a label per word or per text, with their control task and their baseline.

scikit-learn's logistic regression needs all states in memory, and is slower: benchmarks/probes.py.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy import optimize, sparse
from sklearn.naive_bayes import MultinomialNB

from whyso.core.errors import InputError, quote, quote_all
from whyso.core.records import ResultWarning
from whyso.core.types import Float32s, Floats, Indices
from whyso.data.holdout import check_labels_known
from whyso.evaluation.intervals import clustered_proportion
from whyso.probes.dataset import (
    MIN_TEST_ROWS,
    MIN_TRAINING_ROWS,
    ProbeCorpus,
    ProbeDataset,
    rows_of,
)
from whyso.probes.result import Curve, LayerScores, by_layer
from whyso.probes.states import ChunkedStates

# The prior on the weights gives a logit this variance, whatever the model's width.
_LOGIT_VARIANCE = 16.0
_CODE_FRACTIONS = (0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.0625, 0.125, 0.25, 0.5, 1.0)
_LBFGS_OPTIONS = {"maxiter": 200, "ftol": 1e-3}
_BATCH_SIZE = 512  # Rows that stay in the processor's cache between two products.
_PRECONDITIONER_ROWS = 8_000


_MAX_CLASSES = 1_000


class ClassificationTask:
    """The checked labels of one annotation. A row is a word or a whole text, and -1 is no label."""

    def __init__(self, name: str, data: ProbeDataset, seed: int) -> None:
        corpus, per_word = data.corpus, data.corpus.per_word.get(name, True)
        self.kind: Literal["word", "text"] = "word" if per_word else "text"
        labels, words, bounds = corpus.labels(name), corpus.word_ids, corpus.bounds
        if not per_word:
            labels, words = labels[bounds[:-1]], _key_words(words, bounds)
            bounds = np.arange(len(corpus) + 1)
        train, test = rows_of(bounds, data.train), rows_of(bounds, data.test)
        train = train[labels[train] >= 0]
        classes = [*corpus.classes[name]]
        counts = np.bincount(labels[train], minlength=len(classes))
        _check_counts(name, classes, counts, int((labels[test] >= 0).sum()))
        self.warnings = _check_unseen_labels(name, classes, counts, labels[test], data.held_out)
        self.labels, self.classes = labels, len(classes)
        self.training_size, self.test_rows = len(train), test
        self.test_sentences = np.repeat(np.arange(len(data.test)), np.diff(bounds)[data.test])
        # The control task has a label that is drawn at random for each distinct word.
        rng = np.random.default_rng(seed)
        random_labels = rng.choice(len(classes), len(corpus.vocabulary), p=counts / len(train))
        self.control_labels = np.where(labels >= 0, random_labels[words], -1)
        # The baseline guesses from the words alone.
        if per_word:
            self.baseline_guesses = _commonest_labels(words, labels, train, counts)[words[test]]
        else:
            self.baseline_guesses = _naive_bayes_guesses(corpus, labels, train, test)

    def measure(self, train: ChunkedStates, test: ChunkedStates, *, trained: bool) -> LayerScores:
        """Fit and score a probe on one layer. For the trained model, also fit the control task."""
        trainer = LinearProbeTrainer(train, self.classes)
        bits, weights = trainer.online_code(self.labels, self.training_size)
        accuracy, margin = self._accuracy(predict(test, weights), self.labels)
        values = {"accuracy": accuracy, "margin": margin, "kilobits": bits / 1_000}
        values["compression"] = self._uniform_bits / bits
        if trained:
            weights = trainer.fit(self.control_labels, self.training_size)
            values["control"] = self._accuracy(predict(test, weights), self.control_labels)[0]
            values["selectivity"] = accuracy - values["control"]
        return LayerScores(values)

    def curves(
        self, trained: Sequence[LayerScores], untrained: Sequence[LayerScores]
    ) -> dict[str, Curve]:
        """Return each measure's curve over the layers, with the accuracy first."""
        curves = {
            "accuracy": Curve(
                by_layer(trained, "accuracy"),
                margins=by_layer(trained, "margin"),
                untrained=by_layer(untrained, "accuracy"),
                control=by_layer(trained, "control"),
                baseline=self._accuracy(self.baseline_guesses, self.labels)[0],
            ),
            "selectivity": Curve(by_layer(trained, "selectivity")),
        }
        for name, baseline in (("compression", 1.0), ("kilobits", self._uniform_bits / 1_000)):
            values = by_layer(trained, name)
            curves[name] = Curve(values, untrained=by_layer(untrained, name), baseline=baseline)
        return curves

    @property
    def _uniform_bits(self) -> float:
        return self.training_size * float(np.log2(self.classes))

    def _accuracy(self, guesses: Indices, labels: Indices) -> tuple[float, float]:
        truth = labels[self.test_rows]
        hits = np.bincount(self.test_sentences, guesses == truth)
        return clustered_proportion(hits, np.bincount(self.test_sentences, truth >= 0))


def _check_counts(name: str, classes: Sequence[str], counts: Indices, test_size: int) -> None:
    size = int(counts.sum())
    if size < MIN_TRAINING_ROWS or (test_size < MIN_TEST_ROWS and 2 * len(classes) <= size):
        raise InputError(
            f"{quote(name)} has {size:,} label(s) to train on and {test_size:,} to test on, which "
            f"is too few. Give at least {MIN_TRAINING_ROWS} and {MIN_TEST_ROWS}."
        )
    if np.count_nonzero(counts) == 1:
        raise InputError(
            f"Every label of {quote(name)} is {quote(classes[int(counts.argmax())])}, so "
            "there is nothing to probe for. Give data with two classes or more."
        )
    if len(classes) > min(_MAX_CLASSES, size // 2):
        raise InputError(
            f"{quote(name)} has {len(classes):,} different labels among {size:,} to train on. "
            f"Give at most {_MAX_CLASSES:,} classes, with several examples of each."
        )


def _check_unseen_labels(
    name: str, classes: Sequence[str], counts: Indices, test_labels: Indices, held_out: bool
) -> list[ResultWarning]:
    """Refuse, or warn of, test labels that never occur in training."""
    labelled = test_labels[test_labels >= 0]
    unseen = labelled[counts[labelled] == 0]
    names = [classes[at] for at in np.unique(unseen).tolist()]
    if not held_out:  # Held-out rows cannot spell their labels otherwise.
        check_labels_known(len(unseen), len(labelled), names)
    if 100 * len(unseen) <= len(test_labels):
        return []
    message = (
        f"{len(unseen):,} test labels of {quote(name)} never occur in training, such as "
        f"{quote_all(names[:3])}. They count as errors."
    )
    return [ResultWarning("unknown-labels", message)]


def _key_words(words: Indices, bounds: Indices) -> Indices:
    """Return each text's commonest word, of those that are not in over a tenth of the texts."""
    counts = np.bincount(words)
    priority = np.where(counts <= (len(bounds) - 1) // 10, counts, -counts)
    ranked = np.argsort(priority, kind="stable")
    return np.asarray(ranked[np.maximum.reduceat(np.argsort(ranked)[words], bounds[:-1])])


def _commonest_labels(words: Indices, labels: Indices, train: Indices, counts: Indices) -> Indices:
    """Return each word's commonest label. A new word, or a tie, gets the one commoner overall."""
    shape = int(words.max()) + 1, len(counts)
    table = sparse.csr_array((np.ones(len(train)), (words[train], labels[train])), shape)
    table.data += counts[table.indices] / (counts.sum() + 1)
    return np.where(np.diff(table.indptr) > 0, np.ravel(table.argmax(axis=1)), counts.argmax())


def _naive_bayes_guesses(
    corpus: ProbeCorpus, labels: Indices, train: Indices, test: Indices
) -> Indices:
    words = corpus.word_ids.copy()
    table = sparse.csr_array((np.ones(len(words)), words, corpus.bounds.copy()))
    return np.asarray(MultinomialNB().fit(table[train], labels[train]).predict(table[test]))


class LinearProbeTrainer:
    """Fits weights of (width + 1, classes), the bias last. Rows labelled -1 are ignored."""

    def __init__(self, states: ChunkedStates, classes: int) -> None:
        self._states, self._classes, self._width = states, classes, states.layer.width

    def fit(self, labels: Indices, size: int, start: Float32s | None = None) -> Float32s:
        """Fit on the first `size` labelled rows, by L-BFGS along the states' principal axes."""
        variances, axes = self._principal_axes
        penalty, shape = self._width / _LOGIT_VARIANCE, (self._width + 1, self._classes)
        curvature = np.append(0.02 * size * variances + penalty, 0.02 * size + 1)
        scales = (curvature**-0.5).astype(np.float32)[:, None]
        origin = np.zeros(shape, np.float32) if start is None else start

        def weights_at(point: Floats) -> Float32s:
            step = point.reshape(shape).astype(np.float32) * scales
            return np.asarray(origin + np.vstack([axes @ step[:-1], step[-1:]]))

        def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
            weights = weights_at(point)
            gradient = np.vstack([penalty * weights[:-1], weights[-1:] / _LOGIT_VARIANCE])
            loss = float((gradient * weights).sum(dtype=float)) / 2
            by_class = np.ascontiguousarray(weights.T)
            for states, truth in self._batches(labels, 0, size):
                batch_loss, residuals = _log_loss(states, truth, by_class)
                loss += batch_loss
                gradient[:-1] += (residuals @ states).T
                gradient[-1] += residuals.sum(axis=1)
            rotated = np.vstack([axes.T @ gradient[:-1], gradient[-1:]]) * scales
            return loss, rotated.ravel().astype(float)

        found = optimize.minimize(
            loss_and_gradient,
            np.zeros(origin.size),
            jac=True,
            method="L-BFGS-B",
            options=_LBFGS_OPTIONS,
        )  # type: ignore[call-overload]
        return weights_at(found.x)

    def online_code(self, labels: Indices, size: int) -> tuple[float, Float32s]:
        """Return the bits to send all labels (Voita and Titov 2020), and the weights for all."""
        ends = sorted({max(1, round(fraction * size)) for fraction in _CODE_FRACTIONS})
        nats, weights = ends[0] * float(np.log(self._classes)), None
        for sent, end in pairwise(ends):
            weights = self.fit(labels, sent, weights)
            batches = self._batches(labels, sent, end)
            nats += sum(_log_loss(states, truth, weights.T)[0] for states, truth in batches)
        return nats / float(np.log(2)), self.fit(labels, size, weights)

    @cached_property
    def _principal_axes(self) -> tuple[Float32s, Float32s]:
        count, moments = 0, np.zeros((self._width, self._width), np.float32)
        for chunk in self._states:
            moments += chunk.states.T @ chunk.states
            count += len(chunk.states)
            if count >= _PRECONDITIONER_ROWS:
                break
        variances, axes = np.linalg.eigh(moments / count)
        return np.maximum(variances, 0), axes

    def _batches(self, labels: Indices, first: int, end: int) -> Iterator[tuple[Float32s, Indices]]:
        """Yield the states and labels of the labelled rows from `first` to just before `end`."""
        seen = 0
        for chunk in self._states:
            own = labels[chunk.rows]
            labelled = np.flatnonzero(own >= 0)
            wanted = labelled[max(first - seen, 0) : end - seen]
            for start in range(0, len(wanted), _BATCH_SIZE):
                rows = wanted[start : start + _BATCH_SIZE]
                is_contiguous = rows[-1] - rows[0] + 1 == len(rows)  # Then a slice saves a copy.
                selected = slice(rows[0], rows[-1] + 1) if is_contiguous else rows
                yield chunk.states[selected], own[rows]
            seen += len(labelled)
            if seen >= end:
                return


def predict(states: ChunkedStates, weights: Float32s) -> Indices:
    """Return the predicted label of every row."""
    return np.concatenate([(c.states @ weights[:-1] + weights[-1]).argmax(axis=1) for c in states])


def _log_loss(states: Float32s, labels: Indices, by_class: Float32s) -> tuple[float, Float32s]:
    """Return the summed log loss, and the probabilities less the truth: (classes, rows)."""
    logits = by_class[:, :-1] @ states.T + by_class[:, -1:]
    logits -= logits.max(axis=0)
    truth = labels, np.arange(len(labels))
    # Probabilities near the smallest float would slow the next product many times over.
    residuals = np.exp(np.maximum(logits, -40))
    sums = residuals.sum(axis=0)
    residuals /= sums
    residuals[truth] -= 1
    return float((np.log(sums) - logits[truth]).sum(dtype=float)), residuals
