"""Getting a job's models to another process, where they are loaded once and checked."""

import io
import secrets
import sys
import threading
from collections.abc import Sequence
from contextlib import redirect_stdout
from contextvars import Context, ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import cloudpickle

from whyso.api.job import Job
from whyso.api.sources import Origin, origin_of
from whyso.audits.job.identity import answers_agree, differences, identity_of, versions_for
from whyso.audits.job.tasks import Done, Task, on_one_thread, perform, scored
from whyso.core.errors import Error, ModelError, cause
from whyso.core.model import Model
from whyso.core.types import Input

_PROBES = 4

_parcels: dict[str, bytes] = {}
_jobs: dict[str, list[Job]] = {}
_busy = threading.Lock()  # The limit on threads is the whole process's.


@dataclass(frozen=True)
class _Parcel:
    jobs: list[Any]  # Each holds a model, or the origin to load it from.
    names: list[str]
    identities: list[dict[str, Any] | None]
    probes: Sequence[Input]
    answers: list[list[Any]]
    versions: dict[str, str]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A transformer that was ever asked for its states has hooks that hold a context variable."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, ContextVar):
            return super().reducer_override(value)
        try:
            return partial(ContextVar, default=Context().run(value.get)), (value.name,)
        except LookupError:
            return ContextVar, (value.name,)


def pack(jobs: Sequence[Job], probes: Sequence[Input]) -> tuple[str, bytes]:
    """A token for this run, and all that a worker needs."""
    sources: list[Any] = [_source(job.model) for job in jobs]
    parcel = _Parcel(
        jobs=[replace(job, model=source) for job, source in zip(jobs, sources, strict=True)],
        names=[job.model.info.name for job in jobs],
        identities=[
            identity_of(job.model) if isinstance(source, Origin) else None
            for job, source in zip(jobs, sources, strict=True)
        ],
        probes=probes[:_PROBES],
        answers=[scored(job.model, probes[:_PROBES])[0] for job in jobs],
        versions=versions_for(jobs),
    )
    try:
        _Pickler(content := io.BytesIO()).dump(parcel)
    except Exception as error:
        raise ModelError(
            f"The model cannot be sent to a worker ({cause(error)}). Give it by name, as a folder "
            "or as file.py:name, or use one worker."
        ) from error
    return secrets.token_hex(8), content.getvalue()


def receive(token: str, parcel: bytes) -> None:
    _parcels[token] = parcel


def forget(token: str) -> None:
    _parcels.pop(token, None)
    _jobs.pop(token, None)


def perform_here(token: str, task: Task) -> Done:
    """On a worker."""
    with _busy, redirect_stdout(sys.stderr):
        if token not in _jobs:
            _jobs[token] = _unpacked(_parcels[token])
        with on_one_thread():
            return perform(_jobs[token], task)


def _source(model: Model) -> Model | Origin:
    """A skops file's content travels itself, so that workers need no shared disk."""
    origin = origin_of(model)
    return origin.anywhere() if origin and not origin.name.endswith(".skops") else model


def _loaded(origin: Origin, name: str) -> Model:
    model: Any = origin.load()
    if model.info.name != name:  # A folder was named by its relative path.
        model.info = replace(model.info, name=name)
    return cast(Model, model)


def _unpacked(content: bytes) -> list[Job]:
    try:
        parcel: _Parcel = cloudpickle.loads(content)
        jobs = [
            replace(job, model=_loaded(job.model, name)) if isinstance(job.model, Origin) else job
            for job, name in zip(parcel.jobs, parcel.names, strict=True)
        ]
    except Exception as error:
        reason = str(error).rstrip(".") if isinstance(error, Error) else cause(error)
        raise ModelError(
            f"A worker cannot load the model ({reason}). It needs the same libraries, and the "
            "model's files at the same path."
        ) from None
    faults = [differences(parcel.versions, versions_for(jobs))]
    for job, identity, answers in zip(jobs, parcel.identities, parcel.answers, strict=True):
        faults.append(differences(identity, identity_of(job.model)) if identity else "")
        if not answers_agree(answers, scored(job.model, parcel.probes)[0]):
            faults.append("the model's scores differ")
    if fault := next(filter(None, faults), None):
        raise ModelError(
            f"A worker would give other results than this machine: {fault}. Give every worker the "
            "same model and libraries, and turn off any randomness in the model."
        )
    return jobs
