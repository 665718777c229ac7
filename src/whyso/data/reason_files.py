"""Files of poor reasons: lists that whyso wrote, or that a person typed."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from whyso.core.errors import FileError
from whyso.data.reason_entries import ENTRY_WITH_KIND, VerbatimEntry, split_cells
from whyso.data.text_files import nonblank_lines, quoted_name, read_text, strip_code_fence

_VERSION = 2
_HEADER_LINES = 4  # The lines in which a header is looked for.
_VERSION_PREFIX = "# whyso poor reasons, version "
# Joined lists have several, and a spreadsheet puts one in quotes.
_VERSION_LINE = re.compile(rf"{_VERSION_PREFIX}([0-9]*)")
# Comments, a spreadsheet's empty rows and its "sep=" line, rules, and a JSON list's brackets.
_NO_ENTRY = re.compile(r"(#+|//)\s.*|#|[,;][\s,;]+|sep=.|[\s|:]*[-=]{3}[-=\s|:]*|[][]")
_HEADER = re.compile(
    r"(my |list of )?((poor|bad|banned|forbidden)[ _-]?)?"
    r"(reason|word|keyword|term|phrase)s?( list)?:?",
    re.IGNORECASE,
)
_NOTES = re.compile(
    r"(note|remark|comment|description|category|type|count|id|why|#)s?", re.IGNORECASE
)


def encode_reason_file(words: Iterable[str]) -> bytes:
    """Return the content of a list: an entry per line, in version 2 only if one has a kind."""
    entries = [" ".join(word.split()) for word in words]
    version = _VERSION if any(map(ENTRY_WITH_KIND.fullmatch, entries)) else 1
    return "".join(f"{line}\n" for line in (f"{_VERSION_PREFIX}{version}", *entries)).encode()


def read_reason_file(path: Path) -> list[VerbatimEntry]:
    """Read the entries of a list. In one that whyso wrote, each line is one, as it stands."""
    text = strip_code_fence(read_text(path)).replace("\ufeff", "")
    lines = [line for _, line in nonblank_lines(text)]
    versions = {
        line: match[1] for line in lines if (match := _VERSION_LINE.search(" ".join(line.split())))
    }
    if {*versions.values()} - {"", *map(str, range(1, _VERSION + 1))}:
        raise FileError(
            f"{quoted_name(path)} was saved by a newer whyso. Upgrade whyso to read it."
        )
    listed = [line for line in lines if line not in versions]
    # A spreadsheet that has changed the first line has quoted or padded the others too.
    if versions and all(_VERSION_LINE.fullmatch(" ".join(line.split())) for line in versions):
        words = [VerbatimEntry(" ".join(line.split())) for line in listed]
    else:
        words = [*_typed_entries(listed)]
    if not words:
        raise FileError(f"{quoted_name(path)} lists no poor reasons. Put one on each line.")
    return words


def _typed_entries(lines: list[str]) -> Iterator[VerbatimEntry]:
    rows = [
        split_cells(line)
        for line in lines
        if ENTRY_WITH_KIND.fullmatch(line) or not _NO_ENTRY.fullmatch(line.strip())
    ]
    if any(len(row) > 1 for row in rows):  # In two columns, an empty row is a lone separator.
        rows = [row for row in rows if row not in ([","], [";"])]
    # Below the first line, only a header of several columns can be told from an entry.
    headers = (at for at, row in enumerate(rows[:-1][:_HEADER_LINES]) if len(row) > 1 or not at)
    start = next((at for at in headers if _is_header(rows[at])), None)
    skipped: set[int] = set()
    if start is not None:
        yield from (cell for row in rows[:start] for cell in row if cell)  # They may be entries.
        header, rows = rows[start], rows[start + 1 :]
        skipped = {at for at, cell in enumerate(header) if _NOTES.fullmatch(cell)}
        if not header[0] and all(row[0].isdecimal() for row in rows):  # Row numbers, from pandas.
            skipped.add(0)
    for row in rows:
        yield from (cell for at, cell in enumerate(row) if cell and at not in skipped)


def _is_header(cells: list[VerbatimEntry]) -> bool:
    named = [cell for cell in cells if cell and not _NOTES.fullmatch(cell)]
    return bool(named) and all(map(_HEADER.fullmatch, named))
