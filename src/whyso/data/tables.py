"""From a file to rows of named values."""

import ast
import csv
import gzip
import io
import json
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from whyso.core.document import MAX_CHARACTERS
from whyso.core.errors import FileError, brief, listing
from whyso.core.files import decode, read_bytes

_DELIMITERS = ",;\t|"
_SNIFFED_ROWS = 200


@dataclass(frozen=True)
class Row:
    """`place` is where a user finds it, as in "line 7". One with a `fault` could not be read."""

    place: str
    values: dict[str, Any]
    fault: str | None = None


def read_rows(path: Path, encoding: str | None = None) -> list[Row]:
    """CSV, TSV, JSON, JSON Lines or a text per line, gzipped or not. "-" is standard input."""
    name, text = brief(str(path), 200), read_text(path, encoding)
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending in (".json", ".jsonl", ".ndjson") or (not ending and text.lstrip()[:1] in ("{", "[")):
        rows = _json(text, name)
    elif ending in (".csv", ".tsv"):
        rows = list(_delimited(text, name, "\t" if ending == ".tsv" else None))
    elif ending in (".txt", ""):
        rows = [Row(f"line {n}", {"text": line}) for n, line in _lines(text)]
    else:
        raise FileError(
            f"Cannot tell the format of {name}. Give a .csv, .tsv, .json, .jsonl or .txt file."
        )
    if not rows:
        raise FileError(f"{name} has no rows. Give a file with a text in each row.")
    return rows


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, unpacked where it is gzipped."""
    name = brief(str(path), 200)
    data = sys.stdin.buffer.read() if str(path) == "-" else read_bytes(path)
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise FileError(f"{name} is a damaged gzip file ({error}). Restore it.") from None
    return decode(data, name, "Name its encoding, as in --encoding cp1252.", encoding)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    lines = enumerate(io.StringIO(text, newline=None), 1)
    return ((number, line.rstrip("\n")) for number, line in lines if line.strip())


def _json(text: str, name: str) -> list[Row]:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        rows = [_json_line(number, line) for number, line in _lines(text)]
        if text.lstrip().startswith(("[{", "[\n", "[\r")) or 2 * sum(
            bool(row.fault) for row in rows
        ) > len(rows):
            raise FileError(
                f"{name} is neither JSON nor JSON Lines ({error}). Correct it."
            ) from None
        return rows
    return [
        as_row(f"item {n}", item)
        for n, item in enumerate(whole if isinstance(whole, list) else [whole], 1)
    ]


def _json_line(number: int, line: str) -> Row:
    try:
        return as_row(f"line {number}", json.loads(line))
    except (ValueError, RecursionError):
        return Row(f"line {number}", {}, "it is not JSON")


def as_row(place: str, item: object) -> Row:
    """A mapping, a text or a pair of texts."""
    if isinstance(item, str):
        return Row(place, {"text": item})
    if (
        isinstance(item, tuple | list)
        and len(item) == 2
        and all(isinstance(each, str) for each in item)
    ):
        return Row(place, {"text": item[0], "text_pair": item[1]})
    if hasattr(item, "items"):
        return Row(place, {str(key): value for key, value in item.items()})
    return Row(place, {}, "it is not a text, a pair of texts or a mapping")


def parsed(cell: Any) -> Any:
    """A cell that holds a list or a mapping, as JSON or as Python writes it. Else as it is."""
    if isinstance(cell, str):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return parse(cell.strip())
    return cell


def _delimited(text: str, name: str, delimiter: str | None) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_CHARACTERS))
    if text[:4].lower() == "sep=":  # Excel's own hint.
        delimiter, text = text[4], "\n" + text.partition("\n")[2]
    delimiter = delimiter or max(_DELIMITERS, key=lambda each: _regularity(text, each))
    try:
        records = list(_records(text, delimiter, strict=True))
    except csv.Error as error:
        if delimiter != "\t":
            raise FileError(f"{name} has a broken quotation ({error}). Correct it.") from None
        records = [(n, line.split("\t")) for n, line in _lines(text)]  # TSV often has no quoting.
    widths = Counter(_width(cells) for _, cells in records[:_SNIFFED_ROWS])
    # A title above the header fills fewer cells than the rows do.
    least = min(2, max(widths, key=widths.__getitem__, default=0))
    start = next((at for at, (_, cells) in enumerate(records) if sum(map(bool, cells)) >= least), 0)
    header = [cell.strip() for cell in records[start][1]] if records else []
    if repeated := [key for key, count in Counter(header).items() if key and count > 1]:
        raise FileError(f"{name} has more than one column {listing(repeated)}. Rename one.")
    for number, cells in records[start + 1 :]:
        if cells == records[start][1]:  # The header again, where files were joined.
            continue
        fault = "it has more cells than the header" if _width(cells) > len(header) else None
        yield Row(f"line {number}", {k: v for k, v in zip(header, cells, strict=False) if k}, fault)


def _records(text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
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


def _width(cells: list[str]) -> int:
    return max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _regularity(text: str, delimiter: str) -> float:
    """The share of the first rows that are as wide as each other, and as a header near the top."""
    try:
        widths = [
            len(cells)
            for _, cells in islice(_records(text, delimiter, strict=False), _SNIFFED_ROWS)
        ]
    except csv.Error:
        return 0
    return max((widths.count(width) for width in widths[:5] if width > 1), default=0) / (
        len(widths) or 1
    )
