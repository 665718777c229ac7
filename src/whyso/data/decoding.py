"""From a file to its bytes, and from those to text."""

import gzip
import io
import re
import sys
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from whyso.core.errors import FileError, brief
from whyso.core.files import decode, read_bytes

_WAY_OUT = "Name its encoding, as in --encoding cp1251, or save it as UTF-8."
_FENCE = re.compile(r"(`{3,}|~{3,})[ \w+-]*")


def name_of(path: Path) -> str:
    return "Standard input" if str(path) == "-" else brief(str(path), 200)


def read_data(path: Path) -> bytes:
    """Unpacked where it is gzipped. "-" is standard input."""
    data = sys.stdin.buffer.read() if str(path) == "-" else read_bytes(path)
    try:
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(f"{name_of(path)} is a damaged gzip file ({error}). Restore it.") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    return text_of(read_data(path), name_of(path), encoding)


def text_of(data: bytes, name: str, encoding: str | None) -> str:
    """With no encoding named: Unicode, or else Windows-1252 where that gives plausible text."""
    try:
        return decode(data, name, _WAY_OUT, encoding)
    except FileError:
        candidates = ["utf_16_le", "utf_16_be"] if b"\0" in data else ["cp1252"]
        found = None if encoding else from_bytes(data, cp_isolation=candidates).best()
        if found is None or (found.encoding == "cp1252" and _is_damaged_utf8(data)):
            raise
    if found.encoding == "cp1252":
        warnings.warn(
            f"{name} is not UTF-8, so it was read as Windows-1252. For another encoding, name it.",
            stacklevel=2,
        )
    return decode(data, name, _WAY_OUT, found.encoding)


def _is_damaged_utf8(data: bytes) -> bool:
    beyond_ascii = re.findall("[^\0-\x7f]", data.decode(errors="replace"))
    return 2 * beyond_ascii.count("\ufffd") <= len(beyond_ascii)


def lines_of(text: str) -> Iterator[tuple[int, str]]:
    """Those that are not blank, with their numbers."""
    lines = enumerate(io.StringIO(text, newline=None), 1)
    return ((number, line.rstrip("\n")) for number, line in lines if line.strip())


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
