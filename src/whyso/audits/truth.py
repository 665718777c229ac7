"""The true label of each row, among the decisions that a model can make."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from whyso.audits.classes import UNKNOWN, Classes
from whyso.audits.rows import Rows
from whyso.core.errors import InputError, listing
from whyso.core.records import Notice
from whyso.core.types import Indices
from whyso.data.labels import label_column, spelling
from whyso.data.rows import parsed

_STRAY = 0.1  # The share of rows that may have a label which the model lacks.


def truth_of(rows: Rows, classes: Classes, task: str, what: str) -> tuple[Indices, list[Notice]]:
    """From the column that matches best."""
    columns = {name: own for name, own in rows.given.items() if any(map(spelling, own))}
    if not columns:
        message = (
            f"No column of {what} is taken for its labels, so errors are not audited. If one "
            f"of {listing(rows.others)} holds them, name it with label= or --label."
        )
        return np.full(len(rows), UNKNOWN), [Notice("no-labels", message)] * bool(rows.others)
    truths = {name: _matched(values, classes, task) for name, values in columns.items()}
    name = max(truths, key=lambda each: np.count_nonzero(truths[each] != UNKNOWN))
    truth, spelt = truths[name], np.array([*map(spelling, columns[name])], dtype=object)
    known, stray = {*spelt[truth != UNKNOWN]}, Counter(filter(None, spelt[truth == UNKNOWN]))
    by_position = task == "single-label" and not known & {*map(spelling, classes.labels)}
    every = len({*truth.tolist()} - {UNKNOWN}) == len(classes.labels)
    # Labels 1 and 2 are not the model's second label and a third.
    shifted = (by_position or not every) and any(map(str.isdecimal, stray))
    if shifted or not (every or stray.total() <= _STRAY * np.count_nonzero(spelt)):
        raise InputError(
            f"The labels of {what}, in the column {name!r}, are "
            f"{listing(sorted({*known, *stray}), 8)}, and the model's are "
            f"{listing(classes.labels, 8)}. Name the model's labels as the data does, in the "
            "model's order, with --labels or whyso.model(..., labels=[...])."
        )
    unsure = sorted(known) if by_position and not every and len(classes.labels) > 2 else []
    return truth, [*_warnings(stray, unsure, classes, what)]


def _matched(values: Sequence[Any], classes: Classes, task: str) -> Indices:
    texts = [str(each.tolist() if isinstance(each, np.ndarray) else each) for each in values]
    found = {text: _column(text, classes, task) for text in dict.fromkeys(texts)}
    return np.array(
        [found[t] if spelling(v) else UNKNOWN for t, v in zip(texts, values, strict=True)]
    )


def _column(text: str, classes: Classes, task: str) -> int:
    if task == "regression":
        try:
            return int(float(text.replace(",", ".")) >= (classes.decider.threshold or 0))
        except ValueError:
            return UNKNOWN
    if (found := label_column(text, classes.labels)) is not None:
        return found
    if classes.target is None:
        return UNKNOWN
    # A row of multi-label data names all that apply.
    tags = cell if isinstance(cell := parsed(text), list) else re.split("[,;|]", text)
    columns = [label_column(tag, classes.own) for tag in tags]
    if len(tags) == len(classes.own) > 2 and {*map(spelling, tags)} <= {"0", "1"}:
        return int(spelling(tags[classes.columns[0]]))
    return UNKNOWN if None in columns else int(classes.columns[0] in columns)


def _warnings(
    stray: Counter[str], unsure: list[str], classes: Classes, what: str
) -> Iterator[Notice]:
    if stray:
        yield Notice(
            "unknown-labels",
            f"{stray.total():,} row(s) of {what} have a label that the model lacks "
            f"({listing(sorted(stray), 5)}). They count as unlabelled.",
        )
    if unsure:
        taken = [classes.labels[label_column(each, classes.labels) or 0] for each in unsure]
        yield Notice(
            "labels-by-position",
            f"The labels {listing(unsure, 5)} of {what} were taken for {listing(taken, 5)}, though "
            "the model has more. If that is wrong, write their names in the data.",
        )
