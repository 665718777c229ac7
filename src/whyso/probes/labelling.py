"""A task with a label per word or per text, and its controls."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import sparse

from whyso.core.errors import InputError, quote, quote_all
from whyso.core.records import ResultWarning
from whyso.core.types import Indices
from whyso.data.holdout import check_labels
from whyso.probes.blocks import Blocks
from whyso.probes.corpus import Corpus, rows_of
from whyso.probes.figures import Figures, share
from whyso.probes.linear import Learner, predicted
from whyso.probes.result import Curve

_MOST_CLASSES = 1_000
FEWEST_TRAINED, FEWEST_TESTED = 20, 5


class Labelling:
    """Checked when it is made, before any state is computed."""

    def __init__(
        self,
        name: str,
        corpus: Corpus,
        train: Indices,
        test: Indices,
        seed: int,
        *,
        own_test: bool = False,
    ) -> None:
        self.pooled = not corpus.per_word.get(name, True)
        self.kind: Literal["word", "text"] = "text" if self.pooled else "word"
        self.classes: int | None = len(corpus.classes[name])
        self._labels, types, bounds = corpus.labels(name), corpus.types, corpus.bounds
        if self.pooled:
            self._labels, types = self._labels[bounds[:-1]], _key_words(types, bounds)
            bounds = np.arange(len(corpus) + 1)
        trained, self._tested = rows_of(bounds, train), rows_of(bounds, test)
        self._owners = np.repeat(np.arange(len(test)), np.diff(bounds)[test])
        trained = trained[self._labels[trained] >= 0]
        self._rows = len(trained)
        counts = np.bincount(self._labels[trained], minlength=self.classes)
        classes = [*corpus.classes[name]]
        self._check(name, counts, classes)
        tested = self._labels[self._tested]
        new = tested[(tested >= 0) & (counts[tested] == 0)]
        names = [classes[at] for at in np.unique(new).tolist()]
        if own_test:  # Held-out rows cannot spell their labels otherwise.
            check_labels(len(new), int((tested >= 0).sum()), names)
        message = (
            f"{len(new):,} test labels of {quote(name)} never occur in training, such as "
            f"{quote_all(names[:3])}. They count as errors."
        )
        self.warnings = [ResultWarning("unknown-labels", message)] * (100 * len(new) > len(tested))
        drawn = np.random.default_rng(seed).choice(
            self.classes, len(corpus.vocabulary), p=counts / self._rows
        )
        self._control = np.where(self._labels >= 0, drawn[types], -1)
        guesses = (
            _by_words(corpus, self._labels, trained, test)
            if self.pooled
            else _by_type(types, self._labels, trained, counts)[types[self._tested]]
        )
        self._baseline = self._accuracy(guesses, self._labels)[0]

    def measure(self, train: Blocks, test: Blocks, *, trained: bool) -> Figures:
        classes = self.classes or 0
        learner = Learner(train, classes)
        bits, weights = learner.online(self._labels, self._rows)
        accuracy, margin = self._accuracy(predicted(test, weights), self._labels)
        found = {"accuracy": accuracy, "margin": margin, "kilobits": bits / 1_000}
        found["compression"] = self._rows * float(np.log2(classes)) / bits
        if trained:
            guesses = predicted(test, learner.fit(self._control, self._rows))
            found["control"] = self._accuracy(guesses, self._control)[0]
        return found

    def curves(self, own: Sequence[Figures], untrained: Sequence[Figures]) -> dict[str, Curve]:
        def row(name: str, figures: Sequence[Figures] = own) -> tuple[float, ...]:
            return tuple(each[name] for each in figures)

        uniform = own[0]["kilobits"] * own[0]["compression"]
        return {
            "accuracy": Curve(
                row("accuracy"),
                margins=row("margin"),
                untrained=row("accuracy", untrained),
                control=row("control"),
                baseline=self._baseline,
            ),
            "selectivity": Curve(tuple(each["accuracy"] - each["control"] for each in own)),
            "compression": Curve(
                row("compression"), untrained=row("compression", untrained), baseline=1.0
            ),
            "kilobits": Curve(
                row("kilobits"), untrained=row("kilobits", untrained), baseline=uniform
            ),
        }

    def _accuracy(self, guesses: Indices, labels: Indices) -> tuple[float, float]:
        truth = labels[self._tested]
        return share(
            np.bincount(self._owners, guesses == truth), np.bincount(self._owners, truth >= 0)
        )

    def _check(self, name: str, counts: Indices, classes: Sequence[str]) -> None:
        tested = int((self._labels[self._tested] >= 0).sum())
        if self._rows < FEWEST_TRAINED or (
            tested < FEWEST_TESTED and 2 * len(classes) <= self._rows
        ):
            raise InputError(
                f"{quote(name)} has {self._rows:,} label(s) to train on and {tested:,} to "
                f"test on, which is too few. Give at least {FEWEST_TRAINED} and {FEWEST_TESTED}."
            )
        if np.count_nonzero(counts) == 1:
            raise InputError(
                f"Every label of {quote(name)} is {quote(classes[int(counts.argmax())])}, so "
                "there is nothing to probe for. Give data with two classes or more."
            )
        if len(classes) > min(_MOST_CLASSES, self._rows // 2):
            raise InputError(
                f"{quote(name)} has {len(classes):,} different labels in {self._rows:,}. "
                f"Give at most {_MOST_CLASSES:,} classes, with several examples of each."
            )


def _key_words(types: Indices, bounds: Indices) -> Indices:
    """Each text's commonest word, of those that are not so common as to be most texts' too."""
    counts = np.bincount(types)
    merit = np.where(counts <= (len(bounds) - 1) // 10, counts, -counts)
    ranked = np.argsort(merit, kind="stable")
    return np.asarray(ranked[np.maximum.reduceat(np.argsort(ranked)[types], bounds[:-1])])


def _by_type(types: Indices, labels: Indices, trained: Indices, counts: Indices) -> Indices:
    """Each word's commonest label. A new word, or a tie, gets the one that is commoner in all."""
    shape = int(types.max()) + 1, len(counts)
    table = sparse.csr_array((np.ones(len(trained)), (types[trained], labels[trained])), shape)
    table.data += counts[table.indices] / (counts.sum() + 1)
    return np.where(np.diff(table.indptr) > 0, np.ravel(table.argmax(axis=1)), counts.argmax())


def _by_words(corpus: Corpus, labels: Indices, trained: Indices, test: Indices) -> Indices:
    """For a text, the words' votes are added up as naive Bayes does it."""
    from sklearn.naive_bayes import MultinomialNB

    table = sparse.csr_array(
        (np.ones(len(corpus.types)), corpus.types.copy(), corpus.bounds.copy())
    )
    return np.asarray(MultinomialNB().fit(table[trained], labels[trained]).predict(table[test]))
