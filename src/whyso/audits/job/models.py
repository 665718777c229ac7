"""An audit's models, in the process that holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from whyso.api import sources
from whyso.api.explain import make_explainer
from whyso.api.explainer import Explainer
from whyso.api.inputs import coverage_of
from whyso.attention.method import PooledAttention
from whyso.audits.job.identity import Profile, identity_of
from whyso.audits.job.tasks import Done, Heartbeat, Task, on_one_thread, perform
from whyso.core.document import Document
from whyso.core.errors import InputError, SettingError
from whyso.core.locks import lock_for
from whyso.core.model import Coverage, Model, SupportsCoverage, SupportsUncached
from whyso.core.types import Input
from whyso.methods.base import AnyMethod, SearchMethod
from whyso.methods.lime import Lime
from whyso.models.hosted.endpoint import Endpoint


@dataclass(frozen=True)
class Settings:
    """How each row is explained."""

    method: str | AnyMethod
    budget: int | None
    seed: int


def load_jobs(given: Sequence[Any], settings: Settings) -> list[Explainer]:
    """A job for each model, as `explain` would make it, so that "auto" means the same here."""
    jobs = []
    for model in map(sources.model, given):
        if model.info.takes == "image":
            raise InputError("audit is for models of text. For an image, use whyso.explain.")
        job = make_explainer(
            model, method=settings.method, unit="bag", budget=settings.budget, seed=settings.seed
        )
        jobs.append(replace(job, method=weighing(job.method), full_precision=True))
    return jobs


def weighing(method: AnyMethod) -> AnyMethod:
    """The default loss depends on a text's length. One loss puts all weights on one footing."""
    if type(method) is Lime and method.fidelity == "auto":
        return replace(method, fidelity="squared-error")
    unsigned = isinstance(method, PooledAttention) or not getattr(method, "signed", True)
    if unsigned or isinstance(method, SearchMethod):
        raise SettingError(
            f"An audit adds up weights for and against a label, and {method.name} gives none. "
            'Use "lime", "shapley", "occlusion" or "integrated-gradients".'
        )
    return method


# A worker can be asked for any function of this form: the jobs, a heartbeat, and its own arguments.


def describe(jobs: Sequence[Explainer], _: Heartbeat) -> list[Profile]:
    return [
        Profile(
            info=job.model.info,
            method=job.method.name,
            settings=job.method.settings(),
            identity=identity_of(job.model),
            may_truncate=isinstance(job.model, SupportsCoverage),
            is_cached=_is_cached(job.model),
            cache=cache_of(job.model),
        )
        for job in jobs
    ]


def run_task(jobs: Sequence[Explainer], heartbeat: Heartbeat, task: Task) -> Done:
    with on_one_thread():
        return perform(jobs[task.model], task, heartbeat)


def read_input(jobs: Sequence[Explainer], _: Heartbeat, index: int, item: Input) -> Coverage:
    """How the model reads an input."""
    with lock_for(model := jobs[index].model):
        return coverage_of(model, Document.of(item))


def cache_of(model: Model) -> Path | None:
    """The file in which a hosted model keeps its replies."""
    endpoint = getattr(model.source, "endpoint", None)
    return Path(endpoint.cache) if isinstance(endpoint, Endpoint) and endpoint.cache else None


def _is_cached(model: Model) -> bool:
    return isinstance(model, SupportsUncached) and bool(
        cache_of(model) or not model.info.runtime.remote
    )
