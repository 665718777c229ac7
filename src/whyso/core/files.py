"""Reading and writing users' files, with errors that they can act on."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from whyso.core.errors import FileError, brief

PARTIAL = ".whyso-"  # How the name of a file begins while it is being written.
# What Windows, macOS, DOS and Unix save text in. Rarer candidates only cause wrong guesses.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LATIN = (
    *("cp1250", "cp1252", "cp1254", "cp1257", "cp850", "cp852", "cp857"),
    *("iso8859-2", "mac-roman"),
)
_NOT_LATIN = (
    *("cp1251", "cp1253", "cp1255", "cp1256", "cp866", "cp874", "koi8-r", "iso8859-5"),
    *("iso8859-7", "cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
)
# Limits on chardet's confidence, measured by benchmarks/encodings.py.
_LEAD_SHARE, _LEAD = 0.2, 0.02  # The best must lead its rivals by the smaller of these.
_LEAST_NOT_LATIN = 0.15  # A lone French accent can score nearly this as a Russian letter.
_BINARY = "is binary, holds a null character, or is in an unknown encoding"
_NOT_ASCII = re.compile(rb"[^\1-\x7f]")
# Runs are cut by an even number of bytes, for the sake of UTF-16.
_ASCII_RUN = re.compile(rb"(?<![\1-\x7f])([\1-\x7f]{16})(?:[\1-\x7f]{8}(?=[\1-\x7f]{16}))++")


def expand(path: str | os.PathLike[str]) -> Path:
    """With "~" spelt out. Unlike `Path.expanduser`, it leaves an unknown "~name" as it is."""
    if "\0" in os.fspath(path):
        raise FileError(f"The path {brief(os.fspath(path))} holds a null character. Remove it.")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_bytes(path: Path, limit: int = -1) -> bytes:
    """At most `limit` bytes of a file."""
    try:
        with expand(path).open("rb") as file:
            return file.read(limit)
    except OSError as error:
        raise FileError(
            f"Cannot read {brief(str(path), 200)}: {error.strerror}. Check the path."
        ) from None


def decode(data: bytes, name: str, way_out: str, encoding: str | None = None) -> str:
    """The text of a user's file, in the given encoding, or else in the one that chardet finds.

    Raises:
        FileError: Naming the file as `name` and ending in `way_out`, where the encoding is
            unclear or does not fit the whole file.
    """
    codec = encoding or _detected(data, name, way_out)
    try:
        text = data.decode(codec).removeprefix("\ufeff")
    except UnicodeError as error:
        where = ""
        if isinstance(error, UnicodeDecodeError):
            line = data[: error.start].decode(codec, "replace").count("\n") + 1
            where = f" (see line {line})"
        raise FileError(f"{name} is not in the encoding {codec}{where}. {way_out}") from None
    except (LookupError, ValueError):
        raise FileError(f"There is no encoding {brief(encoding)}. Try utf-8 or cp1252.") from None
    if not encoding and "\0" in text:
        raise FileError(f"{name} {_BINARY}. {way_out}")
    if not (encoding or codec in _UNICODE) and (line := _first_utf8_line(data)):
        raise FileError(
            f"{name} seems to mix encodings: line {line} reads as UTF-8, and the whole as "
            f"{codec}. {way_out}"
        )
    return text


def _detected(data: bytes, name: str, way_out: str) -> str:
    """chardet's choice, unless it is unsure or has a close rival that gives another text."""
    import chardet

    ranked = chardet.detect_all(
        _sample(data),
        ignore_threshold=True,
        compat_names=False,
        include_encodings=(*_UNICODE, *_LATIN, *_NOT_LATIN),
        no_match_encoding=None,
    )
    best, confidence = ranked[0]["encoding"], ranked[0]["confidence"]
    if best is None:
        raise FileError(f"{name} {_BINARY}. {way_out}")
    close = confidence - min(_LEAD, _LEAD_SHARE * confidence)
    rivals = [str(each["encoding"]) for each in ranked[1:] if each["confidence"] >= close]
    if (best in _NOT_LATIN and confidence < _LEAST_NOT_LATIN) or any(
        data.decode(each, "replace") != data.decode(best, "replace") for each in rivals
    ):
        likely = ", ".join(str(each["encoding"]) for each in ranked[:3])
        raise FileError(f"Cannot tell the encoding of {name} (perhaps {likely}). {way_out}")
    return best


def _sample(data: bytes) -> bytes:
    """The bytes beyond ASCII with some context, since chardet weighs only the start of a file."""
    first = _NOT_ASCII.search(data)
    return _ASCII_RUN.sub(rb"\1", data[: first.start() + 2**20]) if first else b""


def _first_utf8_line(data: bytes) -> int:
    """Its number, or 0. chardet gives one answer for a file that was joined from several."""
    for number, line in enumerate(data.decode(errors="replace").split("\n"), 1):
        if len(line) - len(line.encode("ascii", "ignore")) >= max(1, 3 * line.count("\ufffd")):
            return number
    return 0


def check_writable(path: Path) -> None:
    """Fail before the work is done, not after it."""
    path = expand(path)
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        fault = "it is a folder. Name a file"
    elif not os.path.isdir(path.parent):  # noqa: PTH112
        fault = "its folder does not exist. Create it first"
    elif not os.access(path if os.path.lexists(path) else path.parent, os.W_OK):
        fault = "permission denied. Choose another place"
    else:
        return
    raise FileError(f"Cannot write {brief(str(path), 200)}: {fault}.")


def write_bytes(path: Path, data: bytes) -> None:
    """Replace a file in one step, so that a failure never leaves half of it."""
    with replacing(path) as partial:
        partial.write_bytes(data)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes this one's place once the block has ended well."""
    check_writable(path)
    try:
        target = expand(path)
        if target.exists() and not target.is_file():
            yield target  # A pipe or a device must not be replaced.
            return
        target = target.resolve()
        partial = target.with_name(f"{PARTIAL}{secrets.token_hex(6)}")
        try:
            yield partial
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(
            f"Cannot write {brief(str(path), 200)}: {error.strerror or error}. Free some space, "
            "or choose another place."
        ) from None
