"""The folder of a job. It replaces or deletes only the files that it wrote."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from whyso.core.errors import FileError, quote
from whyso.core.files import (
    PARTIAL,
    make_private_folder,
    read_bytes,
    replacing,
    write_bytes,
)
from whyso.core.store import is_store, journal_paths, open_store
from whyso.jobs.store import (
    JOB_STORE,
    MANIFEST_NAME,
    STORE_NAME,
    JobStore,
)

REPORT_NAME = "report.html"
_LOCK_NAME = ".whyso.lock"
_PARTIAL_NAME = re.compile(rf"{re.escape(PARTIAL)}[0-9a-f]{{12}}")


@dataclass(frozen=True)
class FolderKind:
    """What one kind of job writes.

    Attributes:
        noun: What a message calls such a job, as in "an audit".
        outputs: The names of the files that it may write.
        looks_written: Tells whether a file that no manifest lists is one of them all the same.
    """

    noun: str
    outputs: tuple[str, ...]
    looks_written: Callable[[Path], bool] = lambda path: False


@dataclass(frozen=True)
class JobFolder:
    """A locked folder, with a manifest of the reports and exports that jobs wrote there.

    A file that looks like a job's and is not in the manifest may have been edited. It is kept
    under another name.
    """

    path: Path
    kind: FolderKind
    manifest: dict[str, list[str]]  # The digests that each file may have, by its name.
    had_store: bool  # When it was locked.
    tell: Callable[[str], None]

    def check_replaceable(self, paths: Iterable[Path]) -> None:
        """Raise a `FileError` if a path is in the folder, and whyso may not replace it."""
        for path in filter(self._contains, paths):
            if os.path.lexists(path) and not (self._is_listed(path) or self._is_unlisted(path)):
                raise FileError(
                    f"{quote(str(path), 200)} was not written by {self.kind.noun}, or has been "
                    "changed since, so it is not replaced. Move or rename it, or choose another "
                    "folder."
                )

    def earlier_exports(self, names: Iterable[str]) -> list[Path]:
        """Return the exports that an earlier run wrote, which must not outlive its results."""
        found = []
        for path in (self.path / name for name in names):
            if self._is_listed(path) or self._is_unlisted(path):
                found.append(path)
            elif path.name in self.manifest and path.exists():
                self.tell(f"{path.name} was changed by hand, and stays: it is of an earlier run.")
        return found

    @contextmanager
    def replacing(self, path: Path) -> Iterator[Path]:
        """Yield a file to fill, which then takes this path's place."""
        with replacing(path) as partial:
            yield partial
            if self._contains(path):
                self.check_replaceable([path])
                self._keep_if_unlisted(path)
                # Either file may be there after a crash.
                before = [_file_digest(path)] if path.exists() else []
                self.manifest[path.name] = [*before, _file_digest(partial)]
                write_bytes(self.path / MANIFEST_NAME, msgspec.json.encode(self.manifest))

    def discard(self) -> None:
        """Delete the outputs and then the store, so that no report outlives its results."""
        path = self.path / STORE_NAME
        is_foreign = os.path.lexists(path) and not self.had_store
        if path.is_symlink() or (is_foreign and not self.manifest):
            raise FileError(
                f"{quote(str(path), 200)} is a link, or is not the store of {self.kind.noun}, so "
                "it is not discarded. Move or delete it, or choose another folder."
            )
        for output in (self.path / name for name in self.kind.outputs):
            self._keep_if_unlisted(output)
            if self._is_listed(output):
                output.unlink()
        if is_foreign:
            self._keep_as_old(path)
        for each in (*journal_paths(path), path):
            each.unlink(missing_ok=True)

    @contextmanager
    def open_store(self) -> Iterator[JobStore]:
        """Open the folder's store, and create it if there is none."""
        path = self.path / STORE_NAME
        if path.is_symlink() and not path.exists():
            raise FileError(f"{quote(str(path), 200)} is a link to nothing. Delete it.")
        with open_store(path, JOB_STORE, create=True) as connection:
            yield JobStore(connection)

    def _contains(self, path: Path) -> bool:
        """Tell whether a path is in the folder, directly or through a link from elsewhere."""
        return self.path.resolve() in (path.parent.resolve(), path.resolve().parent)

    def _is_listed(self, path: Path) -> bool:
        digests = self.manifest.get(path.name, ())
        return bool(digests) and _is_regular_file(path) and _file_digest(path) in digests

    def _is_unlisted(self, path: Path) -> bool:
        """Tell whether a file is a job's output that the manifest lacks."""
        if not self.had_store or path.name in self.manifest or not _is_regular_file(path):
            return False
        return self.kind.looks_written(path)

    def _keep_if_unlisted(self, path: Path) -> None:
        if self._is_unlisted(path):
            self._keep_as_old(path)

    def _keep_as_old(self, path: Path) -> None:
        names = (path.with_stem(f"{path.stem}.old{number or ''}") for number in count())
        free = next(name for name in names if not os.path.lexists(name))
        path.rename(free)
        self.tell(f"kept the earlier {path.name} as {free.name}.")


@contextmanager
def lock_folder(path: Path, kind: FolderKind, tell: Callable[[str], None]) -> Iterator[JobFolder]:
    """Create and lock a job's folder, and delete the half-written files of a killed run.

    The system frees the lock when its process ends, however that comes about.
    """
    with _folder_errors(path):
        make_private_folder(path)
        try:
            lock = FileLock(path / _LOCK_NAME, timeout=0).acquire()
        except Timeout:
            raise FileError(
                f"Another job is running in {quote(str(path), 200)}. Wait for it, or choose "
                "another folder."
            ) from None
    with lock:
        with _folder_errors(path):
            for each in path.iterdir():
                if _PARTIAL_NAME.fullmatch(each.name) and _is_regular_file(each):
                    each.unlink()
        manifest = _read_manifest(path / MANIFEST_NAME)
        yield JobFolder(path, kind, manifest, is_store(path / STORE_NAME, JOB_STORE), tell)


@contextmanager
def _folder_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(
            f"Cannot use {quote(str(folder), 200)} as a folder: {error.strerror}. Choose another."
        ) from None


def _read_manifest(path: Path) -> dict[str, list[str]]:
    if not os.path.lexists(path):
        return {}
    try:
        content = read_bytes(path) if _is_regular_file(path) else b""
        return msgspec.json.decode(content, type=dict[str, list[str]])
    except msgspec.DecodeError:
        raise FileError(
            f"{quote(str(path), 200)} is not a job's list of its files. Move or delete it."
        ) from None


def _is_regular_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _file_digest(path: Path) -> str:
    with _folder_errors(path.parent), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
