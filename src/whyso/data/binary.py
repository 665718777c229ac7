"""Spreadsheets and Parquet."""

import io
from collections.abc import Sequence
from typing import Any

from whyso.core.errors import FileError, brief, cause, listing, require
from whyso.data.decoding import with_plain_ends
from whyso.data.grids import Grid, header_of, rows_of
from whyso.data.rows import Row, find_column, names_a_text

SPREADSHEET_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET_MARK = b"PAR1"


def from_spreadsheet(data: bytes, name: str, sheet: str | None, wanted: Sequence[str]) -> list[Row]:
    """The sheet that is named, or the only one with a column of texts."""
    require("tables", "Reading a spreadsheet", "python_calamine")
    from python_calamine import CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        cells = {
            title: book.get_sheet_by_name(title).to_python(skip_empty_area=False)
            for title in book.sheet_names
        }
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
        raise FileError(f"{name} has no sheet {brief(sheet)} with rows. It has: {listing(grids)}.")
    if len(likely) > 1:
        raise FileError(
            f"Cannot tell which sheet of {name} holds the data. Name it as in FILE#SHEET, from: "
            f"{listing(likely)}."
        )
    return [row for title in likely for row in rows_of(grids[title], name, wanted, "sheet row")]


def from_parquet(data: bytes, name: str) -> list[Row]:
    require("tables", "Reading Parquet", "pyarrow")
    from pyarrow import BufferReader, parquet

    try:
        items = parquet.ParquetFile(BufferReader(data)).read().to_pylist()
    except Exception as error:
        raise FileError(f"Cannot open {name} as Parquet ({cause(error)}). Restore it.") from None
    return [Row(f"item {number}", item) for number, item in enumerate(items, 1)]


def _grid(lines: Sequence[Sequence[Any]]) -> Grid:
    numbered = ((number, [*map(_text, cells)]) for number, cells in enumerate(lines, 1))
    return [(number, cells) for number, cells in numbered if any(map(str.strip, cells))]


def _text(cell: Any) -> str:
    """As the cell would be saved in a CSV file."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return with_plain_ends(str(cell))
