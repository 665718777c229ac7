"""Turning a grid of cells into rows with named columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from whyso.core.errors import InputError, quote_all
from whyso.data.layout.cell_types import is_code
from whyso.data.layout.header import (
    SAMPLE_ROWS,
    Grid,
    count_filled,
    find_header,
    is_like_rows,
    is_set_apart,
    is_surely_header,
)
from whyso.data.layout.headerless import POSITION_ADVICE, name_columns
from whyso.data.rows import DataRow, check_distinct_columns

_MAX_TITLE_LINES = 20


def rows_from_grid(
    grid: Grid, name: str, text_columns: Sequence[str], delimiter: str = "", line: str = "line"
) -> Iterator[DataRow]:
    """Yield the rows of a table, with or without a header.

    Args:
        grid: Its lines of cells.
        name: The file's name, for messages.
        wanted: The columns of texts, where the user named them.
        delimiter: What parted the cells. It is empty for a sheet, whose cells cannot slip.
        line: The word for a line in a row's place.
    """
    if not grid:
        return
    start = find_header(grid, text_columns)
    if start is None:
        yield from rows_from_headerless_grid(
            grid[_count_title_lines(grid) :], name, text_columns, delimiter, line
        )
        return
    header = [cell.strip() for cell in grid[start][1]]
    check_distinct_columns(header, name)
    if is_like_rows(grid, start, start + 1) and not is_surely_header(grid, start, text_columns):
        raise InputError(
            f"In {name}, {line} {grid[start][0]} may be the header or a row: {quote_all(header)}. "
            "If it is the header, name the column of texts with text= or --text. If there is no "
            f"header, {POSITION_ADVICE}."
        )
    body = grid[start + 1 :]
    shape = _RowShape(len(header), _width(header), body, delimiter)
    names = {*header}
    for number, cells in chain(_rows_above(grid, start, name, text_columns, line), body):
        # The header again, where files were joined, perhaps in another order.
        if cells[0].strip() in names and sorted(map(str.strip, cells)) == sorted(header):
            header = [cell.strip() for cell in cells]
            shape.code_columns = []
        else:
            yield _row(f"{line} {number}", header, cells, shape.fault_of(cells), delimiter)


def rows_from_headerless_grid(
    grid: Grid, name: str, text_columns: Sequence[str], delimiter: str = "", line: str = "line"
) -> Iterator[DataRow]:
    """Yield the rows of a table in which every line is known to be a row."""
    width = Counter(len(cells) for _, cells in grid).most_common(1)[0][0]
    even = [cells for _, cells in grid if len(cells) == width]
    columns = name_columns(even, name, text_columns, in_prose=delimiter.endswith(" "))
    shape = _RowShape(width, width, grid, delimiter)
    for number, cells in grid:
        values = {key: cells[at] for key, at in columns.items() if at < len(cells)}
        fault = shape.fault_of(cells) and "its cells do not match those of the other rows"
        yield DataRow(f"{line} {number}", values, fault, delimiter.join(cells) if fault else "")


def _row(
    place: str, header: list[str], cells: list[str], fault: str | None, delimiter: str
) -> DataRow:
    values = {key: cell for key, cell in zip(header, cells, strict=False) if key}
    # Cells in unnamed columns are in no value, and a row with no text is reported by its content.
    whole = fault or any(not key and cell for key, cell in zip(header, cells, strict=False))
    return DataRow(place, values, fault, (delimiter or "\n").join(cells) if whole else "")


def _count_title_lines(grid: Grid) -> int:
    """Count the lines of one cell each that are a title above a table with no header."""
    first = next((at for at, (_, cells) in enumerate(grid) if count_filled(cells) > 1), 0)
    return first if first <= _MAX_TITLE_LINES and _is_title(grid, first) else 0


def _is_title(grid: Grid, end: int) -> bool:
    """Tell whether the lines before `end` are comments, or are set apart by a blank line."""
    return is_set_apart(grid, end) or all(cells[0].startswith("# ") for _, cells in grid[:end])


def _rows_above(grid: Grid, start: int, name: str, text_columns: Sequence[str], line: str) -> Grid:
    """Return the lines above the header that are rows, as where it was sorted with them."""
    if (width := count_filled(grid[start][1])) == 1:
        unclear = [] if _is_title(grid, start) else [*range(start)]
    else:
        full = [at for at in range(start) if count_filled(grid[at][1]) > 1]
        unclear = [at for at in full if is_like_rows(grid, at, start + 1)]
        if start + 1 == len(grid) and len(full) > 1:  # There is no row below to compare with.
            unclear = full
        if 2 * len(unclear) > len(full) > 1:
            return grid[full[0] : start]
        wide = [at for at in full if count_filled(grid[at][1]) >= width]
        if wide and not is_surely_header(grid, start, text_columns):
            unclear += wide
        elif wide and not _is_title(grid, start):
            # A title as wide as the table is a note such as "Exported,2024-01-31".
            firsts = {at: grid[at][1][0].strip() for at in wide}
            unclear += [at for at, cell in firsts.items() if " " in cell and not cell.endswith(":")]
    if unclear or start > _MAX_TITLE_LINES:
        raise InputError(
            f"In {name}, {line} {grid[start][0]} looks like the header, but {line} "
            f"{grid[unclear[0] if unclear else 0][0]} above it may be a row. Move the header to "
            f"the top, or delete the title. If there is no header, {POSITION_ADVICE}."
        )
    return []


class _RowShape:
    """What the rows of a table have in common, to detect one whose cells have slipped."""

    def __init__(self, length: int, named: int, body: Grid, delimiter: str) -> None:
        self.length, self.named, self.can_slip = length, named, bool(delimiter)
        sample = [cells for _, cells in body[:SAMPLE_ROWS]]
        # Some programs end every row, but not the header, with a delimiter.
        padded = Counter(len(cells) for cells in sample if _width(cells) <= named)
        common, count = padded.most_common(1)[0] if padded else (length, 0)
        self.usual_length = (
            common if common > length and 2 * count > max(len(sample), 2) else length
        )
        even = [cells for cells in sample if len(cells) == self.usual_length]
        self.code_columns = [
            at for at in range(named) if 2 * sum(is_code(row[at]) for row in even) > len(even)
        ]

    def fault_of(self, cells: list[str]) -> str | None:
        """Return why a row does not fit the others, or None where it does."""
        if not self.can_slip:
            return None
        longer = len(cells) > self.usual_length
        beyond = cells[self.named :]
        if any(map(str.strip, beyond)) and (
            _width(cells) > self.length or longer or any(map(_continues_sentence, cells[1:]))
        ):
            return "it has more cells than the header"
        # A delimiter or a line break that should have been quoted moves text to another column.
        uneven = len(cells) != self.usual_length
        stray = any(
            (uneven or _continues_sentence(cells[at]))
            and cells[at].strip()
            and not is_code(cells[at])
            for at in self.code_columns
            if at < len(cells)
        )
        if stray or (longer and any(map(_continues_sentence, cells[1:]))):
            return "its cells do not line up with the header"
        return None


def _continues_sentence(cell: str) -> bool:
    """Tell whether it begins as a sentence goes on after a comma."""
    return cell[:1] == " " and not cell.isspace()


def _width(cells: list[str]) -> int:
    return max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)
