"""Protecting users' files: stores are private, and an output never replaces an input."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from whyso.core.errors import SettingError, quote
from whyso.core.files import expand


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
    sources = [expand(each) for each in inputs if each is not None]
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
