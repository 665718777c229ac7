"""Getting a job's models to another process, and checking there that they are the same."""

import io
from collections.abc import Sequence
from contextvars import Context, ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import cloudpickle

from whyso.api.explainer import Explainer
from whyso.api.sources import Origin, origin_of
from whyso.audits.job.identity import Profile, answers_agree, differences, identity_of, versions_for
from whyso.audits.job.models import run_task
from whyso.audits.job.tasks import Heartbeat, Prediction, Task
from whyso.core.errors import Error, ModelError, cause
from whyso.core.model import Model


@dataclass(frozen=True)
class SameModels:
    """A check that a process has these models, and gives these answers to a task for each."""

    profiles: Sequence[Profile]
    versions: dict[str, str]
    tasks: Sequence[Task]
    answers: Sequence[Sequence[Prediction]]

    def __call__(self, jobs: Sequence[Explainer], heartbeat: Heartbeat) -> None:
        faults = [differences(self.versions, versions_for([job.model.info for job in jobs]))]
        for job, profile, task, answers in zip(
            jobs, self.profiles, self.tasks, self.answers, strict=True
        ):
            if origin_of(job.model):
                faults.append(differences(profile.identity, identity_of(job.model)))
            now = run_task(jobs, heartbeat, task).results
            if not answers_agree(answers, now, profile.info.runtime.jitter):
                faults.append("the model's scores differ")
        if fault := next(filter(None, faults), None):
            raise ModelError(
                f"A worker would give other results than this machine: {fault}. Give every worker "
                "the same model and libraries, and turn off any randomness in the model."
            )


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A transformer that was ever asked for its states has hooks that hold a context variable."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, ContextVar):
            return super().reducer_override(value)
        try:
            return partial(ContextVar, default=Context().run(value.get)), (value.name,)
        except LookupError:
            return ContextVar, (value.name,)


def pack(jobs: Sequence[Explainer], _: Heartbeat | None = None) -> bytes:
    """The jobs, each with its model or with the origin to load that from."""
    sources: list[Any] = [_source(job.model) for job in jobs]
    named = [
        (replace(job, model=source), job.model.info.name)
        for job, source in zip(jobs, sources, strict=True)
    ]
    try:
        _Pickler(content := io.BytesIO()).dump(named)
    except Exception as error:
        raise ModelError(
            f"The model cannot be sent to a worker ({cause(error)}). Give it by name, as a folder "
            "or as file.py:name, or use one worker."
        ) from error
    return content.getvalue()


def unpack(content: bytes) -> list[Explainer]:
    try:
        return [
            replace(job, model=_loaded(job.model, name)) if isinstance(job.model, Origin) else job
            for job, name in cloudpickle.loads(content)
        ]
    except Exception as error:
        reason = str(error).rstrip(".") if isinstance(error, Error) else cause(error)
        raise ModelError(
            f"A worker cannot load the model ({reason}). It needs the same libraries, and the "
            "model's files at the same path."
        ) from None


def _source(model: Model) -> Model | Origin:
    """A skops file's content travels itself, so that workers need no shared disk."""
    origin = origin_of(model)
    return origin.anywhere() if origin and not origin.name.endswith(".skops") else model


def _loaded(origin: Origin, name: str) -> Model:
    model: Any = origin.load()
    if model.info.name != name:  # A folder was named by its relative path.
        model.info = replace(model.info, name=name)
    return cast(Model, model)
