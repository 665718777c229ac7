"""Choosing where the models run, so that one that crashes or hangs does not end the audit."""

import hashlib
import pickle
import site
import sys
import sysconfig
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from whyso.api.explainer import Explainer
from whyso.api.sources import Origin
from whyso.audits.job import shipping
from whyso.audits.job.hosts import Host, InProcess, Worker
from whyso.audits.job.models import Settings, load_jobs
from whyso.audits.job.tasks import Heartbeat, Lost, on_one_thread, scored
from whyso.core.types import Input

_TRIAL_ROWS = 32
_TRIAL_SECONDS = 5  # Some libraries hang in a forked process.


def choose_host(
    given: Sequence[Any], settings: Settings, inputs: Sequence[Input], *, parallel: bool
) -> tuple[Host, Sequence[Explainer]]:
    """The host for the models' first calls, and their jobs if they are loaded in this process.

    Models that are given by name never run here, not even their imports. An object runs in a copy
    of this process, unless the caller could tell: where it holds a connection, or records calls.
    """
    if all(isinstance(each, Origin) for each in given):
        return Worker(partial(load_jobs, given, settings)), ()
    jobs = load_jobs(given, settings)
    if all(job.model.info.runtime.weight_bytes or job.model.info.runtime.remote for job in jobs):
        return InProcess(jobs), jobs  # Their inputs are bounded, and their requests time out.
    if parallel:
        return Worker(partial(shipping.unpack, shipping.pack(jobs))), jobs
    if sys.platform == "linux" and _state_of(jobs):
        worker = Worker(lambda: jobs, fork=True)
        with ExitStack() as stack:
            stack.enter_context(closing(worker))
            if _suits_fork(worker, [*inputs[:_TRIAL_ROWS]]):
                stack.pop_all()
                return worker, jobs
    return InProcess(jobs), jobs


def _suits_fork(worker: Worker, inputs: list[Input]) -> bool:
    trial = worker.call(_is_stateless, inputs, timeout=_TRIAL_SECONDS)
    if isinstance(trial, Lost) and trial.timed_out and len(inputs) > 1:
        # The cause may be one row, and not the fork.
        if (lost := worker.call(_score_singly, inputs, timeout=_TRIAL_SECONDS)) is None:
            return False
        del inputs[lost.position]
        trial = worker.call(_is_stateless, inputs, timeout=_TRIAL_SECONDS)
    return not trial.timed_out if isinstance(trial, Lost) else trial


def _score_singly(jobs: Sequence[Explainer], heartbeat: Heartbeat, inputs: Sequence[Input]) -> None:
    """It gives up on models that are merely slow."""
    deadline = time.monotonic() + _TRIAL_SECONDS
    for position, item in enumerate(inputs):
        if time.monotonic() > deadline:
            return
        heartbeat(position)
        with on_one_thread():
            for job in jobs:
                scored(job.model, [item])


def _is_stateless(jobs: Sequence[Explainer], heartbeat: Heartbeat, inputs: Sequence[Input]) -> bool:
    """Whether the models answer here, and change nothing after their first call."""
    states = []
    for some in (inputs[:2], inputs):
        with on_one_thread():
            answers = [scored(job.model, some, heartbeat=heartbeat)[0] for job in jobs]
        states.append(_state_of(jobs))
    answered = all(any(isinstance(row, list) for row in rows) for rows in answers)
    return answered and states[0] is not None and states[0] == states[1]


def _state_of(jobs: Sequence[Explainer]) -> bytes | None:
    """A digest of all that the user's objects refer to. None where that cannot be pickled."""
    digest = hashlib.blake2b()
    try:
        _StatePickler(SimpleNamespace(write=digest.update)).dump([j.model.source for j in jobs])
    except Exception:
        return None
    return digest.digest()


class _StatePickler(pickle.Pickler):
    """Follows the user's functions, classes and modules into their variables."""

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
            yield from (value.__globals__.get(name) for name in _names(value.__code__))
        return
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    is_main = getattr(module, "__name__", None) == "__main__"
    if is_main or ((file := getattr(module, "__file__", None)) and not _is_library(file)):
        own = vars(value).items()
        members = (each for name, each in own if name == "__call__" or not name.startswith("__"))
        yield from (each for each in [*members] if callable(each) or not hasattr(each, "__get__"))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _is_library(file: str | None) -> bool:
    """Whether a file belongs to Python, to an installed package or to whyso."""
    folders = (sysconfig.get_path("stdlib"), *site.getsitepackages(), Path(__file__).parents[2])
    return file is not None and any(Path(file).is_relative_to(str(each)) for each in folders)
