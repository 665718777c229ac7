"""Delimited text: CSV, TSV and Markdown tables.

`csv.Sniffer` is not used to find the delimiter: it goes by the frequency of characters, which
prose upsets, and not by the names in the header.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from whyso.core.document import MAX_CHARACTERS
from whyso.core.errors import FileError
from whyso.data.cell_types import is_code, is_usual_label, resembles_column
from whyso.data.grids import Grid, count_filled, header_cells
from whyso.data.rows import (
    ID_COLUMNS,
    LABEL_COLUMNS,
    SAMPLE_ROWS,
    USUAL_COLUMNS,
    find_column,
    is_column_name,
    names_text_column,
)
from whyso.data.text_files import nonblank_lines

_DELIMITERS = ",;\t|"
_MIN_REGULAR_SHARE = 0.9
_MARKDOWN_RULE = re.compile(r"\|?(?: *:?-{2,}:? *\|)+(?: *:?-{2,}:?)?")  # Under the header.
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_EXCEL_HINT = re.compile(r"sep=.\n", re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
_UNESCAPED_BAR = re.compile(r"(?<!\\)\|")


def parse_grid(
    text: str, name: str, delimiter: str | None, text_columns: Sequence[str]
) -> tuple[Grid, str]:
    """Return the cells of each row, and their delimiter with the space after it, if any."""
    if grid := _markdown_grid(text):
        return grid, " | "
    if text[:4].lower() == "sep=" and text[4:5].strip("\n"):  # Excel's own hint.
        delimiter, text = text[4], "\n" + text.partition("\n")[2]
    delimiter = delimiter or _detect_delimiter(text, text_columns)
    separator = f"{delimiter} " if _is_padded(text, delimiter) else delimiter
    return _grid(text, name, delimiter), separator


def parse_quoted_grid(text: str, delimiter: str) -> Grid:
    """Return the cells of each row, unstripped. Empty where the quoting is not that of CSV."""
    try:
        grid = [*_records(text, delimiter, strict=True, padded=False)]
    except csv.Error:
        return []
    return _split_joined_rows(text, delimiter, grid)


def share_delimited(text: str, delimiter: str) -> float:
    """Return the share of the first rows with several filled cells, if quoted as in CSV."""
    first_rows = _first_rows(text, delimiter, strict=True)
    return sum(count_filled(cells) > 1 for _, cells in first_rows) / (len(first_rows) or 1)


def _grid(text: str, name: str, delimiter: str) -> Grid:
    # A TSV file often has no quoting, and then every line is a whole row.
    lines = nonblank_lines(text) if delimiter == "\t" else ()
    unquoted = [(n, line.split("\t")) for n, line in lines]
    widths = Counter(len(cells) for _, cells in unquoted)
    try:
        grid = [*_records(text, delimiter, strict=True, padded=_is_padded(text, delimiter))]
    except csv.Error as error:
        if not unquoted or max(widths.values()) < _MIN_REGULAR_SHARE * len(unquoted):
            raise FileError(
                f"{name} has a broken quotation in the row that begins on line {error}. Close it, "
                "and double each quotation mark inside it."
            ) from None
        return unquoted
    filled = [(n, cells) for n, cells in unquoted if any(map(str.strip, cells))]
    # Quotation marks around a name in the header show that the file does have quoting.
    whole_rows = len(widths) == 1 and 1 not in widths and not unquoted[0][1][0].endswith('"')
    if whole_rows and len(grid) < len(filled) and _has_joined_rows(grid):
        return filled
    return _split_joined_rows(text, delimiter, grid)


def _split_joined_rows(text: str, delimiter: str, grid: Grid) -> Grid:
    """Split the rows that a pair of stray quotation marks joined into one cell."""
    line_counts = {
        number: breaks + 1
        for number, cells in grid
        if len(cells) > 1 and (breaks := "".join(cells).count("\n"))
    }
    if not line_counts:
        return grid
    lines, result = text.split("\n"), []
    plain = [cells for number, cells in grid if number not in line_counts][:SAMPLE_ROWS]
    for number, cells in grid:
        own = [
            (n, lines[n - 1].split(delimiter))
            for n in range(number, number + line_counts.get(number, 0))
            if lines[n - 1].strip()
        ]
        if own and _are_whole_rows([row for _, row in own], cells, plain):
            result += own
        else:
            result.append((number, cells))
    return result


def _are_whole_rows(lines: list[list[str]], joined: list[str], others: list[list[str]]) -> bool:
    """Tell whether each line of a joined row has a label or an id at one end, like other rows."""
    return all(len(line) >= len(joined) for line in lines) and any(
        all(_is_label_or_id(line[end], [row[end] for row in (joined, *others)]) for line in lines)
        for end in (0, -1)
    )


def _is_label_or_id(cell: str, column: Sequence[str]) -> bool:
    """Tell whether a cell is a label or an id like those of a column."""
    bare = cell.strip('"')
    single = is_code(bare) or is_usual_label(column[0]) or bare.isidentifier()
    return single and bare == cell and resembles_column(cell, column)


def _has_joined_rows(grid: Grid) -> bool:
    """Tell whether stray quotation marks joined rows: to another width, or within a cell."""
    uneven = len({len(cells) for _, cells in grid}) > 1
    return uneven or any("\t" in cell and "\n" in cell for _, cells in grid for cell in cells)


def is_table(text: str, text_columns: Sequence[str]) -> bool:
    """Tell whether a file whose name does not show its format begins with a header."""
    if _markdown_grid(text) or _EXCEL_HINT.match(text):
        return True
    first_rows = _first_rows(text, delimiter := _detect_delimiter(text, text_columns))
    if not (first_rows and (header := header_cells(first_rows, text_columns))):
        return False
    names = all(is_column_name(cell.strip()) for cell in header if cell.strip())
    if names_text_column(header, text_columns):
        if len(header) == 1:  # A word alone on its line is no header, unless it comes first.
            return header is first_rows[0][1]
        # "Review, please" is a text, where other lines have no comma.
        return (names or header is first_rows[0][1]) and (
            _regularity(first_rows) > 0.5
            or bool(find_column(header, [*LABEL_COLUMNS, *ID_COLUMNS, *text_columns]))
        )
    regular = len(first_rows) > 1 < len(header) and all(
        len(cells) == len(header) for _, cells in first_rows
    )
    return regular and names and text.lstrip().startswith(delimiter.join(header))


def _markdown_grid(text: str) -> Grid:
    """Parse a table with a rule under its header, which has no quoting. Else empty."""
    top = [line.strip() for _, line in islice(nonblank_lines(text), 5)]  # A title may come first.
    rule = next((at for at, line in enumerate(top) if _MARKDOWN_RULE.fullmatch(line)), 0)
    if not rule or "|" not in top[rule - 1] or any("|" in line for line in top[: rule - 1]):
        return []
    header, _, *lines = islice(nonblank_lines(text), rule - 1, None)
    if rule > 1 and not all("|" in line for _, line in lines):
        return []  # A table within a longer text.
    split = (
        (n, _UNESCAPED_BAR.split(line.strip().removeprefix("|"))) for n, line in (header, *lines)
    )
    grid = ((n, [cell.strip().replace("\\|", "|") for cell in cells]) for n, cells in split)
    return [(n, cells) for n, cells in grid if any(cells)]


def _detect_delimiter(text: str, text_columns: Sequence[str]) -> str:
    samples = {delimiter: _first_rows(text, delimiter) for delimiter in _DELIMITERS}
    headers = {
        key: header_cells(first_rows, text_columns) if first_rows else []
        for key, first_rows in samples.items()
    }

    def rank(delimiter: str) -> tuple[bool, float, bool, bool]:
        """Rank a delimiter: by its header, the rows' regularity, and their quoting."""
        header = headers[delimiter]
        named = len(header) > 1 and names_text_column(header, text_columns)
        # The comma in the row "1;u7;soup, text" makes no header of it.
        clean = not any(other in cell for cell in header for other in _DELIMITERS)
        sure = named and (clean or bool(find_column(header, [*LABEL_COLUMNS, *ID_COLUMNS])))
        well_quoted = bool(_first_rows(text, delimiter, strict=True))
        return sure, _regularity(samples[delimiter]), well_quoted, named

    best = max(_DELIMITERS, key=rank)
    first = text.lstrip().partition("\n")[0]
    if not names_text_column([first], text_columns) or any(each in first for each in _DELIMITERS):
        return best
    # A name alone on the first line heads the only column, unless it is a title above a header.
    header = [cell.strip() for cell in headers[best] if cell.strip()]
    named = find_column(header, [*text_columns, *USUAL_COLUMNS])
    if len(header) > 1 and named and _regularity(samples[best]) >= 0.5:
        return best
    return min(_DELIMITERS, key=lambda each: sum(len(cells) > 1 for _, cells in samples[each]))


def _is_padded(text: str, delimiter: str) -> bool:
    """Tell whether a space after a delimiter is padding: only if the first line has one too."""
    return f"{delimiter} " in _QUOTED.sub("x", text[:10_000]).lstrip().partition("\n")[0]


def _records(
    text: str, delimiter: str, *, strict: bool, padded: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows that are not blank. A `csv.Error` holds the broken row's first line."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_CHARACTERS))
    lines = (match[0] for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=padded)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(line) from None


def _first_rows(text: str, delimiter: str, *, strict: bool = False) -> Grid:
    try:
        records = _records(text, delimiter, strict=strict, padded=_is_padded(text, delimiter))
        return [*islice(records, SAMPLE_ROWS)]
    except csv.Error:
        return []


def _regularity(first_rows: Grid) -> float:
    """Return the share of the first rows that have the width of one line near the top."""
    widths = [len(cells) for _, cells in first_rows]
    alike = (widths.count(width) for width in widths[:5] if width > 1)
    return max(alike, default=0) / (len(widths) or 1)
