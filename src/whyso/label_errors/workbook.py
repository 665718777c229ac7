"""A grid of cells as an .xlsx file, in which no text is a formula."""

import io
from collections.abc import Callable, Sequence
from typing import Any

from whyso.core.errors import SettingError, require

_MAX_ROWS, _MAX_CHARACTERS = 1_048_576, 32_767


def workbook(
    grid: Sequence[Sequence[Any]], arrange: Callable[[Any, Any], None] | None = None
) -> bytes:
    """Return a file whose first row is the header. `arrange` gets the book and its sheet."""
    require("tables", "Writing a spreadsheet", "xlsxwriter")
    from xlsxwriter import Workbook

    if len(grid) > _MAX_ROWS or any(len(str(x)) > _MAX_CHARACTERS for row in grid for x in row):
        raise SettingError(
            f"A spreadsheet holds {_MAX_ROWS:,} rows, and {_MAX_CHARACTERS:,} characters in a "
            "cell, and this has more. Write it as .csv."
        )
    book = Workbook(written := io.BytesIO(), {"in_memory": True})
    sheet = book.add_worksheet()
    sheet.set_row(0, None, book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    if arrange:
        arrange(book, sheet)
    for row, cells in enumerate(grid):
        for column, cell in enumerate(cells):
            if isinstance(cell, str) and cell.startswith("<r>"):  # Else taken for markup.
                sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:])
            elif isinstance(cell, str) and cell:
                sheet.write_string(row, column, cell)
            elif cell not in (None, ""):
                sheet.write(row, column, cell)
    book.close()
    return written.getvalue()
