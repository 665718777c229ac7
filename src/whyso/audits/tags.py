"""Whether one label of a multi-label model applies to each row, by a column of the data."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from whyso.audits.classes import Classes
from whyso.core.errors import InputError, quote, quote_all
from whyso.data.labels import ModelLabels, spelling
from whyso.data.rows import parsed

_FLAGS = {"0", "1"}


def target_flags(
    cells: Sequence[Any], column: str, classes: Classes, what: str
) -> list[int | None]:
    """1 where the audited label applies, 0 where it does not, and None where that is not known.

    The whole column is read in one way: as yes or no, as a flag for each of the model's labels,
    or as a list of those that apply.
    """
    own, target = classes.own, classes.columns[0]
    rows = [_tags(cell) for cell in cells]
    filled = [tags for tags in rows if tags is not None]
    values = {spelling(tag) for tags in filled for tag in tags}

    if all(len(tags) == 1 for tags in filled):
        name, header = spelling(classes.target), spelling(column)
        is_about_target = len(own.names) == 1 or name in (header, *re.split(r"[\W_]+", header))
        if values <= _FLAGS and not is_about_target:
            raise _ambiguous(column, what, "no and yes, or the numbers of two labels", classes)
        # As in "rain" and "not rain", or "yes" and "no".
        are_answers = all(own.find(x) in (None, target) and not x.isdecimal() for x in values)
        if is_about_target or are_answers or values <= {"yes", "no", "true", "false"}:
            answers = ModelLabels(classes.labels, (0, 1))
            return [None if tags is None else answers.find(tags[0]) for tags in rows]

    if values <= _FLAGS and all(len(tags) == len(own.names) for tags in filled):
        # A list of labels names none twice.
        if all(len({*map(spelling, tags)}) == len(tags) for tags in filled):
            raise _ambiguous(column, what, "a flag for each label, or their numbers", classes)
        if None in (order := [*map(own.find, range(len(own.names)))]):
            raise own.mismatch([*map(str, range(len(own.names)))], what)
        return [None if tags is None else int(spelling(tags[order.index(target)])) for tags in rows]

    if any(own.find(value) is None for value in values if value.isdecimal()):
        raise own.mismatch(sorted(values), what)
    found = [None if tags is None else [*map(own.find, tags)] for tags in rows]
    return [None if each is None or None in each else int(target in each) for each in found]


def _tags(cell: Any) -> list[Any] | None:
    """What a cell lists, or None where it is empty."""
    cell = cell.tolist() if isinstance(cell, np.ndarray) else cell
    if isinstance(cell, list | tuple):
        return [*cell]
    if not spelling(cell):
        return None
    text = str(cell).strip()
    if isinstance(listed := parsed(text), list):
        return listed
    # numpy writes a list as [0 1 0].
    is_numbers = re.fullmatch(r"\[?[\d\s]+\]?", text)
    return text.strip("[]").split() if is_numbers else re.split(r"\s*[,;|]\s*", text)


def _ambiguous(column: str, what: str, readings: str, classes: Classes) -> InputError:
    return InputError(
        f"The column {quote(column)} of {what} holds only 0 and 1, which could be {readings}. For "
        f"no and yes, name the column {quote(classes.target)}. Otherwise write the names of the "
        f"labels that apply, from: {quote_all(classes.own.names, 8)}."
    )
