"""CSV and its kin, whatever the delimiter."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from whyso.core.document import MAX_CHARACTERS
from whyso.core.errors import FileError
from whyso.data.cells import is_code, is_usual_label, resembles
from whyso.data.decoding import lines_of
from whyso.data.headers import SNIFFED, Grid, filled_in, header_of
from whyso.data.rows import IDS, LABELS, PAIRS, TEXTS, find_column, is_name, names_a_text

_DELIMITERS = ",;\t|"
_REGULAR = 0.9
_RULE = re.compile(r"\|?(?: *:?-{2,}:? *\|)+(?: *:?-{2,}:?)?")  # Under a Markdown table's header.
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_BAR = re.compile(r"(?<!\\)\|")


def grid_of(text: str, name: str, delimiter: str | None, wanted: Sequence[str]) -> tuple[Grid, str]:
    """The cells of each row, and what parts them, with the space after it if there is one."""
    if grid := _markdown(text):
        return grid, " | "
    if text[:4].lower() == "sep=" and text[4:5].strip("\n"):  # Excel's own hint.
        delimiter, text = text[4], "\n" + text.partition("\n")[2]
    delimiter = delimiter or _delimiter(text, wanted)
    return _grid(text, name, delimiter), delimiter + " " * _is_padded(text, delimiter)


def quoted_grid(text: str, delimiter: str) -> Grid:
    """The cells of each row, with their spaces. Empty where the quoting is not that of CSV."""
    try:
        return _parted(text, delimiter, [*_records(text, delimiter, strict=True, padded=False)])
    except csv.Error:
        return []


def share_parted(text: str, delimiter: str) -> float:
    """The share of the first rows that have several filled cells, where quoting is that of CSV."""
    start = _start(text, delimiter, strict=True)
    return sum(filled_in(cells) > 1 for _, cells in start) / (len(start) or 1)


def _grid(text: str, name: str, delimiter: str) -> Grid:
    # A TSV file often has no quoting, and then every line is a whole row.
    raw = [(n, line.split("\t")) for n, line in lines_of(text)] if delimiter == "\t" else []
    widths = Counter(len(cells) for _, cells in raw)
    try:
        grid = [*_records(text, delimiter, strict=True, padded=_is_padded(text, delimiter))]
    except csv.Error as error:
        if not raw or max(widths.values()) < _REGULAR * len(raw):
            raise FileError(
                f"{name} has a broken quotation in the row that begins on line {error}. Close it, "
                "and double each quotation mark inside it."
            ) from None
        return raw
    filled = [(n, cells) for n, cells in raw if any(map(str.strip, cells))]
    # Quotation marks around a name in the header show that the file does have quoting.
    whole_rows = len(widths) == 1 and 1 not in widths and not raw[0][1][0].endswith('"')
    if whole_rows and len(grid) < len(filled) and _swallows(grid):
        return filled
    return _parted(text, delimiter, grid)


def _parted(text: str, delimiter: str, grid: Grid) -> Grid:
    """With the rows apart that a pair of stray quotation marks joined into one cell.

    Those are the rows of several lines, of which each has its own label or id at the same end.
    """
    spans = {
        number: breaks + 1
        for number, cells in grid
        if len(cells) > 1 and (breaks := "".join(cells).count("\n"))
    }
    if not spans:
        return grid
    lines, parted = text.split("\n"), []
    plain = [cells for number, cells in grid if number not in spans][:SNIFFED]
    for number, cells in grid:
        own = [
            (n, lines[n - 1].split(delimiter))
            for n in range(number, number + spans.get(number, 0))
            if lines[n - 1].strip()
        ]
        if own and all(len(row) >= len(cells) for _, row in own):
            ends = ([row[at] for row in (cells, *plain)] for at in (0, -1))
            if any(
                all(_is_value(row[at], column) for _, row in own)
                for at, column in zip((0, -1), ends, strict=True)
            ):
                parted += own
                continue
        parted.append((number, cells))
    return parted


def _is_value(cell: str, column: Sequence[str]) -> bool:
    """Whether a cell is a label or an id like those of a column."""
    bare = cell.strip('"')
    single = is_code(bare) or is_usual_label(column[0]) or bare.isidentifier()
    return single and bare == cell and resembles(cell, column)


def _swallows(grid: Grid) -> bool:
    """Stray quotation marks join rows: into one of another width, or within a single cell."""
    uneven = len({len(cells) for _, cells in grid}) > 1
    return uneven or any("\t" in cell and "\n" in cell for _, cells in grid for cell in cells)


def is_table(text: str, wanted: Sequence[str]) -> bool:
    """Whether a file whose name does not tell begins with a header."""
    if _markdown(text):
        return True
    start = _start(text, delimiter := _delimiter(text, wanted))
    if not (start and (header := header_of(start, wanted))):
        return False
    names = all(is_name(cell.strip()) for cell in header if cell.strip())
    if names_a_text(header, wanted):
        if len(header) == 1:  # A word alone on its line is no header, unless it comes first.
            return header is start[0][1]
        # "Review, please" is a text, where other lines have no comma.
        return (names or header is start[0][1]) and (
            _regularity(start) > 0.5 or bool(find_column(header, [*LABELS, *IDS, *wanted]))
        )
    regular = len(start) > 1 < len(header) and all(len(cells) == len(header) for _, cells in start)
    return regular and names and text.lstrip().startswith(delimiter.join(header))


def _markdown(text: str) -> Grid:
    """Empty unless it is a table with a rule under its header. Such a table has no quoting."""
    top = [line.strip() for _, line in islice(lines_of(text), 5)]  # A title may come first.
    rule = next((at for at, line in enumerate(top) if _RULE.fullmatch(line)), 0)
    if not rule or "|" not in top[rule - 1] or any("|" in line for line in top[: rule - 1]):
        return []
    header, _, *lines = islice(lines_of(text), rule - 1, None)
    if rule > 1 and not all("|" in line for _, line in lines):
        return []  # A table within a longer text.
    split = ((n, _BAR.split(line.strip().removeprefix("|"))) for n, line in (header, *lines))
    grid = ((n, [cell.strip().replace("\\|", "|") for cell in cells]) for n, cells in split)
    return [(n, cells) for n, cells in grid if any(cells)]


def _delimiter(text: str, wanted: Sequence[str]) -> str:
    starts = {delimiter: _start(text, delimiter) for delimiter in _DELIMITERS}
    headers = {key: header_of(start, wanted) if start else [] for key, start in starts.items()}

    def merit(delimiter: str) -> tuple[bool, float, bool, bool]:
        header = headers[delimiter]
        named = len(header) > 1 and names_a_text(header, wanted)
        # The comma in the row "1;u7;soup, text" makes no header of it.
        clean = not any(other in cell for cell in header for other in _DELIMITERS)
        sure = named and (clean or bool(find_column(header, [*LABELS, *IDS])))
        well_quoted = bool(_start(text, delimiter, strict=True))
        return sure, _regularity(starts[delimiter]), well_quoted, named

    best = max(_DELIMITERS, key=merit)
    first = text.lstrip().partition("\n")[0]
    if not names_a_text([first], wanted) or any(each in first for each in _DELIMITERS):
        return best
    # A name alone on the first line heads the only column, unless it is a title above a header.
    header = [cell.strip() for cell in headers[best] if cell.strip()]
    named = find_column(header, [*wanted, *TEXTS, *LABELS, *IDS, *chain(*PAIRS)])
    if len(header) > 1 and named and _regularity(starts[best]) >= 0.5:
        return best
    return min(_DELIMITERS, key=lambda each: sum(len(cells) > 1 for _, cells in starts[each]))


def _is_padded(text: str, delimiter: str) -> bool:
    """A space after a delimiter belongs to the text, unless the first line has one too."""
    return f"{delimiter} " in text[:10_000].lstrip().partition("\n")[0]


def _records(
    text: str, delimiter: str, *, strict: bool, padded: bool
) -> Iterator[tuple[int, list[str]]]:
    """An error holds the number of the line on which the broken row begins."""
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


def _start(text: str, delimiter: str, *, strict: bool = False) -> Grid:
    try:
        records = _records(text, delimiter, strict=strict, padded=_is_padded(text, delimiter))
        return [*islice(records, SNIFFED)]
    except csv.Error:
        return []


def _regularity(start: Grid) -> float:
    """The share of the first rows that are as wide as each other, and as a header near the top."""
    widths = [len(cells) for _, cells in start]
    alike = (widths.count(width) for width in widths[:5] if width > 1)
    return max(alike, default=0) / (len(widths) or 1)
