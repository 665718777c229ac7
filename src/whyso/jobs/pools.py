"""Running tasks several at a time: the interface, and the pool of hosts on this machine."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from queue import SimpleQueue

import loky

from whyso.core.model import ModelInfo
from whyso.jobs.hosts import ModelHost
from whyso.jobs.tasks import TaskOutcome, WorkerTask

_MAX_DEFAULT_WORKERS = 8
_TYPICAL_CALLS = 700  # For one explanation.
_MIN_CALLS_FOR_WORKERS = 8 * _TYPICAL_CALLS  # Fewer take less time than starting workers does.
_RUNTIME_BYTES = 1e9  # What a worker needs beside its weights.


class WorkerPool:
    """Workers that run tasks. A subclass says how one is submitted."""

    def size(self) -> int:
        """Return the number of tasks that run at a time."""
        raise NotImplementedError

    def run(self, tasks: Iterable[WorkerTask]) -> Iterator[tuple[WorkerTask, TaskOutcome]]:
        """Yield each task with its outcome, in any order. Two are drawn ahead for each worker."""
        waiting = iter(tasks)
        futures: dict[Future[TaskOutcome], WorkerTask] = {}
        while True:
            while len(futures) < 2 * self.size() and (task := next(waiting, None)):
                futures[self._submit(task)] = task
            if not futures:
                return
            done = wait(futures, timeout=5, return_when=FIRST_COMPLETED).done
            # Results come before errors, so that none is lost.
            for future in sorted(done, key=lambda each: each.cancelled() or bool(each.exception())):
                yield futures.pop(future), self._outcome(future)

    def close(self) -> None:
        """End the workers."""

    def _submit(self, task: WorkerTask) -> Future[TaskOutcome]:
        raise NotImplementedError

    def _outcome(self, future: Future[TaskOutcome]) -> TaskOutcome:
        return future.result()


class LocalPool(WorkerPool):
    """Hosts on this machine, with a thread to wait for each."""

    def __init__(self, hosts: Sequence[ModelHost]) -> None:
        self._hosts, self._threads = hosts, ThreadPoolExecutor(len(hosts))
        self._idle = SimpleQueue[ModelHost]()
        for host in hosts:
            self._idle.put(host)

    def size(self) -> int:
        return len(self._hosts)

    def run(self, tasks: Iterable[WorkerTask]) -> Iterator[tuple[WorkerTask, TaskOutcome]]:
        """Run tasks. A single host is called from the caller's thread, where signals work."""
        if self.size() == 1:
            return ((task, self._run_on_idle_host(task)) for task in tasks)
        return super().run(tasks)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for host in self._hosts:
            host.close()

    def _submit(self, task: WorkerTask) -> Future[TaskOutcome]:
        return self._threads.submit(self._run_on_idle_host, task)

    def _run_on_idle_host(self, task: WorkerTask) -> TaskOutcome:
        host = self._idle.get()
        try:
            return host.call(task.run, task.timeout)
        finally:
            self._idle.put(host)


def default_worker_count(infos: Sequence[ModelInfo], inputs: int, budget: int | None) -> int:
    """Return 1, or for networks on a processor one per core, as half of the memory allows."""
    runtimes = [info.runtime for info in infos]
    is_small = inputs * (budget or _TYPICAL_CALLS) < _MIN_CALLS_FOR_WORKERS
    if is_small or not all(each.device == "cpu" and each.weight_bytes for each in runtimes):
        return 1
    try:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError):
        return 1
    worker_bytes = _RUNTIME_BYTES + 2 * sum(each.weight_bytes for each in runtimes)
    return max(1, min(int(loky.cpu_count()), int(memory / 2 / worker_bytes), _MAX_DEFAULT_WORKERS))
