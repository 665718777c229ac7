"""A folder per label, with a text in each file."""

import os
from pathlib import Path

from whyso.core.errors import FileError, quote_all
from whyso.data.rows import DataRow
from whyso.data.text_files import decode_data, quoted_name, read_unpacked

_SYSTEM_FILES = ("__MACOSX", "Thumbs.db", "desktop.ini")
_TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".jsonl",
    ".ndjson",
    ".parquet",
    ".xlsx",
    ".xls",
    ".ods",
    ".arrow",
)


def from_folders(root: Path, encoding: str | None) -> list[DataRow]:
    """Read a row per file, with its path as id. Hidden and top-level files are skipped."""
    name = quoted_name(root)
    files = {folder: _entries(folder) for folder in _entries(root) if folder.is_dir()}
    if not any(files.values()):
        raise FileError(
            f"{name} has no folder of texts. Give it a folder per label, or name a file."
        )
    if nested := [f.name for f, own in files.items() if any(path.is_dir() for path in own)]:
        raise FileError(
            f"In {name}, {quote_all(nested)} hold(s) further folders. Name the folder "
            "that has one folder per label, with a text in each file."
        )
    paths = [path for own in files.values() for path in own]
    if all(Path(path.name.lower().removesuffix(".gz")).suffix in _TABLE_SUFFIXES for path in paths):
        raise FileError(
            f"The folders in {name} hold tables, and not a text in each file. Name one "
            f"of them, such as {quoted_name(paths[0])}."
        )
    return [_row(path, encoding) for path in paths]


def _entries(folder: Path) -> list[Path]:
    try:
        paths = [*folder.iterdir()]
    except OSError as error:
        raise FileError(f"Cannot read {quoted_name(folder)}: {error.strerror}.") from None
    return sorted(p for p in paths if not (p.name.startswith(".") or p.name in _SYSTEM_FILES))


def _row(path: Path, encoding: str | None) -> DataRow:
    # A name in another encoding could be neither printed nor saved.
    label, name = (os.fsencode(part).decode(errors="replace") for part in path.parts[-2:])
    values = {"id": f"{label}/{name}", "label": label}
    data = b""
    try:
        text = decode_data(data := read_unpacked(path), quoted_name(path), encoding).rstrip("\n")
    except FileError as error:
        raw = data.replace(b"\0", b"").decode(errors="replace")
        return DataRow("a file", values | {"text": None}, str(error), raw)
    return DataRow("a file", values | {"text": text})
