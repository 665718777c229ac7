"""Reading a user's file as bytes, as text and as numbered lines."""

import gzip
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from whyso.core.errors import FileError, quote
from whyso.core.files import read_bytes
from whyso.data.encoding import decode

STANDARD_INPUT = "Standard input"
_ENCODING_ADVICE = (
    "Name it with encoding= or --encoding, as in --encoding cp1252, or save it as UTF-8."
)
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_FENCE = re.compile(r"(`{3,}|~{3,})[ \w+-]*")


def quoted_name(path: Path) -> str:
    """Return a file's name as messages quote it."""
    return STANDARD_INPUT if str(path) == "-" else quote(str(path), 200)


def read_unpacked(path: Path) -> bytes:
    """Read a file's bytes, unpacked if they are gzipped. "-" is standard input."""
    data = sys.stdin.buffer.read() if str(path) == "-" else read_bytes(path)
    try:
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(
            f"{quoted_name(path)} is a damaged gzip file ({error}). Restore it."
        ) from None


def read_text(path: Path) -> str:
    """Read a file whose encoding no option can name, such as a list of words."""
    return decode(read_unpacked(path), quoted_name(path), "Save it as UTF-8.")


def decode_data(data: bytes, name: str, encoding: str | None) -> str:
    r"""Decode a data file, with "\n" for each line end."""
    text = normalise_newlines(decode(data, name, _ENCODING_ADVICE, encoding))
    return text.replace("\n\ufeff", "\n")  # Files that were joined have a byte order mark each.


def nonblank_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, with their numbers."""
    return ((number, line) for number, line in all_lines(text) if line.strip())


def all_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, with no second copy of the text in memory."""
    return enumerate((match[1] for match in _LINE.finditer(text)), 1)


def strip_code_fence(text: str) -> str:
    """Remove a Markdown code fence around the whole text. Every line keeps its number."""
    if not text.rstrip().endswith(("```", "~~~")):
        return text
    lines = normalise_newlines(text).rstrip().split("\n")
    first, *others = (at for at, line in enumerate(lines) if line.strip())
    opening = _FENCE.fullmatch(lines[first].strip())
    if not (opening and others and lines[-1].strip() == opening[1]):
        return text
    return "\n" * (first + 1) + "\n".join(lines[first + 1 : -1])


def normalise_newlines(text: str) -> str:
    r"""Make each line end "\n", so that a result does not depend on who saved the file."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
