"""Matching the labels in the data to the decisions that a model can make."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from whyso.audits.label_space import UNKNOWN, LabelSpace
from whyso.audits.multilabel import target_flags
from whyso.audits.rows import AuditRows
from whyso.core.errors import quote_all
from whyso.core.records import ResultWarning
from whyso.core.types import Indices
from whyso.data.examples import unwrap_single_labels
from whyso.data.labels import label_key

_MAX_UNMATCHED = 0.1  # The share of rows that may have a label which the model lacks.


def match_labels(
    rows: AuditRows, space: LabelSpace, task: str, what: str
) -> tuple[Indices, list[ResultWarning]]:
    """Return each row's true label in the space, and any warnings. `what` names the data.

    Raises:
        InputError: If the data's labels are not the model's.
    """
    if (column := _best_label_column(rows, space)) is None:
        message = (
            f"No column of {what} is taken for its labels, so errors are not audited. If one "
            f"of {quote_all(rows.other_columns)} holds them, name it with label= or --label."
        )
        warnings = [ResultWarning("no-labels", message)] if rows.other_columns else []
        return np.full(len(rows), UNKNOWN), warnings
    cells = rows.label_columns[column]
    found = _match_cells(cells, column, space, task, what)
    truth = np.array([UNKNOWN if label is None else label for label in found])
    spellings = np.array([label_key(cell) for cell in cells], dtype=object)
    matched = set(spellings[truth != UNKNOWN])
    unmatched = Counter(filter(None, spellings[truth == UNKNOWN]))
    has_every_label = len(set(truth.tolist()) - {UNKNOWN}) == len(space.labels)
    # Labels 1 and 2 are not the second of a model's labels 0 and 1, and a third.
    is_shifted = any(map(str.isdecimal, unmatched))
    are_many = unmatched.total() > _MAX_UNMATCHED * np.count_nonzero(spellings)
    if not has_every_label and (is_shifted or are_many):
        where = f"{what}, in the column {column!r},"
        raise space.model_labels.mismatch_error(sorted({*matched, *unmatched}), where)
    message = (
        f"{unmatched.total():,} row(s) of {what} have a label that the model lacks "
        f"({quote_all(sorted(unmatched), 5)}). They count as unlabelled."
    )
    return truth, [ResultWarning("unknown-labels", message)] if unmatched else []


def refuse_numbered_labels(rows: AuditRows, space: LabelSpace) -> None:
    """Raise if the labels were matched by number. Call it for a model that is below chance."""
    if (column := _best_label_column(rows, space)) is None or space.target is not None:
        return
    if space.model_labels.uses_ids(cells := rows.label_columns[column]):
        what = "the data, by whose numbers the model does worse than guessing,"
        raise space.model_labels.mismatch_error(sorted(set(map(label_key, cells)) - {""}), what)


def _best_label_column(rows: AuditRows, space: LabelSpace) -> str | None:
    """Return the column of labels that matches best. Names count for more than numbers."""
    labels = space.model_labels

    def quality(column: str) -> tuple[bool, int]:
        counts = Counter(map(label_key, rows.label_columns[column]))
        matched = sum(count for text, count in counts.items() if labels.find(text) is not None)
        is_match = matched > (1 - _MAX_UNMATCHED) * counts.total()
        return is_match and not labels.uses_ids(counts), matched

    filled = [name for name, cells in rows.label_columns.items() if any(map(label_key, cells))]
    return max(filled, key=quality, default=None)


def _match_cells(
    cells: Sequence[Any], column: str, space: LabelSpace, task: str, what: str
) -> list[int | None]:
    if task == "regression":
        return [_reaches_threshold(cell, space.decision_rule.threshold or 0) for cell in cells]
    if space.target is not None:
        return target_flags(cells, column, space, what)
    cells = unwrap_single_labels(list(cells))
    space.model_labels.check_numbering(cells, f"{what}, in the column {column!r},")
    texts = [str(cell) if label_key(cell) else "" for cell in cells]
    found = {text: space.model_labels.find(text) if text else None for text in set(texts)}
    return [found[text] for text in texts]


def _reaches_threshold(cell: Any, threshold: float) -> int | None:
    try:
        value = float(str(cell).replace(",", "."))
    except ValueError:
        return None
    return None if np.isnan(value) else int(value >= threshold)
