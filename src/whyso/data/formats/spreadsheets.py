"""Spreadsheets: xlsx, xls and ods."""

import io
from collections.abc import Sequence
from typing import Any

from whyso.core.errors import FileError, cause, quote, quote_all, require
from whyso.data.grids import Grid, header_cells, rows_from_grid
from whyso.data.rows import DataRow, find_column, names_text_column
from whyso.data.text_files import normalise_newlines

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def from_spreadsheet(
    data: bytes, name: str, sheet: str | None, text_columns: Sequence[str]
) -> list[DataRow]:
    """Read the rows of the sheet that is named, or of the only one with a column of texts."""
    require("tables", "Reading a spreadsheet", "python_calamine")
    from python_calamine import CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        cells = {title: _sheet_values(book.get_sheet_by_name(title)) for title in book.sheet_names}
    except Exception as error:
        raise FileError(
            f"Cannot open {name} as a spreadsheet ({cause(error)}). Save it again as .xlsx, "
            "without a password."
        ) from None
    grids = {title: grid for title, own in cells.items() if (grid := _grid(own))}
    if sheet is None:
        headers = {title: header_cells(grid, text_columns) for title, grid in grids.items()}
        with_text = [x for x in grids if names_text_column(headers[x], text_columns)]
        candidates = with_text or [*grids]
    elif title := find_column(grids, [sheet]):
        candidates = [title]
    else:
        raise FileError(
            f"{name} has no sheet {quote(sheet)} with rows. It has: {quote_all(grids)}."
        )
    if len(candidates) > 1:
        raise FileError(
            f"Cannot tell which sheet of {name} holds the data. Name it as in FILE#SHEET, from: "
            f"{quote_all(candidates)}."
        )
    if not candidates:
        return []
    return [*rows_from_grid(grids[candidates[0]], name, text_columns, line="sheet row")]


def _sheet_values(sheet: Any) -> list[list[Any]]:
    """Return a sheet's values. A cell that is merged down a column counts for each row."""
    lines: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for line in lines[top + 1 : bottom + 1] if left == right else ():
            if left < len(line) and any(cell != "" for cell in line):
                line[left] = lines[top][left]
    return lines


def _grid(lines: Sequence[Sequence[Any]]) -> Grid:
    numbered = ((number, [*map(_cell_text, cells)]) for number, cells in enumerate(lines, 1))
    return [(number, cells) for number, cells in numbered if any(map(str.strip, cells))]


def _cell_text(cell: Any) -> str:
    """Return a cell as text: a number with the 15 digits that a spreadsheet shows."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    return normalise_newlines(str(cell))
