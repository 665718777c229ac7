"""The files that an audit writes, none of which may be one that it reads."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from whyso.api.sources import Origin, origin_of
from whyso.audits.exports import export_path, is_export
from whyso.audits.folder import EXPORTS, REPORT
from whyso.audits.job import store
from whyso.audits.job.identity import model_files
from whyso.audits.job.models import cache_of
from whyso.core.errors import SettingError, quote
from whyso.core.files import expand
from whyso.core.model import Model
from whyso.core.protection import refuse_overwrite
from whyso.data.tables import with_sheet
from whyso.models.hosted.endpoint import Endpoint, is_address
from whyso.models.options import ModelOptions


@dataclass(frozen=True)
class AuditPaths:
    """Where an audit's results go."""

    folder: Path | None
    exports: tuple[Path, ...]

    @classmethod
    def of(cls, out: object, export: Any) -> "AuditPaths":
        """From the arguments of `audit`, checked."""
        if not isinstance(out, str | os.PathLike | None):
            raise SettingError(f"out is the path of a folder, not {quote(out)}.")
        folder = None if out is None else expand(out)
        if folder and folder.suffix.lower() in (".html", ".json") and not folder.is_dir():
            raise SettingError(
                f"An audit fills a folder, with {REPORT} in it. Name one, such as audit."
            )
        several = isinstance(export, Iterable) and not isinstance(export, str)
        return cls(folder, ()).with_exports(export if several else [export])

    def with_exports(self, more: Iterable[object]) -> "AuditPaths":
        paths = (export_path(each, self.folder) for each in more if each is not None)
        return replace(self, exports=(*dict.fromkeys((*self.exports, *paths)),))

    @property
    def reports(self) -> tuple[Path, ...]:
        return (self.folder / store.SUMMARY, self.folder / REPORT) if self.folder else ()

    @property
    def files(self) -> tuple[Path, ...]:
        return (*self.reports, *self.exports)

    def check_apart(self, data: Iterable[object], models: Iterable[object] = ()) -> None:
        """Raise where an output, or an export that a run renews or discards, is an input."""
        written = [*self.files]
        if self.folder:
            written += [self.folder / name for name in (store.NAME, store.MANIFEST)]
            earlier = (self.folder / name for name in EXPORTS)
            written += [path for path in earlier if path.is_file() and is_export(path)]
        paths = (each for each in data if isinstance(each, str | os.PathLike))
        sources = [with_sheet(expand(each))[0] for each in paths]
        for source in sources:  # A file in a folder of data would be read as a row.
            for path in written:
                if path.resolve().is_relative_to(source.resolve()):
                    raise SettingError(
                        f"Writing {quote(str(path), 200)} would change or replace its input "
                        f"{source.name!r}. Choose another place."
                    )
        models = [*models]
        sources += [file for model in models for file in _files_of(model)]
        caches = [cache for model in models if (cache := _cache_of(model))]
        refuse_overwrite(written, [*sources, *caches])
        refuse_overwrite(caches, sources)


def model_source(given: Any) -> Any:
    """A model as the user gave it, but a name as an origin, which another process can load."""
    is_name = isinstance(given, str | os.PathLike) and not is_address(given)
    return Origin.of(os.fspath(given), ModelOptions(), ()) if is_name else given


def _files_of(model: object) -> Iterator[Path]:
    origin = origin_of(model) if isinstance(model, Model) else model
    if isinstance(origin, Origin) and origin.path:
        yield from model_files(origin.path)


def _cache_of(model: object) -> Path | None:
    if isinstance(model, Endpoint):
        return Path(model.cache) if model.cache else None
    return cache_of(model) if isinstance(model, Model) else None
