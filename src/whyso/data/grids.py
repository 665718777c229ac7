"""From lines of cells to rows: finding the header."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from whyso.core.errors import FileError, listing
from whyso.data.rows import IDS, LABELS, TEXTS, Row, find_column, names_a_text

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


def header_of(grid: Grid, wanted: Sequence[str]) -> list[str]:
    return grid[_header_at(grid, wanted)][1]


def _header_at(grid: Grid, wanted: Sequence[str]) -> int:
    """A title above the header fills fewer cells than it does, or has none of the usual names."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in grid[:SNIFFED]]
    usual = Counter(filled).most_common(1)[0][0]
    first = next(at for at, count in enumerate(filled) if count >= min(2, usual))
    for at, (_, cells) in enumerate(grid[:_TITLE_LINES]):
        known = sum(bool(find_column([c], [*wanted, *TEXTS, *LABELS, *IDS])) for c in cells)
        fuller = filled[at] > max(filled[:at], default=0) and filled[at] >= usual
        named = find_column(cells, wanted or ["text"]) or (
            (fuller or usual == 1) and names_a_text(cells, wanted)
        )
        if known > 1 or (named and not _recurs(grid, at)):
            return at
    return first


def _recurs(grid: Grid, at: int) -> bool:
    """A usual name may be a value, such as the label "comment". Then it comes back below."""
    cells = grid[at][1]
    below = (row for _, row in grid[at + 1 : SNIFFED] if row != cells)
    return any(own and own == cell for row in below for own, cell in zip(cells, row, strict=False))


def _width(cells: list[str]) -> int:
    return max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)
