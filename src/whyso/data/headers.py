"""Finding a table's header, or that it has none."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from whyso.data.cells import resembles
from whyso.data.rows import IDS, LABELS, PAIRS, TEXTS, find_column, folded, names_a_text

SNIFFED = 200
_TITLE_LINES = 20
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
    names = _USUAL | {*map(folded, wanted)}
    for at, (_, cells) in enumerate(grid[:SNIFFED]):
        known = {*map(folded, cells)} & names
        if len(known) > 1 and names_a_text(cells, wanted) and not _all_resemble(grid, at):
            return at
        if at >= _TITLE_LINES or not known:
            continue
        if wanted and find_column(cells, wanted) and not any(filled[:at]):
            return at
        fuller = filled[at] > max(filled[:at], default=0) and filled[at] >= usual
        # In a single column, only a blank line tells a title from a text.
        apart = usual == 1 and grid[at][0] > grid[at - 1][0] + 1
        named = find_column(cells, wanted or ["text"]) or (
            (fuller or apart) and names_a_text(cells, wanted)
        )
        if (named or len(known) > 1) and not is_data(grid, at):
            return at
    first = next(at for at, count in enumerate(filled) if count >= min(2, usual))
    return None if by_position(wanted) or is_data(grid, first) else first


def is_data(grid: Grid, at: int, start: int | None = None) -> bool:
    """Whether a line looks like the rows from `start` on, by default those below it."""
    cells = [cell.strip() for cell in grid[at][1]]
    if len(cells) > 1 and cells == [*map(str, range(len(cells)))]:  # Unnamed columns from pandas.
        return False
    if find_column(cells, ["text"]) and find_column(cells, LABELS):
        return False
    return any(_resembling(grid, at, start)) or (
        start is None
        and any(" " in cell and cell.endswith((".", "!")) for cell in cells)
        and not {*map(folded, cells)} & _USUAL
    )


def filled_in(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _all_resemble(grid: Grid, at: int) -> bool:
    """Usual names may be values, as the label "comment" is. Then they come back below."""
    cells = grid[at][1]
    return all(
        alike
        for cell, alike in zip(cells, _resembling(grid, at), strict=True)
        if folded(cell) in _USUAL
    ) and any(_resembling(grid, at))


def _resembling(grid: Grid, at: int, start: int | None = None) -> list[bool]:
    cells, start = grid[at][1], at + 1 if start is None else start
    below = [row for _, row in grid[start : start + SNIFFED] if {*row} != {*cells}]
    return [
        resembles(cell, [row[column] for row in below if column < len(row)])
        for column, cell in enumerate(cells)
    ]
