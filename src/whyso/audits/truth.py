"""The true label of each row, among the decisions that a model can make."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from whyso.audits.classes import UNKNOWN, Classes
from whyso.audits.rows import Rows
from whyso.audits.tags import target_flags
from whyso.core.errors import quote_all
from whyso.core.records import ResultWarning
from whyso.core.types import Indices
from whyso.data.examples import single_labels
from whyso.data.labels import spelling

_STRAY = 0.1  # The share of rows that may have a label which the model lacks.


def truth_of(
    rows: Rows, classes: Classes, task: str, what: str
) -> tuple[Indices, list[ResultWarning]]:
    """The column of each row's label among `classes.labels`, and any warnings about them."""
    if (name := _label_source(rows, classes)) is None:
        message = (
            f"No column of {what} is taken for its labels, so errors are not audited. If one "
            f"of {quote_all(rows.others)} holds them, name it with label= or --label."
        )
        return np.full(len(rows), UNKNOWN), [ResultWarning("no-labels", message)] * bool(
            rows.others
        )
    cells = rows.given[name]
    found = _matched(cells, name, classes, task, what)
    truth = np.array([UNKNOWN if column is None else column for column in found])
    spelt = np.array([*map(spelling, cells)], dtype=object)
    known, stray = {*spelt[truth != UNKNOWN]}, Counter(filter(None, spelt[truth == UNKNOWN]))
    every = len({*truth.tolist()} - {UNKNOWN}) == len(classes.labels)
    # Labels 1 and 2 are not the second of a model's labels 0 and 1, and a third.
    shifted = not every and any(map(str.isdecimal, stray))
    if shifted or not (every or stray.total() <= _STRAY * np.count_nonzero(spelt)):
        raise classes.own.mismatch(sorted({*known, *stray}), f"{what}, in the column {name!r},")
    message = (
        f"{stray.total():,} row(s) of {what} have a label that the model lacks "
        f"({quote_all(sorted(stray), 5)}). They count as unlabelled."
    )
    return truth, [ResultWarning("unknown-labels", message)] * bool(stray)


def refuse_ids(rows: Rows, classes: Classes) -> None:
    """Raise if the labels were matched by number. For a model that does worse than guessing."""
    name = _label_source(rows, classes)
    if name and classes.target is None and classes.own.uses_ids(rows.given[name]):
        what = "the data, by whose numbers the model does worse than guessing,"
        raise classes.own.mismatch(sorted({*map(spelling, rows.given[name])} - {""}), what)


def _label_source(rows: Rows, classes: Classes) -> str | None:
    """The column of labels. Of several, the one that matches best, and names before numbers."""
    own = classes.own

    def matches(name: str) -> tuple[bool, int]:
        counts = Counter(map(spelling, rows.given[name]))
        found = sum(count for text, count in counts.items() if own.find(text) is not None)
        return found > (1 - _STRAY) * counts.total() and not own.uses_ids(counts), found

    filled = [name for name, cells in rows.given.items() if any(map(spelling, cells))]
    return max(filled, key=matches, default=None)


def _matched(
    cells: Sequence[Any], column: str, classes: Classes, task: str, what: str
) -> list[int | None]:
    if task == "regression":
        return [_side(cell, classes.decision_rule.threshold or 0) for cell in cells]
    if classes.target is not None:
        return target_flags(cells, column, classes, what)
    cells = single_labels([*cells])
    classes.own.check_numbering(cells, f"{what}, in the column {column!r},")
    texts = [str(cell) if spelling(cell) else "" for cell in cells]
    found = {text: classes.own.find(text) if text else None for text in dict.fromkeys(texts)}
    return [found[text] for text in texts]


def _side(cell: Any, threshold: float) -> int | None:
    """Whether a regression's true value reaches its threshold."""
    try:
        value = float(str(cell).replace(",", "."))
    except ValueError:
        return None
    return None if np.isnan(value) else int(value >= threshold)
