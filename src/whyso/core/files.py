"""Reading and writing users' files: atomically, privately, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from whyso.core.errors import FileError, SettingError, quote

PARTIAL = ".whyso-"  # How the name of a file begins while it is being written.


def expand(path: str | os.PathLike[str]) -> Path:
    """Expand "~" in a path. Unlike `Path.expanduser`, it leaves an unknown "~name" as it is."""
    if "\0" in os.fspath(path):
        raise FileError(f"The path {quote(os.fspath(path))} holds a null character. Remove it.")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def split_part(path: Path) -> tuple[Path, str | None]:
    """Split "data.json#test" into the path and the name of a split or a sheet in it, if any."""
    text = str(path)
    if not os.path.lexists(path):
        for at in reversed(range(1, len(text) - 1)):
            if text[at] == "#" and os.path.lexists(text[:at]):
                return Path(text[:at]), text[at + 1 :]
        name, _, part = path.name.rpartition("#")
        if part and Path(name).suffix:  # The file is missing.
            return path.with_name(name), part
    return path, None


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


def make_private_folder(folder: Path) -> None:
    """Create a folder that only its owner can open. One that exists keeps its permissions."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def make_private_file(path: Path) -> None:
    """Create an empty file that only its owner can read, or close an existing one to others.

    Call it before SQLite opens a store, which gives its journals the same permissions.
    """
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    restrict_to_owner(path)


def restrict_to_owner(path: Path) -> None:
    """Take away the permissions that others have on a file."""
    if (mode := path.stat().st_mode) & 0o077:
        path.chmod(mode & 0o700)


def refuse_overwrite(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Raise where an output is an input, or a file inside an input that is a folder.

    Links and other spellings of a path count as the same file.
    """
    sources = [split_part(expand(each))[0] for each in inputs if each is not None]
    for output in outputs:
        for source in sources:
            if _is_part_of(expand(output), source):
                raise SettingError(
                    f"The output {quote(str(output), 200)} would replace the input "
                    f"{quote(str(source), 200)}. Write it under another name."
                )


def _is_part_of(output: Path, source: Path) -> bool:
    with suppress(OSError, RuntimeError):
        if output.is_file():
            return any(map(source.samefile, (output, *output.resolve().parents)))
    return os.path.realpath(output) == os.path.realpath(source) and not os.path.exists(output)  # noqa: PTH110
