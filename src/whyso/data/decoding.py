"""From a file to its bytes, and from those to text."""

import gzip
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from whyso.core.errors import FileError, quote
from whyso.core.files import read_bytes
from whyso.data.encoding import decode

NAME_ENCODING = (
    "Name it with encoding= or --encoding, as in --encoding cp1252, or save it as UTF-8."
)
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_FENCE = re.compile(r"(`{3,}|~{3,})[ \w+-]*")


def name_of(path: Path) -> str:
    return "Standard input" if str(path) == "-" else quote(str(path), 200)


def read_data(path: Path) -> bytes:
    """Unpacked where it is gzipped. "-" is standard input."""
    data = sys.stdin.buffer.read() if str(path) == "-" else read_bytes(path)
    try:
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(f"{name_of(path)} is a damaged gzip file ({error}). Restore it.") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text of a file for which there is no option to name an encoding, such as a list."""
    return decode(read_data(path), name_of(path), "Save it as UTF-8.", encoding)


def text_of(data: bytes, name: str, encoding: str | None) -> str:
    """The text of a data file, with "\\n" for each line end."""
    # Files that were joined end to end have a byte order mark each.
    return with_plain_ends(decode(data, name, NAME_ENCODING, encoding)).replace("\n\ufeff", "\n")


def lines_of(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    return ((number, line) for number, line in all_lines(text) if line.strip())


def all_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number, with no second copy of the text in memory."""
    return enumerate((match[1] for match in _LINE.finditer(text)), 1)


def unfenced(text: str) -> str:
    """Without a Markdown code fence around the whole of it. Every line keeps its number."""
    if not text.rstrip().endswith(("```", "~~~")):
        return text
    lines = with_plain_ends(text).rstrip().split("\n")
    first, *others = (at for at, line in enumerate(lines) if line.strip())
    opening = _FENCE.fullmatch(lines[first].strip())
    if not (opening and others and lines[-1].strip() == opening[1]):
        return text
    return "\n" * (first + 1) + "\n".join(lines[first + 1 : -1])


def with_plain_ends(text: str) -> str:
    """As Python reads a text file, so that a result does not depend on who saved it."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
