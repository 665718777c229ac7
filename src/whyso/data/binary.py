"""Spreadsheets and Parquet."""

import io
from collections.abc import Sequence
from typing import Any

from whyso.core.errors import FileError, cause, quote, quote_all, require
from whyso.data.decoding import with_plain_ends
from whyso.data.features import with_label_names
from whyso.data.grids import rows_of
from whyso.data.headers import Grid, header_of
from whyso.data.rows import Row, check_distinct, find_column, names_a_text

SPREADSHEET_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET_MARK = b"PAR1"


def from_spreadsheet(data: bytes, name: str, sheet: str | None, wanted: Sequence[str]) -> list[Row]:
    """The sheet that is named, or the only one with a column of texts."""
    require("tables", "Reading a spreadsheet", "python_calamine")
    from python_calamine import CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        cells = {title: _cells(book.get_sheet_by_name(title)) for title in book.sheet_names}
    except Exception as error:
        raise FileError(
            f"Cannot open {name} as a spreadsheet ({cause(error)}). Save it again as .xlsx, "
            "without a password."
        ) from None
    grids = {title: grid for title, own in cells.items() if (grid := _grid(own))}
    if sheet is None:
        headers = {title: header_of(grid, wanted) for title, grid in grids.items()}
        likely = [title for title in grids if names_a_text(headers[title], wanted)] or [*grids]
    elif not (likely := [*filter(None, [find_column(grids, [sheet])])]):
        raise FileError(
            f"{name} has no sheet {quote(sheet)} with rows. It has: {quote_all(grids)}."
        )
    if len(likely) > 1:
        raise FileError(
            f"Cannot tell which sheet of {name} holds the data. Name it as in FILE#SHEET, from: "
            f"{quote_all(likely)}."
        )
    return [
        row for title in likely for row in rows_of(grids[title], name, wanted, line="sheet row")
    ]


def from_parquet(data: bytes, name: str) -> list[Row]:
    require("tables", "Reading Parquet", "pyarrow")
    from pyarrow import BufferReader, parquet

    try:
        table = parquet.ParquetFile(BufferReader(data)).read()
        items = table.to_pylist()
    except Exception as error:
        raise FileError(f"Cannot open {name} as Parquet ({cause(error)}). Restore it.") from None
    check_distinct(table.column_names, name)
    rows = [Row(f"item {number}", item) for number, item in enumerate(items, 1)]
    return with_label_names(rows, table)


def _cells(sheet: Any) -> list[list[Any]]:
    """A cell that is merged down a column, as a label of several rows is, counts for each."""
    lines: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for line in lines[top + 1 : bottom + 1] if left == right else ():
            if left < len(line) and any(cell != "" for cell in line):
                line[left] = lines[top][left]
    return lines


def _grid(lines: Sequence[Sequence[Any]]) -> Grid:
    numbered = ((number, [*map(_text, cells)]) for number, cells in enumerate(lines, 1))
    return [(number, cells) for number, cells in numbered if any(map(str.strip, cells))]


def _text(cell: Any) -> str:
    """A number has the 15 digits that a spreadsheet shows, and a date is in ISO 8601."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    return with_plain_ends(str(cell))
