"""Detecting a file's format, from its first bytes, its name and its text."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from whyso.core.errors import FileError
from whyso.data.formats import arrow, delimited, json_rows, plain_text, spreadsheets
from whyso.data.formats.folders import from_folders
from whyso.data.grids import header_cells, rows_from_grid
from whyso.data.rows import DataRow, names_text_column
from whyso.data.text_files import decode_data, quoted_name, read_unpacked, strip_code_fence

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_BINARY_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_SHEET = re.compile(r"(.+?\.(?:xls[xm]?|ods))#(.+)", re.IGNORECASE | re.DOTALL)


def read_rows(path: Path, encoding: str | None, text_columns: Sequence[str] = ()) -> list[DataRow]:
    """Read the rows of a file in any format, of a folder, or of standard input for "-"."""
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on long names)
        return from_folders(path, encoding)
    path, sheet = split_sheet(path)
    name, data = quoted_name(path), read_unpacked(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    is_spreadsheet = data.startswith(spreadsheets.SIGNATURES)
    if is_spreadsheet and suffix in ("", ".csv", *_BINARY_SUFFIXES):
        rows = spreadsheets.from_spreadsheet(data, name, sheet, text_columns)
    elif data.startswith(arrow.PARQUET_SIGNATURE) and (b"\0" in data or suffix == ".parquet"):
        rows = arrow.from_parquet(data, name)
    elif suffix in _BINARY_SUFFIXES:
        raise FileError(f"{name} is not the {suffix} file that its name says. Save it again.")
    elif suffix in (*_JSON_SUFFIXES, ".csv", ".tsv", ".txt", ""):
        text = strip_code_fence(decode_data(data, name, encoding))
        rows = _from_text(text, name, suffix, text_columns)
    else:
        raise FileError(
            f"Cannot tell the format of {name}. Give a .csv, .tsv, .json, .jsonl, .txt, .xlsx or "
            ".parquet file, or a folder with a folder per label."
        )
    if not rows:
        raise FileError(f"{name} has no rows. Give a file with a text in each row.")
    return rows


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """Split "book.xlsx#Sheet" into the file and the sheet, which is None if not named."""
    match = None if os.path.lexists(path) else _SHEET.fullmatch(str(path))
    return (Path(match[1]), match[2]) if match else (path, None)


def _from_text(text: str, name: str, suffix: str, text_columns: Sequence[str]) -> list[DataRow]:
    if suffix in _JSON_SUFFIXES or json_rows.is_json(text, named=bool(suffix)):
        return json_rows.from_json_text(text, name, text_columns)
    if plain_text.is_fasttext(text):
        return plain_text.from_fasttext(text)
    whole_lines = [*text_columns] == [plain_text.WHOLE_LINE]
    if (suffix in (".csv", ".tsv") and not whole_lines) or delimited.is_table(text, text_columns):
        # A .tsv of one column has no tab, and a comma then belongs to the text.
        single = names_text_column([text.lstrip().partition("\n")[0]], text_columns)
        tabbed = suffix == ".tsv" and ("\t" in text or single)
        grid, delimiter = delimited.parse_grid(text, name, "\t" if tabbed else None, text_columns)
        if not whole_lines or (
            grid and names_text_column(header_cells(grid, text_columns), text_columns)
        ):
            return [*rows_from_grid(grid, name, text_columns, delimiter)]
    if whole_lines:
        return plain_text.whole_lines(text, text_columns[0])
    return plain_text.from_lines(text, name, text_columns)
