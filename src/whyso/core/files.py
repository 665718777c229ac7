"""Reading and writing users' files, with errors that they can act on."""

import codecs
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from whyso.core.errors import FileError, brief

PARTIAL = ".whyso-"  # How the name of a file begins while it is being written.
# UTF-32's marks come first, since one of them begins with UTF-16's.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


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


def marked_encoding(start: bytes) -> str:
    """The one that a byte order mark names, or else UTF-8."""
    return next((codec for marks, codec in _MARKS if start.startswith(marks)), "utf-8")


def decode(data: bytes, name: str, way_out: str, encoding: str | None = None) -> str:
    """Text in the given encoding; else in the one that its byte order mark names, or UTF-8."""
    marked = marked_encoding(data)
    try:
        text = data.decode(encoding or marked).removeprefix("\ufeff")
    except LookupError:
        raise FileError(f"There is no encoding {brief(encoding)}. Try utf-8 or cp1252.") from None
    except UnicodeError as error:
        where = f" (at byte {error.start})" if isinstance(error, UnicodeDecodeError) else ""
        raise FileError(f"{name} is not {encoding or marked} text{where}. {way_out}") from None
    if "\0" in text and not encoding:
        raise FileError(f"{name} is binary, or UTF-16 with no byte order mark. {way_out}")
    return text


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
