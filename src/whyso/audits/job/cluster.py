"""Workers on a Dask cluster."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin

from whyso.api.job import Job
from whyso.audits.job import shipping
from whyso.audits.job.tasks import Done, Task
from whyso.audits.job.workers import in_flight
from whyso.core.errors import Error, SettingError, brief, cause
from whyso.core.types import Input

_CONNECTING = 10  # Seconds.
_WAITING = 60
_KEPT = "What was finished is kept: run the same command again."


class _Delivery(WorkerPlugin):
    """Dask hands it to every worker, also to one that joins later."""

    def __init__(self, token: str, parcel: bytes) -> None:
        self._token, self._parcel = token, parcel

    def setup(self, worker: Any) -> None:
        shipping.receive(self._token, self._parcel)

    def teardown(self, worker: Any) -> None:
        shipping.forget(self._token)


class Cluster:
    """Dask itself gives the tasks of a worker that dies to the others."""

    def __init__(
        self, jobs: Sequence[Job], probes: Sequence[Input], address: str, name: str
    ) -> None:
        """`name` is the same when a job resumes, so that what a killed run left is replaced."""
        self._token, parcel = shipping.pack(jobs, probes)
        self._name, self._address = f"whyso-{name}", brief(address)
        try:
            connect: Any = Client
            self._client = connect(address, timeout=_CONNECTING, set_as_default=False)
        except Exception as error:
            raise SettingError(
                f"Cannot reach a Dask scheduler at {self._address} ({cause(error)}). Start one "
                "with `dask scheduler`, and give its address, as in tcp://host:8786."
            ) from None
        try:
            self._client.register_plugin(_Delivery(self._token, parcel), name=self._name)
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

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Done]]:
        try:
            yield from in_flight(self._submit, iter(tasks), lambda: self.count, [])
        except Error:
            raise
        except KilledWorker:
            raise Error(
                "Several workers died on the same rows: they may lack memory, or the model may "
                f"crash. {_KEPT}"
            ) from None
        except (Exception, CancelledError) as error:
            raise Error(
                f"The cluster at {self._address} failed ({cause(error)}). {_KEPT}"
            ) from error

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(Exception):  # The scheduler may be gone.
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _submit(self, task: Task) -> "Future[Done]":
        future: Future[Done] = self._executor.submit(shipping.perform_here, self._token, task)
        return future
