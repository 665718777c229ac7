"""Reading the texts and labels that a glass box can be trained and tested on."""

import os
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from whyso.core.errors import InputError, quote_all
from whyso.core.records import SkippedRows
from whyso.core.types import Label
from whyso.data.examples import Example
from whyso.data.holdout import SEEN_IN_TRAINING, check_enough_unseen
from whyso.data.labels import label_key, unify_labels
from whyso.data.loading import read_examples


@dataclass(frozen=True)
class UsableRows:
    """The usable rows of the data, followed by those of the test data.

    Attributes:
        texts: Each row's text.
        labels: Each row's label, in one spelling, or None where it has none.
        test_count: How many rows are of the test data. 0 where none was given.
        skipped: The rows that were left out, by reason.
    """

    texts: list[str]
    labels: list[Label | None]
    test_count: int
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
        trained = {text_key(str(row.input)) for row in training}
        if seen := tuple(row.name for row in testing if text_key(str(row.input)) in trained):
            skipped.append(SkippedRows("the test data", SEEN_IN_TRAINING, seen))
            testing = [row for row in testing if text_key(str(row.input)) not in trained]
            check_enough_unseen(len(testing), len(seen))
    rows, typed = [*training, *testing], not isinstance(data, str | os.PathLike)
    spelt = iter(unify_labels([row.label for row in rows if label_key(row.label)], typed=typed))
    labels = [next(spelt) if label_key(row.label) else None for row in rows]
    return UsableRows([str(row.input) for row in rows], labels, len(testing), tuple(skipped))


def text_key(text: str) -> str:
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
