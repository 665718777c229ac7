"""Finding a table's header, or that it has none."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from whyso.data.layout.cell_types import has_digit, is_code, resembles_column
from whyso.data.rows import (
    USUAL_COLUMNS,
    find_column,
    fold_name,
    names_text_column,
)

SAMPLE_ROWS = 200  # The first rows, from which a layout is inferred.
_USUAL_NAMES = {*map(fold_name, USUAL_COLUMNS)}

Grid: TypeAlias = list[tuple[int, list[str]]]  # The lines that are not blank, with their numbers.


def are_positional(text_columns: Sequence[str]) -> bool:
    """Tell whether the user named the texts as column1, column2 and so on."""
    names = [*map(fold_name, text_columns)]
    return bool(names) and all(re.fullmatch("column[0-9]+", name) for name in names)


def header_cells(grid: Grid, text_columns: Sequence[str]) -> list[str]:
    """Return the cells of the header, or none where there is no header."""
    at = find_header(grid, text_columns)
    return [] if at is None else grid[at][1]


def find_header(grid: Grid, text_columns: Sequence[str]) -> int | None:
    """Return the index of the header in a grid, or None where it has none."""
    filled = [count_filled(cells) for _, cells in grid[:SAMPLE_ROWS]]
    common_width = Counter(filled).most_common(1)[0][0]
    first = next(at for at, count in enumerate(filled) if count >= min(2, common_width))
    names = _USUAL_NAMES | {*map(fold_name, text_columns)}
    for at, (_, cells) in enumerate(grid[:SAMPLE_ROWS]):
        if not (known := {*map(fold_name, cells)} & names):
            continue
        has_text = find_column(cells, text_columns or ["text"])
        if has_text and ((at == 0 and text_columns) or "label" in known):
            return at
        fuller = filled[at] > max(filled[:at], default=0) and filled[at] >= common_width
        stands_out = fuller or (common_width == 1 and is_set_apart(grid, at))
        named = has_text or (stands_out and names_text_column(cells, text_columns))
        if (named or len(known) > 1) and _can_head(grid, at, first, names):
            return at
    return None if are_positional(text_columns) or _starts_with_data(grid, first) else first


def is_surely_header(grid: Grid, at: int, text_columns: Sequence[str]) -> bool:
    """Tell whether a line is the header on more evidence than one word, which may be a text."""
    cells = grid[at][1]
    if len({*map(fold_name, cells)} & _USUAL_NAMES) > 1 or find_column(cells, text_columns):
        return True
    return _heads_codes(_columns(grid, at, at + 1))


def is_like_rows(grid: Grid, at: int, start: int) -> bool:
    """Tell whether a line has a cell like those of its column from `start` on."""
    return any(resembles_column(cell, column) for cell, column in _columns(grid, at, start))


def is_set_apart(grid: Grid, at: int) -> bool:
    """Tell whether a blank line precedes a line. In a single column, only that marks a title."""
    return grid[at][0] > grid[at - 1][0] + 1


def count_filled(cells: Sequence[str]) -> int:
    """Count the cells that are not blank."""
    return sum(bool(cell.strip()) for cell in cells)


def _can_head(grid: Grid, at: int, first: int, names: set[str]) -> bool:
    """Tell whether a line with usual names is a header. They may be values, such as "text"."""
    columns = _columns(grid, at, at + 1)
    alike = [cell for cell, column in columns if resembles_column(cell, column)]
    known = {fold_name(cell) for cell, _ in columns} & names
    has_number = any(has_digit(cell) and fold_name(cell) not in names for cell in alike)
    if has_number or known <= {*map(fold_name, alike)}:
        return False
    if at <= first:
        return True
    numbered = any(has_digit(cell) and is_code(cell) for cell, _ in columns)
    if len(known) < 2 and (numbered or at + 1 == len(grid)):
        return False
    return _heads_codes(columns) or not (
        alike or any(is_like_rows(grid, above, at + 1) for above in range(first, at))
    )


def _starts_with_data(grid: Grid, at: int) -> bool:
    """Tell whether a first line with no usual name is surely a row."""
    columns = _columns(grid, at, at + 1)
    cells = [cell.strip() for cell, _ in columns]
    if len(cells) > 1 and cells == [*map(str, range(len(cells)))]:  # Unnamed columns from pandas.
        return False
    if at + 1 == len(grid):
        return len(cells) > 1 and any(map(is_code, cells))
    if _heads_codes(columns):
        return False
    return is_like_rows(grid, at, at + 1) or any(" " in c and c.endswith((".", "!")) for c in cells)


def _heads_codes(columns: Sequence[tuple[str, list[str]]]) -> bool:
    """Tell whether a word stands above a column of numbers or usual labels."""
    return any(
        cell.strip() and not is_code(cell) and column and all(map(is_code, column))
        for cell, column in columns
    )


def _columns(grid: Grid, at: int, start: int) -> list[tuple[str, list[str]]]:
    """Pair each cell of a line with the filled cells of its column from `start` on."""
    cells = grid[at][1]
    below = [row for _, row in grid[start : start + SAMPLE_ROWS] if {*row} != {*cells}]
    return [
        (cell, [row[place] for row in below if place < len(row) and row[place].strip()])
        for place, cell in enumerate(cells)
    ]
