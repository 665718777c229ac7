"""Reading and writing users' files, with errors that they can act on."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from whyso.core.errors import FileError, quote

PARTIAL = ".whyso-"  # How the name of a file begins while it is being written.


def expand(path: str | os.PathLike[str]) -> Path:
    """Expand "~" in a path. Unlike `Path.expanduser`, it leaves an unknown "~name" as it is."""
    if "\0" in os.fspath(path):
        raise FileError(f"The path {quote(os.fspath(path))} holds a null character. Remove it.")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_bytes(path: Path, limit: int = -1) -> bytes:
    """Read a file, or its first `limit` bytes, or raise a `FileError`."""
    try:
        with expand(path).open("rb") as file:
            return file.read(limit)
    except OSError as error:
        raise FileError(
            f"Cannot read {quote(str(path), 200)}: {error.strerror}. Check the path."
        ) from None


def check_writable(path: Path) -> None:
    """Raise a `FileError` if a file cannot be written. Call it before long work."""
    path = expand(path)
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        fault = "it is a folder. Name a file"
    elif not os.path.isdir(path.parent):  # noqa: PTH112
        fault = "its folder does not exist. Create it first"
    elif not os.access(path if os.path.lexists(path) else path.parent, os.W_OK):
        fault = "permission denied. Choose another place"
    else:
        return
    raise FileError(f"Cannot write {quote(str(path), 200)}: {fault}.")


def write_bytes(path: Path, data: bytes) -> None:
    """Write a file atomically, so that a failure never leaves half of it."""
    with replacing(path) as partial:
        partial.write_bytes(data)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file, which replaces `path` once the block has ended without an error."""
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
            f"Cannot write {quote(str(path), 200)}: {error.strerror or error}. Free some space, "
            "or choose another place."
        ) from None
