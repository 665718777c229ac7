"""The files of an audit, none of which may be one of its inputs."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from whyso.api.loading import load
from whyso.api.sources import Origin, origin_of
from whyso.audits.audited_model import AuditedModel
from whyso.audits.exports import EXPORT_STEM, WRITERS, export_path, is_export
from whyso.audits.result import Audit
from whyso.core.errors import FileError, SettingError, quote
from whyso.core.files import (
    expand,
    read_bytes,
    refuse_overwrite,
    split_part,
)
from whyso.core.model import Model
from whyso.core.store import open_store
from whyso.data.decided_rows import DecidedRow
from whyso.jobs.folder import REPORT_NAME, FolderKind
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

EXPORT_NAMES = tuple(f"{EXPORT_STEM}.{ending}" for ending in WRITERS)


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


def _looks_written(path: Path) -> bool:
    """Tell whether a file looks like an audit's output. whyso 0.1 kept no manifest of them."""
    if path.name == SUMMARY_NAME:
        return read_bytes(path, 100).startswith(b'{\n  "format": "whyso.audit"')
    if path.name == REPORT_NAME:
        page = read_bytes(path)
        return "<title>Audit · whyso</title>".encode() in page and page.endswith(b"</html>")
    return is_export(path)


AUDIT_FOLDER = FolderKind("an audit", (SUMMARY_NAME, REPORT_NAME, *EXPORT_NAMES), _looks_written)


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
