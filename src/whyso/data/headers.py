"""Finding a table's header, or that it has none."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from whyso.data.cells import has_digit, is_code, resembles
from whyso.data.rows import IDS, LABELS, PAIRS, TEXTS, find_column, folded, names_a_text

SNIFFED = 200
_USUAL = {*map(folded, (*TEXTS, *LABELS, *IDS, *(name for pair in PAIRS for name in pair)))}

Grid: TypeAlias = list[tuple[int, list[str]]]  # The lines that are not blank, with their numbers.


def by_position(wanted: Sequence[str]) -> bool:
    """Whether the user named the texts as column1, column2 and so on."""
    return bool(wanted) and all(re.fullmatch("column[0-9]+", folded(name)) for name in wanted)


def header_of(grid: Grid, wanted: Sequence[str]) -> list[str]:
    """The header's cells, which are none where there is no header."""
    at = header_at(grid, wanted)
    return [] if at is None else grid[at][1]


def header_at(grid: Grid, wanted: Sequence[str]) -> int | None:
    """The header's place in the grid, or None. `wanted` names the columns of texts, if known."""
    filled = [filled_in(cells) for _, cells in grid[:SNIFFED]]
    usual = Counter(filled).most_common(1)[0][0]
    first = next(at for at, count in enumerate(filled) if count >= min(2, usual))
    names = _USUAL | {*map(folded, wanted)}
    for at, (_, cells) in enumerate(grid[:SNIFFED]):
        if not (known := {*map(folded, cells)} & names):
            continue
        if find_column(cells, wanted or ["text"]) and (at == 0 < len(wanted) or "label" in known):
            return at
        fuller = filled[at] > max(filled[:at], default=0) and filled[at] >= usual
        named = find_column(cells, wanted or ["text"]) or (
            (fuller or (usual == 1 and is_set_apart(grid, at))) and names_a_text(cells, wanted)
        )
        if (named or len(known) > 1) and _can_head(grid, at, first, names):
            return at
    return None if by_position(wanted) or _starts_with_data(grid, first) else first


def is_surely_header(grid: Grid, at: int, wanted: Sequence[str]) -> bool:
    """Whether more than one word, which could be a text, speaks for a line being the header."""
    cells = grid[at][1]
    several = len({*map(folded, cells)} & _USUAL) > 1
    return several or bool(find_column(cells, wanted)) or _heads_codes(_columns(grid, at, at + 1))


def is_like_rows(grid: Grid, at: int, start: int) -> bool:
    """Whether a line has a cell like those of its column from `start` on."""
    return any(resembles(cell, column) for cell, column in _columns(grid, at, start))


def is_set_apart(grid: Grid, at: int) -> bool:
    """Whether a blank line comes before it. In a single column, only that marks a title."""
    return grid[at][0] > grid[at - 1][0] + 1


def filled_in(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _can_head(grid: Grid, at: int, first: int, names: set[str]) -> bool:
    """Whether a line with usual names is a header. They may be values, as the text "text" is."""
    columns = _columns(grid, at, at + 1)
    alike = [cell for cell, column in columns if resembles(cell, column)]
    usual = {folded(cell) for cell, _ in columns} & names
    if usual <= {*map(folded, alike)} or any(
        has_digit(c) and folded(c) not in names for c in alike
    ):
        return False
    if at <= first:
        return True
    numbered = any(has_digit(cell) and is_code(cell) for cell, _ in columns)
    if len(usual) < 2 and (numbered or at + 1 == len(grid)):
        return False
    return _heads_codes(columns) or not (
        alike or any(is_like_rows(grid, above, at + 1) for above in range(first, at))
    )


def _starts_with_data(grid: Grid, at: int) -> bool:
    """Whether a first line with no usual name is surely a row."""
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
    """Whether a word stands above a column of numbers or usual labels."""
    return any(
        cell.strip() and not is_code(cell) and column and all(map(is_code, column))
        for cell, column in columns
    )


def _columns(grid: Grid, at: int, start: int) -> list[tuple[str, list[str]]]:
    """Each cell of a line, with the filled cells of its column from `start` on."""
    cells = grid[at][1]
    below = [row for _, row in grid[start : start + SNIFFED] if {*row} != {*cells}]
    return [
        (cell, [row[place] for row in below if place < len(row) and row[place].strip()])
        for place, cell in enumerate(cells)
    ]
