"""Choosing where the models run, so that a crash or a hang spares the job, and sending them."""

import hashlib
import io
import pickle
import site
import socket
import sys
import sysconfig
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from contextvars import Context, ContextVar
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle

from whyso.api.sources import Origin, origin_of
from whyso.core.errors import Error, ModelError, cause
from whyso.core.model import Model
from whyso.core.types import Input
from whyso.jobs.dispatch import Dispatcher
from whyso.jobs.hosts import InProcessHost, ModelHost, WorkerCheck, WorkerProcess
from whyso.jobs.pools import LocalPool, WorkerPool
from whyso.jobs.profiles import library_versions
from whyso.jobs.store import content_key
from whyso.jobs.tasks import Explainers, Heartbeat, TaskLost, on_one_thread, predict

_FORK_TEST_INPUTS = 32
_FORK_TEST_SECONDS = 5  # Some libraries hang in a forked process.


def make_worker_check(dispatchers: Sequence[Dispatcher]) -> WorkerCheck:
    """Return the check that a new worker gives the answers which calibrated these models."""
    versions = library_versions(each.profile.info for each in dispatchers)
    return WorkerCheck([each.calibration for each in dispatchers], versions)


def start_pool(
    host: ModelHost, check: WorkerCheck, count: int, scheduler: str | None, folder: Path
) -> WorkerPool:
    """Return the workers of a Dask scheduler, or else `count` local ones, with a host's models."""
    if count == 1 and not scheduler:
        return LocalPool([host])
    load = partial(unpickle_explainers, host.call_or_raise(pickle_explainers))
    new_process = partial(WorkerProcess, load, check)
    if scheduler:
        from whyso.jobs.cluster import DaskPool

        name = content_key([socket.gethostname(), str(folder.resolve())]).hex()
        return DaskPool.connect(scheduler, name, new_process)
    first = host if isinstance(host, WorkerProcess) else new_process()
    return LocalPool([first, *(new_process() for _ in range(count - 1))])


def host_for_objects(explainers: Explainers, inputs: Sequence[Input], parallel: bool) -> ModelHost:
    """Return the first host of models that are already loaded in this process.

    They run in a copy of this process, unless the caller could tell: where a model holds a
    connection, or records its calls.
    """
    runtimes = [explainer.model.info.runtime for explainer in explainers]
    if all(runtime.weight_bytes or runtime.remote for runtime in runtimes):
        return InProcessHost(explainers)  # Their inputs are bounded, and their requests time out.
    if parallel:
        return WorkerProcess(partial(unpickle_explainers, pickle_explainers(explainers)))
    if sys.platform == "linux" and _state_digest(explainers):
        with ExitStack() as stack:
            process = stack.enter_context(closing(WorkerProcess(lambda: explainers, fork=True)))
            if _works_when_forked(process, list(inputs[:_FORK_TEST_INPUTS])):
                stack.pop_all()
                return process
    return InProcessHost(explainers)


def _works_when_forked(process: WorkerProcess, inputs: list[Input]) -> bool:
    outcome = process.call(partial(_is_stateless, inputs), _FORK_TEST_SECONDS)
    if isinstance(outcome, TaskLost) and outcome.timed_out and len(inputs) > 1:
        # The cause may be one input, and not the fork.
        if (lost := process.call(partial(_predict_singly, inputs), _FORK_TEST_SECONDS)) is None:
            return False
        del inputs[lost.position]
        outcome = process.call(partial(_is_stateless, inputs), _FORK_TEST_SECONDS)
    return not outcome.timed_out if isinstance(outcome, TaskLost) else outcome


def _predict_singly(inputs: list[Input], explainers: Explainers, heartbeat: Heartbeat) -> None:
    """Score inputs one by one, to find one that hangs. Give up on models that are merely slow."""
    deadline = time.monotonic() + _FORK_TEST_SECONDS
    for position, item in enumerate(inputs):
        if time.monotonic() > deadline:
            return
        heartbeat(position)
        with on_one_thread():
            for explainer in explainers:
                predict(explainer.model, [item])


def _is_stateless(inputs: list[Input], explainers: Explainers, heartbeat: Heartbeat) -> bool:
    """Tell whether the models answer here, and change nothing after their first call."""
    digests = []
    for batch in (inputs[:2], inputs):
        with on_one_thread():
            by_model = [predict(each.model, batch, heartbeat=heartbeat)[0] for each in explainers]
        digests.append(_state_digest(explainers))
    all_answer = all(any(isinstance(row, list) for row in rows) for rows in by_model)
    return all_answer and digests[0] is not None and digests[0] == digests[1]


def _state_digest(explainers: Explainers) -> bytes | None:
    """Return a digest of all that the user's objects refer to, or None if it cannot be pickled."""
    digest, sources = hashlib.blake2b(), [explainer.model.source for explainer in explainers]
    try:
        _StatePickler(SimpleNamespace(write=digest.update)).dump(sources)
    except Exception:
        return None
    return digest.digest()


class _StatePickler(pickle.Pickler):
    """Reduces the user's functions, classes and modules to lists of their variables."""

    def reducer_override(self, value: Any) -> Any:
        if value is list or not isinstance(value, FunctionType | ModuleType | type):
            return NotImplemented
        if isinstance(value, FunctionType) and value.__name__ in ("__newobj__", "__newobj_ex__"):
            return NotImplemented
        return list, (), None, _variables(value)


def _variables(value: FunctionType | ModuleType | type) -> Iterator[object]:
    if isinstance(value, FunctionType):
        yield from (cell.cell_contents for cell in value.__closure__ or ())
        if not _is_library(value.__globals__.get("__file__")):
            yield value.__defaults__, value.__kwdefaults__, vars(value)
            yield from (value.__globals__.get(name) for name in _names_used(value.__code__))
        return
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    is_main = getattr(module, "__name__", None) == "__main__"
    if is_main or ((file := getattr(module, "__file__", None)) and not _is_library(file)):
        for name, member in list(vars(value).items()):
            is_special = name.startswith("__") and name != "__call__"
            if not is_special and (callable(member) or not hasattr(member, "__get__")):
                yield member


def _names_used(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_used(constant)


@cache
def _is_library(file: str | None) -> bool:
    """Tell whether a file belongs to Python, to an installed package or to whyso."""
    folders = (sysconfig.get_path("stdlib"), *site.getsitepackages(), str(files("whyso")))
    return file is not None and any(Path(file).is_relative_to(folder) for folder in folders)


def pickle_explainers(explainers: Explainers, _: Heartbeat | None = None) -> bytes:
    """Pickle explainers, each with its model or with the origin to load that from."""
    entries = [
        (replace(each, model=_source(each.model)), each.model.info.name) for each in explainers
    ]
    content = io.BytesIO()
    try:
        _ContextVarPickler(content).dump(entries)
    except Exception as error:
        raise ModelError(
            f"The model cannot be sent to a worker ({cause(error)}). Give it by name, as a folder "
            "or as file.py:name, or use one worker."
        ) from error
    return content.getvalue()


def unpickle_explainers(content: bytes) -> Explainers:
    """Restore what `pickle_explainers` gave, and load each model that was sent as an origin."""
    try:
        entries = cloudpickle.loads(content)
        return [replace(each, model=_load(each.model, name)) for each, name in entries]
    except Exception as error:
        reason = str(error).rstrip(".") if isinstance(error, Error) else cause(error)
        raise ModelError(
            f"A worker cannot load the model ({reason}). It needs the same libraries, and the "
            "model's files at the same path."
        ) from None


class _ContextVarPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also pickles context variables, which a transformer holds once it was asked for states."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, ContextVar):
            return super().reducer_override(value)
        try:
            return partial(ContextVar, default=Context().run(value.get)), (value.name,)
        except LookupError:
            return ContextVar, (value.name,)


def _source(model: Model) -> Any:
    """Return a model's origin, or the model. One from skops is sent whole: it needs no disk."""
    origin = origin_of(model)
    return origin.anywhere() if origin and not origin.name.endswith(".skops") else model


def _load(source: Model | Origin, name: str) -> Any:
    model: Any = source.load() if isinstance(source, Origin) else source
    if model.info.name != name:  # A folder was named by its relative path.
        model.info = replace(model.info, name=name)
    return model
