"""Texts in plain files: a folder per label, or a file of texts beside one of labels."""

import os
from pathlib import Path

from whyso.core.errors import FileError, quote_all
from whyso.data.rows import DataRow
from whyso.data.text_files import decode_data, quoted_name, read_unpacked

_SYSTEM_FILES = ("__MACOSX", "Thumbs.db", "desktop.ini")
_UNLABELLED = ("unsup", "unlabeled", "unlabelled")


def from_folders(root: Path, encoding: str | None) -> list[DataRow]:
    """Read a row per file, with its path as id. Hidden and top-level files are skipped."""
    name = quoted_name(root)
    files = {folder: list_folder(folder) for folder in list_folder(root) if folder.is_dir()}
    if not any(files.values()):
        raise FileError(
            f"{name} has no table or folder of texts. Name a file, or add a folder per label."
        )
    if nested := [f.name for f, own in files.items() if any(path.is_dir() for path in own)]:
        raise FileError(
            f"In {name}, {quote_all(nested)} hold(s) further folders. Name the folder "
            "that has one folder per label, with a text in each file."
        )
    return [_row(path, encoding) for own in files.values() for path in own]


def from_parallel_files(texts: Path, labels: Path, encoding: str | None) -> list[DataRow]:
    """Read a text and a label from the same line of two files, with the names in mapping.txt."""
    lines, numbers = _read_lines(texts, encoding), _read_lines(labels, encoding)
    if len(lines) != len(numbers):
        raise FileError(
            f"{quoted_name(texts)} has {len(lines):,} lines, and {quoted_name(labels)} has "
            f"{len(numbers):,}. Give each text one line, and its label the same line."
        )
    mapping = labels.with_name("mapping.txt")
    entries = _read_lines(mapping, encoding) if mapping.is_file() else []
    pairs = (entry.split(None, 1) for entry in entries)
    names = {pair[0]: pair[1] for pair in pairs if len(pair) == 2}
    return [
        DataRow(f"line {at}", {"text": text, "label": names.get(own, own), "label_number": own})
        for at, (text, own) in enumerate(zip(lines, numbers, strict=True), 1)
    ]


def _read_lines(path: Path, encoding: str | None) -> list[str]:
    text = decode_data(read_unpacked(path), quoted_name(path), encoding).rstrip()
    return [line.strip() for line in text.split("\n")]


def is_hidden(name: str) -> bool:
    """Tell whether a file or a folder is hidden, or was left by a file manager or by Excel."""
    return name.startswith((".", "~$")) or name in _SYSTEM_FILES


def list_folder(folder: Path) -> list[Path]:
    """Return what a folder holds that is not hidden, by name."""
    try:
        paths = [*folder.iterdir()]
    except OSError as error:
        raise FileError(f"Cannot read {quoted_name(folder)}: {error.strerror}.") from None
    return sorted(p for p in paths if not is_hidden(p.name))


def _row(path: Path, encoding: str | None) -> DataRow:
    # A name in another encoding could be neither printed nor saved.
    label, name = (os.fsencode(part).decode(errors="replace") for part in path.parts[-2:])
    values = {"id": f"{label}/{name}", "label": None if label in _UNLABELLED else label}
    data = b""
    try:
        text = decode_data(data := read_unpacked(path), quoted_name(path), encoding).rstrip("\n")
    except FileError as error:
        raw = data.replace(b"\0", b"").decode(errors="replace")
        return DataRow("a file", values | {"text": None}, str(error), raw)
    return DataRow("a file", values | {"text": text})
