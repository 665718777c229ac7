"""A probing task with a label per word or per text, with its control task and its baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse
from sklearn.naive_bayes import MultinomialNB

from whyso.core.errors import InputError, quote, quote_all
from whyso.core.records import ResultWarning
from whyso.core.types import Indices
from whyso.data.holdout import check_labels_known
from whyso.evaluation.intervals import clustered_proportion
from whyso.probes.chunks import ChunkedStates
from whyso.probes.corpus import ProbeCorpus, rows_of
from whyso.probes.dataset import ProbeDataset
from whyso.probes.linear import LinearProbeTrainer, predict
from whyso.probes.result import Curve
from whyso.probes.tasks import MIN_TEST_ROWS, MIN_TRAINING_ROWS, LayerScores, by_layer

_MAX_CLASSES = 1_000


@dataclass(frozen=True)
class ClassificationTask:
    """The labels of one annotation. A row is a word, or a whole text.

    Attributes:
        labels: The label of every row of the corpus, or -1.
        control_labels: Labels that were drawn at random for each distinct word.
        training_size: The number of labelled training rows.
        test_rows: The positions of the test rows.
        test_sentences: For each of them, the number of its sentence.
        baseline_guesses: For each of them, the label that the words alone suggest.
    """

    kind: Literal["word", "text"]
    classes: int
    labels: Indices
    control_labels: Indices
    training_size: int
    test_rows: Indices
    test_sentences: Indices
    baseline_guesses: Indices
    warnings: list[ResultWarning]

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


def classification_task(name: str, data: ProbeDataset, seed: int) -> ClassificationTask:
    """Check an annotation's labels, and draw its control task. No states are needed yet."""
    corpus, per_word = data.corpus, data.corpus.per_word.get(name, True)
    labels, words, bounds = corpus.labels(name), corpus.word_ids, corpus.bounds
    if not per_word:
        labels, words = labels[bounds[:-1]], _key_words(words, bounds)
        bounds = np.arange(len(corpus) + 1)
    train, test = rows_of(bounds, data.train), rows_of(bounds, data.test)
    train = train[labels[train] >= 0]
    classes = [*corpus.classes[name]]
    counts = np.bincount(labels[train], minlength=len(classes))
    _check_counts(name, classes, counts, int((labels[test] >= 0).sum()))
    warnings = _check_unseen_labels(name, classes, counts, labels[test], data.held_out)
    rng = np.random.default_rng(seed)
    random_labels = rng.choice(len(classes), len(corpus.vocabulary), p=counts / len(train))
    if per_word:
        baseline = _commonest_labels(words, labels, train, counts)[words[test]]
    else:
        baseline = _naive_bayes_guesses(corpus, labels, train, test)
    return ClassificationTask(
        kind="word" if per_word else "text",
        classes=len(classes),
        labels=labels,
        control_labels=np.where(labels >= 0, random_labels[words], -1),
        training_size=len(train),
        test_rows=test,
        test_sentences=np.repeat(np.arange(len(data.test)), np.diff(bounds)[data.test]),
        baseline_guesses=baseline,
        warnings=warnings,
    )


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
    message = (
        f"{len(unseen):,} test labels of {quote(name)} never occur in training, such as "
        f"{quote_all(names[:3])}. They count as errors."
    )
    return (
        [ResultWarning("unknown-labels", message)] if 100 * len(unseen) > len(test_labels) else []
    )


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
