"""From lines of cells to rows."""

from collections import Counter
from collections.abc import Iterator, Sequence

from whyso.data.cells import is_code
from whyso.data.headerless import columns_of
from whyso.data.headers import SNIFFED, Grid, filled_in, header_at, is_data
from whyso.data.rows import Row, check_distinct


def rows_of(
    grid: Grid, name: str, wanted: Sequence[str], delimiter: str = "", line: str = "line"
) -> Iterator[Row]:
    """The rows of a table, with or without a header.

    Args:
        wanted: The columns of texts, where the user named them.
        delimiter: What parted the cells. It is empty for a sheet, whose cells cannot slip.
        line: The word for a line in a row's place.
    """
    if not grid:
        return
    start = header_at(grid, wanted)
    if start is None:
        yield from headerless_rows(grid, name, wanted, delimiter, line)
        return
    header = [cell.strip() for cell in grid[start][1]]
    check_distinct(header, name)
    body = grid[start + 1 :]
    layout = _Layout(len(header), _width(header), body, delimiter)
    above, are_rows = _above(grid, start)
    for number, cells in above:
        fault = layout.fault_of(cells) if are_rows else "it stands above the header"
        yield _row(f"{line} {number}", header, cells, fault, delimiter)
    names = {*header}
    for number, cells in body:
        # The header again, where files were joined, perhaps in another order.
        if cells[0].strip() in names and sorted(map(str.strip, cells)) == sorted(header):
            header = [cell.strip() for cell in cells]
            layout.coded = []
        else:
            yield _row(f"{line} {number}", header, cells, layout.fault_of(cells), delimiter)


def headerless_rows(
    grid: Grid, name: str, wanted: Sequence[str], delimiter: str = "", line: str = "line"
) -> Iterator[Row]:
    """The same, where every line is known to be a row."""
    width = Counter(len(cells) for _, cells in grid).most_common(1)[0][0]
    even = [cells for _, cells in grid if len(cells) == width]
    columns = columns_of(even, name, wanted, in_prose=delimiter.endswith(" "))
    layout = _Layout(width, width, grid, delimiter)
    for number, cells in grid:
        values = {key: cells[at] for key, at in columns.items() if at < len(cells)}
        fault = layout.fault_of(cells) and "its cells do not match those of the other rows"
        yield Row(f"{line} {number}", values, fault, delimiter.join(cells) if fault else "")


def _row(place: str, header: list[str], cells: list[str], fault: str | None, gap: str) -> Row:
    values = {key: cell for key, cell in zip(header, cells, strict=False) if key}
    # Cells in unnamed columns are in no value, and a row with no text is reported by its content.
    whole = fault or any(not key and cell for key, cell in zip(header, cells, strict=False))
    return Row(place, values, fault, (gap or "\n").join(cells) if whole else "")


def _above(grid: Grid, start: int) -> tuple[Grid, bool]:
    """The lines above the header that may be no title, and whether they are surely rows."""
    width = filled_in(grid[start][1])
    if width == 1:  # Only a blank line tells a title from a text.
        return ([] if grid[start][0] > grid[start - 1][0] + 1 else grid[:start]), False
    full = [at for at in range(start) if filled_in(grid[at][1]) > 1]
    alike = [grid[at] for at in full if is_data(grid, at, start + 1)]
    if 2 * len(alike) > len(full) > 1:  # As where a file was sorted with its header.
        return grid[full[0] : start], True
    return alike, False


class _Layout:
    """What the rows of a table have in common, to tell one whose cells have slipped."""

    def __init__(self, length: int, named: int, body: Grid, delimiter: str) -> None:
        self.length, self.named, self.can_slip = length, named, bool(delimiter)
        sample = [cells for _, cells in body[:SNIFFED]]
        # Some programs end every row, but not the header, with a delimiter.
        padded = Counter(len(cells) for cells in sample if _width(cells) <= named)
        common, count = padded.most_common(1)[0] if padded else (length, 0)
        self.usual = common if common > length and 2 * count > max(len(sample), 2) else length
        even = [cells for cells in sample if len(cells) == self.usual]
        self.coded = [
            at for at in range(named) if 2 * sum(is_code(row[at]) for row in even) > len(even)
        ]

    def fault_of(self, cells: list[str]) -> str | None:
        if not self.can_slip:
            return None
        longer = len(cells) > self.usual
        beyond = cells[self.named :]
        if any(map(str.strip, beyond)) and (
            _width(cells) > self.length or longer or any(map(_continues, beyond))
        ):
            return "it has more cells than the header"
        # A delimiter or a line break that should have been quoted moves text to another column.
        uneven = len(cells) != self.usual
        stray = any(
            (uneven or _continues(cells[at])) and cells[at].strip() and not is_code(cells[at])
            for at in self.coded
            if at < len(cells)
        )
        if stray or (longer and any(map(_continues, cells[1:]))):
            return "its cells do not line up with the header"
        return None


def _continues(cell: str) -> bool:
    """Whether it begins as a sentence goes on after a comma."""
    return cell[:1] == " " and not cell.isspace()


def _width(cells: list[str]) -> int:
    return max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)
