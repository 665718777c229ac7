"""A folder per label, with a text in each file."""

import os
import warnings
from pathlib import Path

from whyso.core.errors import FileError, listing
from whyso.data.decoding import name_of, read_text, with_plain_ends
from whyso.data.rows import Row

_LITTER = ("__MACOSX", "Thumbs.db", "desktop.ini")


def from_folders(root: Path, encoding: str | None) -> list[Row]:
    """A file's path is its id. Hidden files, and those beside the folders, are passed over."""
    files = {folder: _entries(folder) for folder in _entries(root) if folder.is_dir()}
    if not any(files.values()):
        raise FileError(
            f"{name_of(root)} has no folder of texts. Give it a folder per label, or name a file."
        )
    if nested := [f.name for f, own in files.items() if any(path.is_dir() for path in own)]:
        raise FileError(
            f"In {name_of(root)}, {listing(nested)} hold(s) further folders. Name the folder that "
            "has one folder per label, with a text in each file."
        )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rows = [_row(path, encoding) for own in files.values() for path in own]
    if caught:
        others = f" So were {len(caught) - 1:,} more files." * (len(caught) > 1)
        warnings.warn(f"{caught[0].message}{others}", stacklevel=2)
    return rows


def _entries(folder: Path) -> list[Path]:
    try:
        paths = [*folder.iterdir()]
    except OSError as error:
        raise FileError(f"Cannot read {name_of(folder)}: {error.strerror}.") from None
    return sorted(p for p in paths if not (p.name.startswith(".") or p.name in _LITTER))


def _row(path: Path, encoding: str | None) -> Row:
    # A name in another encoding could be neither printed nor saved.
    label, name = (os.fsencode(part).decode(errors="replace") for part in path.parts[-2:])
    values = {"id": f"{label}/{name}", "label": label}
    try:
        text = with_plain_ends(read_text(path, encoding)).rstrip("\n")
    except FileError as error:
        return Row("a file", values | {"text": None}, str(error))
    return Row("a file", values | {"text": text})
