"""The paths that an audit writes, and the check that none of them is one that it reads."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from whyso.api.sources import Origin, origin_of
from whyso.audits.exports import export_path, is_export
from whyso.audits.folder import EXPORT_NAMES, REPORT_NAME
from whyso.core.errors import SettingError, quote
from whyso.core.files import expand
from whyso.core.model import Model
from whyso.core.protection import refuse_overwrite
from whyso.data.formats.detection import split_sheet
from whyso.jobs.profiles import cache_path_of, model_files
from whyso.jobs.store import MANIFEST_NAME, STORE_NAME, SUMMARY_NAME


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

    def refuse_overwriting_inputs(
        self, data: Iterable[object], models: Sequence[object] = ()
    ) -> None:
        """Raise a `SettingError` if a file that a run writes or discards is one of its inputs."""
        written = [*self.files]
        if self.folder:
            written += [self.folder / name for name in (STORE_NAME, MANIFEST_NAME)]
            earlier = (self.folder / name for name in EXPORT_NAMES)
            written += [path for path in earlier if path.is_file() and is_export(path)]
        paths = (each for each in data if isinstance(each, str | os.PathLike))
        sources = [split_sheet(expand(each))[0] for each in paths]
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
