"""Describing a model, so that another process or a later run can tell whether it has the same."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from whyso.api.kinds import library_files
from whyso.api.sources import origin_of
from whyso.core.errors import FileError, quote
from whyso.core.model import Model, ModelInfo, SupportsCoverage, SupportsUncached
from whyso.core.version import versions_of
from whyso.jobs.store import MANIFEST_NAME, SUMMARY_NAME
from whyso.jobs.tasks import Explainers, Heartbeat, Prediction
from whyso.models.hosted.endpoint import Endpoint, extra_body_digest

_MODEL_SUFFIXES = (".json", ".safetensors", ".bin", ".txt", ".model")


@dataclass(frozen=True)
class ModelProfile:
    """What a job knows of a model that may be loaded in another process."""

    info: ModelInfo
    method: str  # The name of the method that explains it.
    settings: Mapping[str, Any]  # Of that method.
    fingerprint: dict[str, Any]
    may_truncate: bool  # Whether it may read only a part of an input.
    is_cached: bool  # Whether it may answer from stored replies.
    cache: Path | None  # The file of those replies, where that is known.


def profile_models(explainers: Explainers, _: Heartbeat) -> list[ModelProfile]:
    """Return the profile of each model that a host holds."""
    return [
        ModelProfile(
            info=explainer.model.info,
            method=explainer.method.name,
            settings=explainer.method.settings(),
            fingerprint=fingerprint_of(explainer.model),
            may_truncate=isinstance(explainer.model, SupportsCoverage),
            is_cached=_is_cached(explainer.model),
            cache=cache_path_of(explainer.model),
        )
        for explainer in explainers
    ]


def fingerprint_of(model: Model) -> dict[str, Any]:
    """Return what a model declares, and a digest of its files. The keys are a stored format."""
    info, origin = model.info, origin_of(model)
    endpoint = getattr(model.source, "endpoint", None)
    return as_json(
        {
            "labels": info.labels,
            "task": info.task,
            "revision": info.provenance.revision,
            "precision": info.runtime.precision,
            "hypothesis_template": info.provenance.hypothesis_template,
            "threshold": info.threshold,
            "template": info.provenance.template,
            "verdict": info.provenance.verdict,
            "pairwise": None if info.pairwise is None else [*info.pairwise.items()],
            "windows": info.provenance.windows,
            "extra_body": extra_body_digest(endpoint) if isinstance(endpoint, Endpoint) else None,
            "file": origin and origin.path and _digest_files(origin.path),
        }
    )


def library_versions(infos: Iterable[ModelInfo]) -> dict[str, str]:
    """Return the versions of all that results depend on. Python's is without its patch number."""
    libraries = [name for info in infos for name in info.provenance.libraries]
    versions = versions_of((*libraries, "scipy"))
    return versions | {"python": versions["python"].rpartition(".")[0]}


def predictions_agree(
    before: Sequence[Prediction], now: Sequence[Prediction], jitter: float
) -> bool:
    """Tell whether scores are equal up to rounding, on the inputs that got scores both times."""
    pairs = [(a, b) for a, b in zip(before, now, strict=False) if list is type(a) is type(b)]
    if not pairs or any(len(a) != len(b) for a, b in pairs):
        return False
    old, new = np.array(pairs).swapaxes(0, 1)
    return bool(np.allclose(new, old, rtol=1e-4, atol=jitter + 1e-5 * np.abs(old).max()))


def describe_changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """Return in words the values that differ under the same key, or "" where none does."""
    if not (before.get("revision") and now.get("revision")):  # One that is not known may be any.
        now = {name: value for name, value in now.items() if name != "revision"}
    return "; ".join(
        f"its {name} has changed"
        if name == "file"
        else f"{name} was {quote(before[name])} and is {quote(now[name])}"
        for name in now
        if name in before and before[name] != now[name]
    )


def as_json(values: dict[str, Any]) -> dict[str, Any]:
    """Return values as they come back from a store, so that the two can be compared."""
    return dict(json.loads(json.dumps(values)))


def cache_path_of(model: object) -> Path | None:
    """Return the file in which an endpoint, or a model of one, keeps its replies."""
    endpoint = getattr(model.source, "endpoint", None) if isinstance(model, Model) else model
    return Path(endpoint.cache) if isinstance(endpoint, Endpoint) and endpoint.cache else None


def model_files(path: Path) -> list[Path]:
    """Return the files that a model is loaded from. Its folder may be a job's too."""
    if not path.is_dir():
        return sorted({*library_files(path)}) or [path]
    files = {file for file in path.glob("*") if file.suffix in _MODEL_SUFFIXES and file.is_file()}
    files.update(library_files(path))
    return sorted(file for file in files if file.name not in (SUMMARY_NAME, MANIFEST_NAME))


def _is_cached(model: Model) -> bool:
    has_cache = cache_path_of(model) is not None or not model.info.runtime.remote
    return isinstance(model, SupportsUncached) and has_cache


def _digest_files(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        for each in model_files(path):
            with each.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise FileError(f"Cannot read {quote(str(path), 200)}: {error.strerror}.") from None
    return digest.hexdigest()
