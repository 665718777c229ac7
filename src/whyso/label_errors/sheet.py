"""Reading a sheet that a person has corrected, and checking it against the data."""

import math
import os
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from whyso.core.errors import FileError, InputError, quote, quote_all
from whyso.core.files import expand
from whyso.data.examples import unwrap_single_labels
from whyso.data.formats.detection import read_rows
from whyso.data.formats.objects import rows_from_object
from whyso.data.labels import label_key
from whyso.data.rows import DataRow, column_names, find_column
from whyso.label_errors.keys import (
    CORRECTED_COLUMN,
    GIVEN_COLUMN,
    KEY,
    KEY_COLUMN,
    VERSION,
    row_key,
)


class SheetLine(NamedTuple):
    """One line of the sheet. `where` names it in a message."""

    where: str
    key: str
    row: int
    given: str
    corrected: str


class Corrections(NamedTuple):
    """The column of labels, and for each row to change, a `donor`: a row that has its new label."""

    column: str
    donors: dict[int, int]


def read_sheet(sheet: Any, encoding: str | None) -> list[SheetLine]:
    """Read the lines of a sheet, from a file or a data frame."""
    name = quote(os.fspath(sheet), 200) if isinstance(sheet, str | os.PathLike) else "the sheet"
    rows = _load(sheet, encoding)
    columns = column_names(rows)
    key, given, corrected = (
        find_column(columns, [each]) for each in (KEY_COLUMN, GIVEN_COLUMN, CORRECTED_COLUMN)
    )
    if not (key and corrected):
        raise InputError(
            f"The columns {KEY_COLUMN!r} and {CORRECTED_COLUMN!r} are not both in {name}. Give the "
            "sheet that `whyso labels --out sheet.csv` wrote, with those columns as they were."
        )
    lines = []
    for row in rows:
        where = f"{row.place} of {name}"
        cells = [_text(row.values.get(column or "")) for column in (key, given, corrected)]
        found = KEY.fullmatch(cells[0].lower())
        if not (found or cells[2] or KEY.search(row.content)):
            continue  # A note, or a total.
        if row.fault or not found:
            fault = row.fault or f"{KEY_COLUMN!r} is {quote(cells[0])}, which is no key"
            raise InputError(
                f"In {where}, {fault}. Restore the line as it was written, or delete it."
            )
        if int(found[1]) > VERSION:
            raise FileError(
                f"The sheet was written by a newer whyso, in version {found[1]}; this one reads up "
                f"to version {VERSION}. Upgrade whyso to apply it."
            )
        lines.append(SheetLine(where, found[0], int(found[2]), *cells[1:]))
    return lines


def match_sheet(
    lines: Sequence[SheetLine], rows: Sequence[DataRow], label: str | None
) -> Corrections:
    """Return what a sheet changes, or raise an `InputError` where it does not fit the data."""
    if not lines:
        return Corrections("", {})
    columns = column_names(rows)
    offered = [str(find_column(columns, [label], needed=True))] if label else columns
    column = max(
        offered, key=lambda each: sum(_fits(x, rows, each) for x in lines[:20]), default=""
    )
    if strays := [line for line in lines if not _fits(line, rows, column)]:
        raise InputError(
            f"The sheet is not of this data: {len(strays):,} of its {len(lines):,} lines match no "
            f"row, such as {strays[0].where}. Give the data that it was made from, with its rows "
            "and cells as they were, or make the sheet again."
        )
    cells = unwrap_single_labels([None if x.fault else x.values.get(column) for x in rows])
    labels: dict[str, int] = {}
    for at, cell in enumerate(cells):
        if label_key(cell):
            labels.setdefault(label_key(cell), at)
    chosen: dict[int, str] = {}
    for line in lines:
        shown, own = _readings(line.given, labels), label_key(cells[line.row])
        if shown and own not in shown:
            raise InputError(
                f"In {line.where}, {GIVEN_COLUMN!r} is {quote(line.given)}, and the data has "
                f"{quote(cells[line.row])}. Put it back, and write corrections in "
                f"{CORRECTED_COLUMN!r}."
            )
        if line.corrected:
            new = _corrected_label(line, labels, cells)
            if chosen.setdefault(line.row, new) != new:
                raise InputError(
                    f"Row {line.row} is corrected in two ways, once in {line.where}. Keep one."
                )
    changed = {row: new for row, new in chosen.items() if new != label_key(cells[row])}
    return Corrections(column, {row: labels[new] for row, new in changed.items()})


def _load(sheet: Any, encoding: str | None) -> list[DataRow]:
    if not isinstance(sheet, str | os.PathLike):
        return rows_from_object(sheet, [KEY_COLUMN])
    try:
        return read_rows(expand(sheet), None, [KEY_COLUMN])
    except FileError as error:
        if "has no rows" in str(error):
            raise FileError(
                f"The sheet {quote(os.fspath(sheet), 200)} lists no row, so there is nothing to "
                "correct. To list rows that are not flagged, make it with top= or --top."
            ) from None
        # Only keys and labels are used, and a label that is misread matches none. So an encoding
        # that is unclear may be guessed. The one that is named is the data's, and comes second.
        return read_rows(expand(sheet), encoding or "latin-1", [KEY_COLUMN])


def _text(cell: Any) -> str:
    return str(cell).strip() if label_key(cell) else ""


def _fits(line: SheetLine, rows: Sequence[DataRow], column: str) -> bool:
    return line.row < len(rows) and row_key(line.row, rows[line.row].values, column) == line.key


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _readings(cell: str, labels: Mapping[str, int]) -> list[str]:
    """Return the labels that a cell may stand for, once a spreadsheet has made 1 of 01."""
    key = label_key(cell)
    if key not in labels and key.startswith("'"):  # The guard of a text, or of a formula.
        return [bare] if (bare := label_key(cell[1:])) in labels else []
    number = _number(key)
    if key in labels and not (math.isfinite(number) and key == f"{number:.15g}"):
        return [key]
    return [each for each in labels if _number(each) == number]


def _corrected_label(line: SheetLine, labels: Mapping[str, int], cells: Sequence[Any]) -> str:
    found = _readings(line.corrected, labels)
    if len(found) == 1:
        return found[0]
    names = {key: str(cells[at]).strip() for key, at in labels.items()}
    start = f"In {line.where}, the corrected label {quote(line.corrected)}"
    if found:
        raise InputError(
            f"{start} could be any of {quote_all(names[key] for key in found)}, since a "
            f"spreadsheet drops zeros. Put a quote before it, as in '{names[found[0]]}."
        )
    close = get_close_matches(label_key(line.corrected), labels, 1)
    hint = f" Is it {quote(names[close[0]])}?" if close else ""
    if not line.corrected.isascii() or "?" in line.corrected:
        hint += " If its letters are garbled, save the sheet as CSV UTF-8 or as .xlsx."
    raise InputError(
        f"{start} is not in the data.{hint} Write one of {quote_all(sorted(names.values()))}, or "
        "leave the cell empty."
    )
