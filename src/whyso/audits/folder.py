"""The files of an audit. It replaces or deletes only those that it wrote, and never an input."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from whyso.api.loading import load
from whyso.api.sources import Origin, origin_of
from whyso.audits.audited_model import AuditedModel
from whyso.audits.exports import EXPORT_STEM, WRITERS, export_path, is_export
from whyso.audits.result import Audit
from whyso.core.errors import FileError, SettingError, quote
from whyso.core.files import (
    PARTIAL,
    expand,
    make_private_folder,
    read_bytes,
    refuse_overwrite,
    replacing,
    split_part,
    write_bytes,
)
from whyso.core.model import Model
from whyso.core.store import is_store, journal_paths, open_store
from whyso.data.decided_rows import DecidedRow
from whyso.jobs.profiles import cache_path_of, model_files
from whyso.jobs.store import (
    JOB_STORE,
    MANIFEST_NAME,
    STORE_NAME,
    SUMMARY_NAME,
    JobStore,
    StoredResult,
    encode,
)

REPORT_NAME = "report.html"
EXPORT_NAMES = tuple(f"{EXPORT_STEM}.{ending}" for ending in WRITERS)
_LOCK_NAME = ".whyso.lock"
_PARTIAL_NAME = re.compile(rf"{re.escape(PARTIAL)}[0-9a-f]{{12}}")


@dataclass(frozen=True)
class AuditPaths:
    """The folder of an audit, if it has one, and the files of its exports."""

    folder: Path | None
    exports: tuple[Path, ...]

    @classmethod
    def of(cls, out: object, export: Any) -> "AuditPaths":
        """Check the arguments `out` and `export` of `audit`, and return their paths."""
        if not isinstance(out, str | os.PathLike | None):
            raise SettingError(f"out is the path of a folder, not {quote(out)}.")
        folder = None if out is None else expand(out)
        if folder and folder.suffix.lower() in (".html", ".json") and not folder.is_dir():
            raise SettingError(
                f"An audit fills a folder, with {REPORT_NAME} in it. Name one, such as audit."
            )
        several = isinstance(export, Iterable) and not isinstance(export, str)
        return cls(folder, ()).with_exports(export if several else [export])

    def with_exports(self, more: Iterable[object]) -> "AuditPaths":
        """Return these paths with more exports, each a format's name or a path."""
        paths = (export_path(each, self.folder) for each in more if each is not None)
        return replace(self, exports=(*dict.fromkeys((*self.exports, *paths)),))

    @property
    def reports(self) -> tuple[Path, ...]:
        """The summary and the report."""
        return (self.folder / SUMMARY_NAME, self.folder / REPORT_NAME) if self.folder else ()

    @property
    def files(self) -> tuple[Path, ...]:
        """The summary, the report and the exports."""
        return (*self.reports, *self.exports)

    def refuse_overwriting_inputs(self, data: Iterable[Any], models: Sequence[Any] = ()) -> None:
        """Raise a `SettingError` if a file that a run writes or discards is one of its inputs."""
        written = [*self.files]
        if self.folder:
            written += [self.folder / name for name in (STORE_NAME, MANIFEST_NAME)]
            earlier = (self.folder / name for name in EXPORT_NAMES)
            written += [path for path in earlier if path.is_file() and is_export(path)]
        paths = (each for each in data if isinstance(each, str | os.PathLike))
        sources = [split_part(expand(each))[0] for each in paths]
        for source in sources:  # A file in a folder of data would be read as a row.
            for path in written:
                if path.resolve().is_relative_to(source.resolve()):
                    raise SettingError(
                        f"Writing {quote(str(path), 200)} would change or replace its input "
                        f"{source.name!r}. Choose another place."
                    )
        for model in models:
            origin = origin_of(model) if isinstance(model, Model) else model
            if isinstance(origin, Origin) and origin.path:
                sources += model_files(origin.path)
        caches = list(filter(None, map(cache_path_of, models)))
        refuse_overwrite(written, [*sources, *caches])
        refuse_overwrite(caches, sources)


@dataclass(frozen=True)
class AuditFolder:
    """A locked folder, with a manifest of the reports and exports that audits wrote there.

    A file that looks like an audit's and is not in the manifest may have been edited. It is kept
    under another name.
    """

    path: Path
    manifest: dict[str, list[str]]  # The digests that each file may have, by its name.
    had_store: bool  # When it was locked.
    tell: Callable[[str], None]

    def check_replaceable(self, paths: Iterable[Path]) -> None:
        """Raise a `FileError` if a path is in the folder, and whyso may not replace it."""
        for path in filter(self._contains, paths):
            if os.path.lexists(path) and not (self._is_listed(path) or self._is_unlisted(path)):
                raise FileError(
                    f"{quote(str(path), 200)} was not written by an audit, or has been changed "
                    "since, so it is not replaced. Move or rename it, or choose another folder."
                )

    def earlier_exports(self) -> list[Path]:
        """Return the exports that an earlier run wrote, which must not outlive its results."""
        found = []
        for path in (self.path / name for name in EXPORT_NAMES):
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
                f"{quote(str(path), 200)} is a link, or is not the store of an audit, so it is not "
                "discarded. Move or delete it, or choose another folder."
            )
        for output in (self.path / name for name in (SUMMARY_NAME, REPORT_NAME, *EXPORT_NAMES)):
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
        """Tell whether a file is an audit's output that the manifest lacks. whyso 0.1 kept none."""
        if not self.had_store or path.name in self.manifest or not _is_regular_file(path):
            return False
        if path.name == SUMMARY_NAME:
            return read_bytes(path, 100).startswith(b'{\n  "format": "whyso.audit"')
        if path.name == REPORT_NAME:
            page = read_bytes(path)
            return "<title>Audit · whyso</title>".encode() in page and page.endswith(b"</html>")
        return is_export(path)

    def _keep_if_unlisted(self, path: Path) -> None:
        if self._is_unlisted(path):
            self._keep_as_old(path)

    def _keep_as_old(self, path: Path) -> None:
        names = (path.with_stem(f"{path.stem}.old{number or ''}") for number in count())
        free = next(name for name in names if not os.path.lexists(name))
        path.rename(free)
        self.tell(f"kept the earlier {path.name} as {free.name}.")


@contextmanager
def lock_folder(path: Path, tell: Callable[[str], None]) -> Iterator[AuditFolder]:
    """Create and lock an audit's folder, and delete the half-written files of a killed run.

    The system frees the lock when its process ends, however that comes about.
    """
    with _folder_errors(path):
        make_private_folder(path)
        try:
            lock = FileLock(path / _LOCK_NAME, timeout=0).acquire()
        except Timeout:
            raise FileError(
                f"Another audit is running in {quote(str(path), 200)}. Wait for it, or choose "
                "another folder."
            ) from None
    with lock:
        with _folder_errors(path):
            for each in path.iterdir():
                if _PARTIAL_NAME.fullmatch(each.name) and _is_regular_file(each):
                    each.unlink()
        manifest = _read_manifest(path / MANIFEST_NAME)
        yield AuditFolder(path, manifest, is_store(path / STORE_NAME, JOB_STORE), tell)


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
            f"{quote(str(path), 200)} is not an audit's list of its files. Move or delete it."
        ) from None


def _is_regular_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _file_digest(path: Path) -> str:
    with _folder_errors(path.parent), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def store_decided_rows(model: AuditedModel) -> None:
    """Store every row with the model's decision, in place of those of an earlier run."""

    def text(label: int) -> str | None:
        name = model.space.name(label)
        return None if name is None else str(name)

    rows = []
    for row in model.rows.numbers.argsort():
        number, item = int(model.rows.numbers[row]), model.rows.inputs[row]
        rows.append(DecidedRow.of(number, item, text(model.truth[row]), text(model.decided[row])))
    model.job.store.put("rows", 0, [StoredResult(b"", encode(rows))])


def read_audit(given: Path) -> tuple[Audit, list[DecidedRow]]:
    """Return the finished audit in a folder and its rows, or raise a `FileError`."""
    folder = expand(given)
    has_files = all((folder / name).is_file() for name in (SUMMARY_NAME, STORE_NAME))
    if not (has_files and isinstance(audit := load(folder / SUMMARY_NAME), Audit)):
        raise FileError(
            f"{quote(str(given), 200)} holds no finished audit. Name the --out of `whyso audit`."
        )
    with open_store(folder / STORE_NAME, JOB_STORE, create=False) as connection:
        results = JobStore(connection)
        has_rows = results.finished_keys("rows", 0)
        return audit, results.get("rows", 0, b"", list[DecidedRow]) if has_rows else []
