"""Reading the rows for a glass box, holding some out, and scoring models on those."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from whyso.api.decisions import decisions
from whyso.core.errors import InputError, quote, quote_all
from whyso.core.model import Model
from whyso.core.progress import Progress
from whyso.core.records import Metric, ResultWarning, SkippedRows
from whyso.core.types import Label, Masks
from whyso.data.examples import Example
from whyso.data.holdout import SEEN_IN_TRAINING, check_enough_unseen, check_labels_known, held_out
from whyso.data.labels import ModelLabels, label_key, unify_labels
from whyso.data.loading import read_examples
from whyso.evaluation.intervals import MIN_ROWS, wilson_proportion
from whyso.glassbox.inference import inference_for
from whyso.glassbox.learners.training import TrainingSet
from whyso.glassbox.result import GlassBox, HeldOutScores

_BATCH_SIZE = 256


@dataclass(frozen=True)
class UsableRows:
    """The usable rows of the data, followed by those of the test data."""

    texts: list[str]
    labels: list[Label | None]  # Each in one spelling.
    test_count: int  # 0 where no test data was given.
    skipped: tuple[SkippedRows, ...]

    @property
    def distinct_labels(self) -> list[Label]:
        """Each label once, in order of appearance."""
        return [*dict.fromkeys(label for label in self.labels if label is not None)]


def read_rows(data: Any, test: Any, *, need_labels: bool, **options: Any) -> UsableRows:
    """Read the data and any test data. A test row whose text is in the data is left out."""
    training, skipped = _read_usable(data, "the data", need_labels, options)
    testing: list[Example] = []
    if test is not None:
        testing, unusable = _read_usable(test, "the test data", need_labels, options)
        skipped += unusable
        trained = {_text_key(str(row.input)) for row in training}
        if seen := tuple(row.name for row in testing if _text_key(str(row.input)) in trained):
            skipped.append(SkippedRows("the test data", SEEN_IN_TRAINING, seen))
            testing = [row for row in testing if _text_key(str(row.input)) not in trained]
            check_enough_unseen(len(testing), len(seen))
    rows, typed = [*training, *testing], not isinstance(data, str | os.PathLike)
    spelt = iter(unify_labels([row.label for row in rows if label_key(row.label)], typed=typed))
    labels = [next(spelt) if label_key(row.label) else None for row in rows]
    return UsableRows([str(row.input) for row in rows], labels, len(testing), tuple(skipped))


def _text_key(text: str) -> str:
    """Return a key that is equal for repeats of a text, also in another letter case or spacing."""
    return " ".join(text.lower().split())


def _read_usable(
    source: Any, name: str, need_labels: bool, options: dict[str, Any]
) -> tuple[list[Example], list[SkippedRows]]:
    examples, usable, unusable = read_examples(source, **options), [], defaultdict(list)
    for example in examples:
        if not isinstance(example.input, str):
            raise InputError(
                "A glass box reads one text, and these rows are pairs. Name one column with "
                "text= or --text, or join the two."
            )
        if fault := _fault(example, need_labels):
            unusable[fault].append(example.name)
        else:
            usable.append(example)
    if examples and not usable:
        raise InputError(
            f"No row of {name} can be used: {_fault(examples[0], need_labels)}. Name the columns "
            f"with --text and --label, from: {quote_all(examples[0].values)}."
        )
    return usable, [SkippedRows(name, fault, tuple(rows)) for fault, rows in unusable.items()]


def _fault(example: Example, need_labels: bool) -> str | None:
    if example.fault or not str(example.input).strip():
        return example.fault or "it has no text"
    if need_labels and isinstance(example.label, list | tuple | dict):
        return "its label is a list"
    return "it has no label" if need_labels and not label_key(example.label) else None


@dataclass(frozen=True)
class HoldoutSplit:
    """Training and test rows. A target is a row's label, or the answer of an imitated model."""

    training: TrainingSet
    all_targets: Sequence[Label | None]
    test_texts: list[str]
    test_targets: list[Label | None]
    test_labels: list[Label | None]  # The true ones, where they are known.
    imitating: bool
    majority: float  # The share of test rows whose target is the commonest one in training.
    warnings: tuple[ResultWarning, ...]

    def score(self, box: GlassBox) -> tuple[HeldOutScores, Masks]:
        """Return a glass box's scores, and on which test rows it gives the target."""
        columns = inference_for(box.body).probabilities(self.test_texts).argmax(axis=1)
        predicted = [box.labels[column] for column in columns]
        hits = matches(predicted, self.test_targets)
        agreement = wilson_proportion(hits) if self.imitating else None
        return HeldOutScores(self.accuracy(predicted), agreement), hits

    def accuracy(self, predicted: Sequence[Label | None]) -> Metric | None:
        """Return the accuracy of predictions for the test rows, or None if those have no labels."""
        hits = matches(predicted, self.test_labels)
        return wilson_proportion(hits) if len(hits) else None


def split_rows(
    rows: UsableRows, imitated: Model | None, seed: int, progress: Progress
) -> HoldoutSplit:
    """Split rows. Without test data a fifth is held out, with repeats of a text kept together."""
    targets, labels, warnings = rows.labels, rows.labels, list[ResultWarning]()
    if imitated:
        targets, labels, warnings = _label_by_model(imitated, rows, progress)
    if rows.test_count:
        is_test = np.arange(len(targets)) >= len(targets) - rows.test_count
    else:
        is_test = held_out([*map(_text_key, rows.texts)], targets, seed)
    training_targets, test_targets = [*compress(targets, ~is_test)], [*compress(targets, is_test)]
    training = TrainingSet.of([*compress(rows.texts, ~is_test)], training_targets)
    if len(test_targets) < MIN_ROWS:
        raise InputError(
            f"{len(test_targets)} row(s) are too few to test on. Give at least 25 different texts, "
            f"or test data of {MIN_ROWS} rows or more."
        )
    if unknown := [target for target in test_targets if target not in training.labels]:
        names = sorted(map(str, set(unknown)))
        if rows.test_count and not imitated:
            check_labels_known(len(unknown), len(test_targets), names)
        message = (
            "The test data has labels that the training data lacks, such as "
            f"{quote_all(names, 3)}. Those rows count as errors."
        )
        warnings.append(ResultWarning("unknown-labels", message))
    ((commonest, _),) = Counter(training_targets).most_common(1)
    return HoldoutSplit(
        training=training,
        all_targets=targets,
        test_texts=[*compress(rows.texts, is_test)],
        test_targets=test_targets,
        test_labels=[*compress(labels, is_test)],
        imitating=imitated is not None,
        majority=test_targets.count(commonest) / len(test_targets),
        warnings=tuple(warnings),
    )


def predict_labels(
    model: Model, texts: Sequence[str], labels: Sequence[Label], progress: Progress
) -> list[Label | None]:
    """Return a model's answers, spelt as the data spells its `labels`. It must know them all."""

    def check(lookup: ModelLabels) -> None:
        lookup.check_numbering(labels, "the data")
        if any(lookup.find(label) is None for label in labels):
            raise lookup.mismatch_error([*map(str, labels)], "the data")

    columns, lookup = decisions(
        model, texts, len(texts), progress, at_once=_BATCH_SIZE, check=check
    )
    by_column = {column: label for label, column in lookup.find_all(labels).items()}
    return [by_column.get(column, lookup.names[column]) for column in columns]


def matches(predicted: Sequence[Label | None], expected: Sequence[Label | None]) -> Masks:
    """Tell for each row that has an expected label whether it was predicted."""
    pairs = zip(predicted, expected, strict=True)
    return np.array([one == other for one, other in pairs if other is not None], dtype=bool)


def _label_by_model(
    model: Model, rows: UsableRows, progress: Progress
) -> tuple[list[Label | None], list[Label | None], list[ResultWarning]]:
    """Return a model's answers, the rows' true labels as the model spells them, and warnings."""
    columns, lookup = decisions(model, rows.texts, len(rows.texts), progress, at_once=_BATCH_SIZE)
    answers: list[Label | None] = [lookup.names[column] for column in columns]
    if len(set(answers)) == 1:
        raise InputError(
            f"The model answers {quote(answers[0])} for every row, so there is nothing to "
            "imitate. Give texts on which its answers differ."
        )
    found = lookup.find_all(rows.distinct_labels)
    if unknown := [label for label, column in found.items() if column is None]:
        message = f"The model lacks the labels {quote_all(unknown, 3)}, so no accuracy is given."
        return answers, [None] * len(answers), [ResultWarning("unknown-labels", message)]
    spelt = {label: lookup.names[column] for label, column in found.items() if column is not None}
    return answers, [None if label is None else spelt[label] for label in rows.labels], []
