"""From a file of any format to rows."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from whyso.core.errors import FileError
from whyso.data import binary, delimited
from whyso.data.decoding import lines_of, name_of, read_data, text_of, unfenced
from whyso.data.folders import from_folders
from whyso.data.grids import rows_of
from whyso.data.rows import Row, as_row, from_json, names_a_text

_JSON = (".json", ".jsonl", ".ndjson")
_BINARY = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_SHEET = re.compile(r"(.+?\.(?:xls[xm]?|ods))#(.+)", re.IGNORECASE | re.DOTALL)
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[\[{"])')


def read_rows(path: Path, encoding: str | None = None, wanted: Sequence[str] = ()) -> list[Row]:
    """Of a file, a folder, or "-" for standard input. `wanted` names the columns of texts."""
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on long names)
        return from_folders(path, encoding)
    path, sheet = with_sheet(path)
    name, data = name_of(path), read_data(path)
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if data.startswith(binary.SPREADSHEET_MARKS) and ending in ("", ".csv", *_BINARY):
        rows = binary.from_spreadsheet(data, name, sheet, wanted)
    elif data.startswith(binary.PARQUET_MARK) and (b"\0" in data or ending == ".parquet"):
        rows = binary.from_parquet(data, name)
    elif ending in _BINARY:
        raise FileError(f"{name} is not the {ending} file that its name says. Save it again.")
    elif ending in (*_JSON, ".csv", ".tsv", ".txt", ""):
        rows = _from_text(unfenced(text_of(data, name, encoding)), name, ending, wanted)
    else:
        raise FileError(
            f"Cannot tell the format of {name}. Give a .csv, .tsv, .json, .jsonl, .txt, .xlsx or "
            ".parquet file, or a folder with a folder per label."
        )
    if not rows:
        raise FileError(f"{name} has no rows. Give a file with a text in each row.")
    return rows


def with_sheet(path: Path) -> tuple[Path, str | None]:
    """The file, and the sheet that is named after a "#"."""
    match = None if os.path.lexists(path) else _SHEET.fullmatch(str(path))
    return (Path(match[1]), match[2]) if match else (path, None)


def _from_text(text: str, name: str, ending: str, wanted: Sequence[str]) -> list[Row]:
    if ending in _JSON or (not ending and _JSON_START.match(text)):
        return _json(text, name)
    if ending in (".csv", ".tsv") or delimited.is_table(text, wanted):
        # A .tsv of one column has no tab, and a comma then belongs to the text.
        single = names_a_text([text.lstrip().partition("\n")[0]], wanted)
        tabbed = ending == ".tsv" and ("\t" in text or single)
        grid = delimited.grid_of(text, name, "\t" if tabbed else None, wanted)
        return [*rows_of(grid, name, wanted)]
    return [Row(f"line {number}", {"text": line}) for number, line in lines_of(text)]


def _json(text: str, name: str) -> list[Row]:
    try:
        whole = from_json(text)
    except (ValueError, RecursionError) as error:
        rows = [_json_line(number, line) for number, line in lines_of(text)]
        broken = sum(bool(row.fault) for row in rows)
        if text.lstrip().startswith(("[{", "[\n", "[\r")) or 2 * broken > len(rows):
            raise FileError(
                f"{name} is neither JSON nor JSON Lines ({error}). Correct it."
            ) from None
        return rows
    return [as_row(f"item {number}", item) for number, item in enumerate(_items(whole), 1)]


def _items(whole: object) -> list[object]:
    """A list of rows may be wrapped in an object, or stored in one of the ways of pandas."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    if names_a_text([key for key, value in whole.items() if isinstance(value, str)], ()):
        return [whole]
    if isinstance(names := whole.get("columns"), list) and isinstance(whole.get("data"), list):
        lines = (line if isinstance(line, list) else [] for line in whole["data"])
        return [dict(zip(map(str, names), line, strict=False)) for line in lines]
    if all(isinstance(each, dict) and names_a_text(each, ()) for each in whole.values()):
        return [*whole.values()]
    lists = [value for value in whole.values() if isinstance(value, list)]
    tables = [each for each in lists if each and all(isinstance(item, dict) for item in each)]
    if len(tables) == 1:
        return [*tables[0]]
    columns = [dict(enumerate(each)) if isinstance(each, list) else each for each in whole.values()]
    if columns and all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        return [dict(zip(whole, (c[key] for c in columns), strict=True)) for key in columns[0]]
    return [whole]


def _json_line(number: int, line: str) -> Row:
    try:
        return as_row(f"line {number}", from_json(line))
    except (ValueError, RecursionError):
        return Row(f"line {number}", {}, "it is not JSON")
