"""Reading from a column whether one label of a multi-label model applies to each row."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from whyso.audits.label_space import LabelSpace
from whyso.core.errors import InputError, quote, quote_all
from whyso.data.labels import ModelLabels, label_key
from whyso.data.rows import parse_cell

_FLAGS = {"0", "1"}


def target_flags(
    cells: Sequence[Any], column: str, space: LabelSpace, what: str
) -> list[int | None]:
    """Return 1 where the audited label applies, 0 where it does not, and None where it is unknown.

    The whole column is read in one way: as yes or no, as a flag for each of the model's labels,
    or as a list of those that apply.
    """
    labels, target = space.model_labels, space.columns[0]
    rows = [_split_cell(cell) for cell in cells]
    filled = [items for items in rows if items is not None]
    values = {label_key(item) for items in filled for item in items}

    if all(len(items) == 1 for items in filled):
        name, header = label_key(space.target), label_key(column)
        is_about_target = len(labels.names) == 1 or name in (header, *re.split(r"[\W_]+", header))
        if values <= _FLAGS and not is_about_target:
            raise _ambiguity_error(column, what, "no and yes, or the numbers of two labels", space)
        # As in "rain" and "not rain", or "yes" and "no".
        are_answers = all(labels.find(x) in (None, target) and not x.isdecimal() for x in values)
        if is_about_target or are_answers or values <= {"yes", "no", "true", "false"}:
            answers = ModelLabels(space.labels, (0, 1))
            return [None if items is None else answers.find(items[0]) for items in rows]

    if values <= _FLAGS and all(len(items) == len(labels.names) for items in filled):
        # A list of labels names none twice.
        if all(len(set(map(label_key, items))) == len(items) for items in filled):
            raise _ambiguity_error(column, what, "a flag for each label, or their numbers", space)
        order = [labels.find(number) for number in range(len(labels.names))]
        if None in order:
            raise labels.mismatch_error([str(number) for number in range(len(order))], what)
        at = order.index(target)
        return [None if items is None else int(label_key(items[at])) for items in rows]

    if any(labels.find(value) is None for value in values if value.isdecimal()):
        raise labels.mismatch_error(sorted(values), what)
    found = [[None] if items is None else [*map(labels.find, items)] for items in rows]
    return [None if None in columns else int(target in columns) for columns in found]


def _split_cell(cell: Any) -> list[Any] | None:
    """Return what a cell lists, or None where it is empty."""
    cell = cell.tolist() if isinstance(cell, np.ndarray) else cell
    if isinstance(cell, list | tuple):
        return list(cell)
    if not label_key(cell):
        return None
    text = str(cell).strip()
    if isinstance(listed := parse_cell(text), list):
        return listed
    # numpy writes a list as [0 1 0].
    is_numbers = re.fullmatch(r"\[?[\d\s]+\]?", text)
    return text.strip("[]").split() if is_numbers else re.split(r"\s*[,;|]\s*", text)


def _ambiguity_error(column: str, what: str, readings: str, space: LabelSpace) -> InputError:
    return InputError(
        f"The column {quote(column)} of {what} holds only 0 and 1, which could be {readings}. For "
        f"no and yes, name the column {quote(space.target)}. Otherwise write the names of the "
        f"labels that apply, from: {quote_all(space.model_labels.names, 8)}."
    )
