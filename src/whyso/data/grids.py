"""From lines of cells to rows: finding the header."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from whyso.core.errors import FileError, listing
from whyso.data.rows import Row, names_a_text

SNIFFED = 200
_TITLE_LINES = 20

Grid: TypeAlias = list[tuple[int, list[str]]]  # The lines that are not blank, with their numbers.


def rows_of(grid: Grid, name: str, wanted: Sequence[str], line: str = "line") -> Iterator[Row]:
    """`wanted` names the columns of texts, where the user did."""
    if not grid:
        return
    start = _header_at(grid, wanted)
    header = [cell.strip() for cell in grid[start][1]]
    if repeated := [key for key, count in Counter(header).items() if key and count > 1]:
        raise FileError(f"{name} has more than one column {listing(repeated)}. Rename one.")
    for number, cells in grid[start + 1 :]:
        if cells == grid[start][1]:  # The header again, where files were joined.
            continue
        fault = "it has more cells than the header" if _width(cells) > len(header) else None
        values = {key: cell for key, cell in zip(header, cells, strict=False) if key}
        yield Row(f"{line} {number}", values, fault)


def has_texts(grid: Grid, wanted: Sequence[str]) -> bool:
    return bool(grid) and names_a_text(grid[_header_at(grid, wanted)][1], wanted)


def _header_at(grid: Grid, wanted: Sequence[str]) -> int:
    """A title above the header fills fewer cells than the rows do, or names no column of texts."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in grid[:SNIFFED]]
    usual = Counter(filled).most_common(1)[0][0]
    wide = [at for at, count in enumerate(filled) if count >= min(2, usual)]
    # Below a line that is as full as the rows, a column's usual name may be a value.
    last = next(at for at in wide if filled[at] >= usual)
    reach = _TITLE_LINES if usual <= 2 else min(last + 1, _TITLE_LINES)
    named = (at for at in wide if at < reach and _heads(grid, at, wanted))
    return next(named, wide[0])


def _heads(grid: Grid, at: int, wanted: Sequence[str]) -> bool:
    """A word such as "comment" may also be a label, which then comes back in its column."""
    cells = grid[at][1]
    below = (row for _, row in grid[at + 1 : SNIFFED] if row != cells)
    again = {cell for row in below for cell, own in zip(row, cells, strict=False) if cell == own}
    return names_a_text([cell for cell in cells if not (at and cell in again)], wanted)


def _width(cells: list[str]) -> int:
    return max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)
