"""Workers on a Dask cluster."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin

from whyso.audits.job.hosts import Worker
from whyso.audits.job.models import run_task
from whyso.audits.job.tasks import Done, Lost, Task
from whyso.audits.job.workers import in_flight
from whyso.core.errors import Error, SettingError, cause, quote

_CONNECTING = 10  # Seconds.
_WAITING = 60
_KEPT = "What was finished is kept: run the same command again."

# On each of Dask's workers: by a run's token, the process that holds that run's models.
_hosts: dict[str, Worker] = {}


class _Delivery(WorkerPlugin):
    """Dask hands it to every worker, also to one that joins later."""

    def __init__(self, token: str, new_worker: Callable[[], Worker]) -> None:
        self._token, self._new_worker = token, new_worker

    def setup(self, worker: Any) -> None:
        _hosts.setdefault(self._token, self._new_worker())

    def teardown(self, worker: Any) -> None:
        if host := _hosts.pop(self._token, None):
            host.close()


class Cluster:
    """The model runs in a child of each Dask worker, which a bad row thus leaves alive.

    Dask itself gives the tasks of a worker that dies to the others.
    """

    def __init__(self, new_worker: Callable[[], Worker], address: str, name: str) -> None:
        """`name` is the same when a job resumes, so that what a killed run left is replaced."""
        self._token = secrets.token_hex(8)
        self._name, self._address = f"whyso-{name}", quote(address)
        try:
            connect: Any = Client
            self._client = connect(address, timeout=_CONNECTING, set_as_default=False)
        except Exception as error:
            raise SettingError(
                f"Cannot reach a Dask scheduler at {self._address} ({cause(error)}). Start one "
                "with `dask scheduler`, and give its address, as in tcp://host:8786."
            ) from None
        try:
            self._client.register_plugin(_Delivery(self._token, new_worker), name=self._name)
        except Exception as error:
            self.close()
            raise Error(
                f"The workers at {self._address} cannot take the job ({cause(error)}). Install "
                "the same whyso on them and on the scheduler."
            ) from None
        self._executor = self._client.get_executor(pure=False)

    @property
    def count(self) -> int:
        if not (present := len(self._client.nthreads())):
            try:
                self._client.wait_for_workers(1, timeout=_WAITING)
            except TimeoutError:
                raise Error(
                    f"The scheduler at {self._address} has had no worker for {_WAITING} seconds. "
                    f"Start some with `dask worker`. {_KEPT}"
                ) from None
        return present or 1

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Done | Lost]]:
        try:
            yield from in_flight(self._submit, iter(tasks), lambda: self.count, _result)
        except Error:
            raise
        except (Exception, CancelledError) as error:
            raise Error(
                f"The cluster at {self._address} failed ({cause(error)}). {_KEPT}"
            ) from error

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(Exception):  # The scheduler may be gone.
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _submit(self, task: Task) -> "Future[Done | Lost]":
        future: Future[Done | Lost] = self._executor.submit(_perform, self._token, task)
        return future


def _perform(token: str, task: Task) -> Done | Lost:
    return _hosts[token].call(run_task, task, timeout=task.timeout)


def _result(future: "Future[Done | Lost]") -> Done | Lost:
    try:
        return future.result()
    except KilledWorker:
        return Lost("Several of Dask's workers died on it: they may lack memory.")
