"""The pool of workers on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from whyso.core.errors import Error, SettingError, cause, quote
from whyso.jobs.hosts import WorkerProcess
from whyso.jobs.pools import WorkerPool
from whyso.jobs.tasks import TaskLost, TaskOutcome, WorkerTask

_CONNECT_SECONDS = 10
_WAIT_SECONDS = 60
_RESUMABLE = "What was finished is kept: run the same command again."


class _HostPlugin(WorkerPlugin):
    """Owns the model's process on one Dask worker. Workers that join later get one too."""

    def __init__(self, new_process: Callable[[], WorkerProcess]) -> None:
        self._new_process = new_process

    def setup(self, worker: Any) -> None:
        self.host = self._new_process()  # Its process starts at the first task.

    def teardown(self, worker: Any) -> None:
        self.host.close()


class DaskPool(WorkerPool):
    """Dask's workers, each with the model in a child process, so that a bad input leaves it alive.

    Dask itself gives the tasks of a worker that dies to the others.
    """

    def __init__(self, client: Any, address: str, name: str) -> None:
        self._client, self._address, self._name = client, quote(address), name
        self._executor: Executor = client.get_executor(pure=False)

    @classmethod
    def connect(
        cls, address: str, job_name: str, new_process: Callable[[], WorkerProcess]
    ) -> "DaskPool":
        """Connect to a scheduler, and give each of its workers a host.

        `job_name` is the same when a job resumes, so that what a killed run left is replaced.
        """
        try:
            new_client: Any = Client
            client = new_client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise SettingError(
                f"Cannot reach a Dask scheduler at {quote(address)} ({cause(error)}). Start one "
                "with `dask scheduler`, and give its address, as in tcp://host:8786."
            ) from None
        pool = cls(client, address, f"whyso-{job_name}")
        try:
            client.register_plugin(_HostPlugin(new_process), name=pool._name)
        except Exception as error:
            pool.close()
            raise Error(
                f"The workers at {quote(address)} cannot take the job ({cause(error)}). Install "
                "the same whyso on them and on the scheduler."
            ) from None
        return pool

    def size(self) -> int:
        """Return the number of Dask workers. Where there is none, wait for one."""
        if not (count := len(self._client.nthreads())):
            try:
                self._client.wait_for_workers(1, timeout=_WAIT_SECONDS)
            except TimeoutError:
                raise Error(
                    f"The scheduler at {self._address} has had no worker for {_WAIT_SECONDS} "
                    f"seconds. Start some with `dask worker`. {_RESUMABLE}"
                ) from None
        return count or 1

    def run(self, tasks: Iterable[WorkerTask]) -> Iterator[tuple[WorkerTask, TaskOutcome]]:
        """Run tasks, and turn Dask's errors into whyso's."""
        try:
            yield from super().run(tasks)
        except Error:
            raise
        except (Exception, CancelledError) as error:
            raise Error(
                f"The cluster at {self._address} failed ({cause(error)}). {_RESUMABLE}"
            ) from error

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(Exception):  # The scheduler may be gone.
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _submit(self, task: WorkerTask) -> Future[TaskOutcome]:
        return self._executor.submit(_run_on_worker, self._name, task)

    def _outcome(self, future: Future[TaskOutcome]) -> TaskOutcome:
        try:
            return future.result()
        except KilledWorker:
            return TaskLost("Several of Dask's workers died on it: they may lack memory.")


def _run_on_worker(name: str, task: WorkerTask) -> Any:
    plugin: Any = get_worker().plugins[name]
    return plugin.host.call(task.run, task.timeout)
