"""From a file of any format to rows."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from whyso.core.errors import FileError
from whyso.data import binary, delimited, lines, records
from whyso.data.decoding import name_of, read_data, text_of, unfenced
from whyso.data.folders import from_folders
from whyso.data.grids import rows_of
from whyso.data.headers import header_of
from whyso.data.rows import Row, names_a_text

_JSON = (".json", ".jsonl", ".ndjson")
_BINARY = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_SHEET = re.compile(r"(.+?\.(?:xls[xm]?|ods))#(.+)", re.IGNORECASE | re.DOTALL)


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
    if ending in _JSON or records.is_json(text, named=bool(ending)):
        return records.from_json_text(text, name, wanted)
    if lines.is_fasttext(text):
        return lines.from_fasttext(text)
    whole = [*wanted] == [lines.WHOLE_LINE]
    if (ending in (".csv", ".tsv") and not whole) or delimited.is_table(text, wanted):
        # A .tsv of one column has no tab, and a comma then belongs to the text.
        single = names_a_text([text.lstrip().partition("\n")[0]], wanted)
        tabbed = ending == ".tsv" and ("\t" in text or single)
        grid, delimiter = delimited.grid_of(text, name, "\t" if tabbed else None, wanted)
        if not whole or (grid and names_a_text(header_of(grid, wanted), wanted)):
            return [*rows_of(grid, name, wanted, delimiter)]
    return lines.whole_lines(text, wanted[0]) if whole else lines.from_lines(text, name, wanted)
