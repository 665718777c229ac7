"""Sharing out tasks among the hosts on this machine."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from queue import SimpleQueue
from typing import Protocol

import loky

from whyso.audits.job.hosts import Host
from whyso.audits.job.models import run_task
from whyso.audits.job.tasks import Done, Lost, Task
from whyso.core.model import ModelInfo

_MOST_UNASKED = 8
_USUAL_CALLS = 700
_WORTH_WORKERS = 8 * _USUAL_CALLS  # Fewer take less time than starting them does.
_RUNTIME_BYTES = 1e9


class Workers(Protocol):
    @property
    def count(self) -> int:
        """How many tasks run at a time."""

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Done | Lost]]:
        """Each once, in any order. Tasks are drawn only as there is room for them."""

    def close(self) -> None: ...


class Pool:
    """Hosts on this machine. A single one is called from the caller's own thread."""

    def __init__(self, hosts: Sequence[Host]) -> None:
        self.count, self._hosts = len(hosts), hosts
        self._idle = SimpleQueue[Host]()
        for host in hosts:
            self._idle.put(host)
        self._threads = ThreadPoolExecutor(self.count)

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Done | Lost]]:
        if self.count == 1:
            return ((task, self._perform(task)) for task in tasks)
        return in_flight(
            lambda task: self._threads.submit(self._perform, task), iter(tasks), lambda: self.count
        )

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for host in self._hosts:
            host.close()

    def _perform(self, task: Task) -> Done | Lost:
        host = self._idle.get()
        try:
            return host.call(run_task, task, timeout=task.timeout)
        finally:
            self._idle.put(host)


def in_flight(
    submit: Callable[[Task], "Future[Done | Lost]"],
    tasks: Iterator[Task],
    workers: Callable[[], int],
    result: Callable[["Future[Done | Lost]"], Done | Lost] = Future.result,
) -> Iterator[tuple[Task, Done | Lost]]:
    """Keep two tasks out for each worker."""
    futures: dict[Future[Done | Lost], Task] = {}
    while True:
        while len(futures) < 2 * workers() and (task := next(tasks, None)):
            futures[submit(task)] = task
        if not futures:
            return
        finished = wait(futures, timeout=5, return_when=FIRST_COMPLETED).done
        for future in sorted(finished, key=lambda each: each.cancelled() or bool(each.exception())):
            yield futures.pop(future), result(future)


def usual_count(infos: Sequence[ModelInfo], rows: int, budget: int | None) -> int:
    """A transformer on a processor gets a worker per core, as far as half of the memory allows."""
    calls = rows * (budget or _USUAL_CALLS)
    if calls < _WORTH_WORKERS or not all(
        info.runtime.device == "cpu" and info.runtime.weight_bytes for info in infos
    ):
        return 1
    try:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError):
        return 1
    fitting = int(
        memory / 2 / (_RUNTIME_BYTES + 2 * sum(info.runtime.weight_bytes for info in infos))
    )
    return max(1, min(int(loky.cpu_count()), fitting, _MOST_UNASKED))
