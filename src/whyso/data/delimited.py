"""CSV and its kin, whatever the delimiter."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from whyso.core.document import MAX_CHARACTERS
from whyso.core.errors import FileError
from whyso.data.decoding import lines_of
from whyso.data.grids import SNIFFED, Grid, header_of
from whyso.data.rows import is_name, names_a_text

_DELIMITERS = ",;\t|"
_REGULAR = 0.9


def grid_of(text: str, name: str, delimiter: str | None) -> Grid:
    if text[:4].lower() == "sep=" and text[4:5].strip("\r\n"):  # Excel's own hint.
        delimiter, text = text[4], "\n" + text.partition("\n")[2]
    delimiter = delimiter or _delimiter(text)
    # A TSV file often has no quoting, and then every line is a whole row.
    raw = [(n, line.split("\t")) for n, line in lines_of(text)] if delimiter == "\t" else []
    widths = Counter(len(cells) for _, cells in raw)
    try:
        grid = list(_records(text, delimiter, strict=True))
    except csv.Error as error:
        if not raw or max(widths.values()) < _REGULAR * len(raw):
            raise FileError(f"{name} has a broken quotation ({error}). Correct it.") from None
        return raw
    filled = [(n, cells) for n, cells in raw if any(map(str.strip, cells))]
    whole_rows = len(widths) == 1 and 1 not in widths
    return filled if whole_rows and len(grid) < len(filled) else grid


def is_table(text: str, wanted: Sequence[str]) -> bool:
    """Whether a file whose name does not tell has a header, or is just a text per line."""
    start = _start(text, delimiter := _delimiter(text))
    if not start:
        return False
    header = header_of(start, wanted)
    if names_a_text(header, wanted):
        # A word alone on its line is no header, unless it comes first.
        return header is start[0][1] or (
            len(header) > 1 and all(map(is_name, filter(None, header)))
        )
    regular = len(start) > 1 < len(header) and all(len(cells) == len(header) for _, cells in start)
    return (
        regular and all(map(is_name, header)) and text.lstrip().startswith(delimiter.join(header))
    )


def _delimiter(text: str) -> str:
    def merit(delimiter: str) -> tuple[bool, float]:
        start = _start(text, delimiter)
        header = header_of(start, ()) if start else []
        return len(header) > 1 and names_a_text(header, ()), _regularity(start)

    return max(_DELIMITERS, key=merit)


def _records(text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_CHARACTERS))
    # A space after a delimiter belongs to the text, unless the header has one too.
    padded = f"{delimiter} " in text.lstrip().partition("\n")[0]
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, strict=strict, skipinitialspace=padded
    )
    line = 1
    for cells in reader:
        if any(cell.strip() for cell in cells):
            yield line, cells
        line = reader.line_num + 1


def _start(text: str, delimiter: str) -> Grid:
    try:
        return [*islice(_records(text, delimiter, strict=False), SNIFFED)]
    except csv.Error:
        return []


def _regularity(start: Grid) -> float:
    """The share of the first rows that are as wide as each other, and as a header near the top."""
    widths = [len(cells) for _, cells in start]
    alike = (widths.count(width) for width in widths[:5] if width > 1)
    return max(alike, default=0) / (len(widths) or 1)
