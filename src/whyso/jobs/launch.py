"""Starting a job's processes: the host that loads the models, and then the pool of workers."""

import socket
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from whyso.jobs.dispatch import Dispatcher
from whyso.jobs.hosts import ModelHost
from whyso.jobs.pickling import pickle_explainers, unpickle_explainers
from whyso.jobs.pools import LocalPool, WorkerPool
from whyso.jobs.process import WorkerProcess
from whyso.jobs.profiles import library_versions, profile_models
from whyso.jobs.store import content_key
from whyso.jobs.worker_check import WorkerCheck


def make_dispatchers(host: ModelHost, row_timeout: float | None) -> list[Dispatcher]:
    """Have a host load its models, and return a dispatcher for each."""
    profiles = host.call_or_raise(profile_models)
    return [Dispatcher(host, index, each, row_timeout) for index, each in enumerate(profiles)]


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
    new_process: Callable[[], WorkerProcess] = partial(WorkerProcess, load, check)
    if scheduler:
        from whyso.jobs.cluster import DaskPool

        name = content_key([socket.gethostname(), str(folder.resolve())]).hex()
        return DaskPool.connect(scheduler, name, new_process)
    first = host if isinstance(host, WorkerProcess) else new_process()
    return LocalPool([first, *(new_process() for _ in range(count - 1))])
