"""An audit's folder, in which whyso replaces or deletes only the files that it wrote."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from whyso.audits.exports import FORMATS, STEM, is_export
from whyso.audits.job import store
from whyso.core.errors import FileError, quote
from whyso.core.files import PARTIAL, read_bytes, replacing, write_bytes
from whyso.core.protection import make_private_file, make_private_folder

REPORT = "report.html"
EXPORTS = tuple(f"{STEM}.{ending}" for ending in FORMATS)
_LOCK = ".whyso.lock"
_PARTIAL = re.compile(rf"{re.escape(PARTIAL)}[0-9a-f]{{12}}")
_JOURNALS = tuple(f"{store.NAME}{end}" for end in ("-wal", "-shm", "-journal"))


class Folder:
    """A locked folder, with a manifest of the digests of the reports and exports written there.

    A file that looks like an audit's and is not in the manifest may have been edited. It is kept
    under another name.
    """

    def __init__(self, path: Path, tell: Callable[[str], None]) -> None:
        self.path, self._tell = path, tell
        self._digests = _read_manifest(path / store.MANIFEST)
        self._had_store = store.is_store(path / store.NAME)

    def check_replaceable(self, paths: Iterable[Path]) -> None:
        """Raise where one of these is in the folder, and whyso may not replace it."""
        for path in filter(self._holds, paths):
            if os.path.lexists(path) and not (self._is_own(path) or self._is_unlisted(path)):
                raise FileError(
                    f"{quote(str(path), 200)} was not written by an audit, or has been changed "
                    "since, so it is not replaced. Move or rename it, or choose another folder."
                )

    def earlier_exports(self) -> list[Path]:
        """Those that an audit wrote, which must not outlive its results."""
        found = []
        for path in (self.path / name for name in EXPORTS):
            if self._is_own(path) or self._is_unlisted(path):
                found.append(path)
            elif path.name in self._digests and path.exists():
                self._tell(f"{path.name} was changed by hand, and stays: it is of an earlier run.")
        return found

    def write(self, path: Path, writer: Callable[[Path], object]) -> None:
        """Have `writer` fill a file, which then takes this path's place."""
        with replacing(path) as partial:
            writer(partial)
            if self._holds(path):
                self.check_replaceable([path])
                self._rename_unlisted(path)
                # Either file may be there after a crash.
                before = [_digest(path)] if path.exists() else []
                self._digests[path.name] = [*before, _digest(partial)]
                write_bytes(self.path / store.MANIFEST, msgspec.json.encode(self._digests))

    def discard(self) -> None:
        """The reports go first, so that none outlives the results that it tells of."""
        path = self.path / store.NAME
        is_foreign = os.path.lexists(path) and not self._had_store
        if path.is_symlink() or (is_foreign and not self._digests):
            raise FileError(
                f"{quote(str(path), 200)} is a link, or is not the store of an audit, so it is not "
                "discarded. Move or delete it, or choose another folder."
            )
        for output in (self.path / name for name in (store.SUMMARY, REPORT, *EXPORTS)):
            self._rename_unlisted(output)
            if self._is_own(output):
                output.unlink()
        if is_foreign:
            self._rename(path)
        for name in (*_JOURNALS, store.NAME):
            (self.path / name).unlink(missing_ok=True)

    @contextmanager
    def opened_store(self) -> Iterator[store.Store]:
        """It holds users' text, so only its owner may read it."""
        path = self.path / store.NAME
        if path.is_symlink() and not path.exists():
            raise FileError(f"{quote(str(path), 200)} is a link to nothing. Delete it.")
        if not path.exists() or store.is_store(path):
            for own in (path, *filter(Path.exists, map(self.path.joinpath, _JOURNALS))):
                with _using(self.path):
                    make_private_file(own)
        with store.opened(self.path) as kept:
            yield kept

    def _holds(self, path: Path) -> bool:
        """Directly, or through a link from elsewhere."""
        return self.path.resolve() in (path.parent.resolve(), path.resolve().parent)

    def _is_own(self, path: Path) -> bool:
        digests = self._digests.get(path.name, ())
        return bool(digests) and _is_plain(path) and _digest(path) in digests

    def _is_unlisted(self, path: Path) -> bool:
        """As in a folder of whyso 0.1, which kept no manifest."""
        if not self._had_store or path.name in self._digests or not _is_plain(path):
            return False
        if path.name == store.SUMMARY:
            return read_bytes(path, 100).startswith(b'{\n  "format": "whyso.audit"')
        if path.name == REPORT:
            page = read_bytes(path)
            return "<title>Audit · whyso</title>".encode() in page and page.endswith(b"</html>")
        return is_export(path)

    def _rename_unlisted(self, path: Path) -> None:
        if self._is_unlisted(path):
            self._rename(path)

    def _rename(self, path: Path) -> None:
        names = (path.with_stem(f"{path.stem}.old{number or ''}") for number in count())
        free = next(name for name in names if not os.path.lexists(name))
        path.rename(free)
        self._tell(f"kept the earlier {path.name} as {free.name}.")


@contextmanager
def locked(path: Path, tell: Callable[[str], None]) -> Iterator[Folder]:
    """The system frees the lock when its process ends, however that comes about."""
    lock = FileLock(path / _LOCK, timeout=0)
    with _using(path):
        make_private_folder(path)
        try:
            lock.acquire()
        except Timeout:
            raise FileError(
                f"Another audit is running in {quote(str(path), 200)}. Wait for it, or choose "
                "another folder."
            ) from None
    try:
        with _using(path):
            for each in path.iterdir():
                if _PARTIAL.fullmatch(each.name) and _is_plain(each):
                    each.unlink()
        yield Folder(path, tell)
    finally:
        lock.release()


@contextmanager
def _using(folder: Path) -> Iterator[None]:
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
        content = read_bytes(path) if _is_plain(path) else b""
        return msgspec.json.decode(content, type=dict[str, list[str]])
    except msgspec.DecodeError:
        raise FileError(
            f"{quote(str(path), 200)} is not an audit's list of its files. Move or delete it."
        ) from None


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _digest(path: Path) -> str:
    with _using(path.parent), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
