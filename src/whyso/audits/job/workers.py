"""Who performs the tasks: this process, or a pool of others on this machine."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Protocol

import loky

from whyso.api.job import Job
from whyso.audits.job import shipping
from whyso.audits.job.store import Result
from whyso.audits.job.tasks import Done, Task, perform
from whyso.core.errors import Error
from whyso.core.types import Input

_DEATHS = 3  # With no task finished between them.
_KILLER = "A worker died on it: it may lack memory for this row, or the model may crash."
_MOST_UNASKED = 8
_USUAL_CALLS = 700
_WORTH_WORKERS = 8 * _USUAL_CALLS  # Fewer take less time than starting them does.
_RUNTIME_BYTES = 1e9


class Workers(Protocol):
    @property
    def count(self) -> int:
        """How many tasks run at a time."""

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Done]]:
        """Each once, in any order. Tasks are drawn only as there is room for them."""

    def close(self) -> None: ...


class Alone:
    count = 1

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Done]]:
        return ((task, perform(self._jobs, task)) for task in tasks)

    def close(self) -> None:
        """It holds nothing."""


class Pool:
    """Started by the first task. Where a worker dies, all start anew on what is unfinished."""

    def __init__(self, jobs: Sequence[Job], probes: Sequence[Input], count: int) -> None:
        self.count, self._parcel = count, shipping.pack(jobs, probes)
        self._executor: loky.ProcessPoolExecutor | None = None

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Done]]:
        waiting = iter(tasks)
        while True:
            running: list[Task] = []
            try:
                yield from in_flight(self._submit, waiting, lambda: self.count, running)
                return
            except BrokenExecutor:
                self.close()
            yield from self._singly([part for task in running for part in task.parts()])

    def _singly(self, tasks: list[Task]) -> Iterator[tuple[Task, Done]]:
        """To find the row that kills a worker, if any does."""
        deaths = 0
        for task in tasks:
            try:
                done, deaths = self._submit(task).result(), 0
            except BrokenExecutor:
                self.close()
                done, deaths = Done([Result(None, _KILLER)], 0), deaths + 1
            if deaths == _DEATHS or (deaths and task.kind == "scores"):
                raise Error(
                    "The workers keep dying: they may lack memory, or the model may crash. What "
                    "was finished is kept. Run again with fewer workers."
                )
            yield task, done

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
        self._executor = None

    def _submit(self, task: Task) -> "Future[Done]":
        self._executor = self._executor or loky.ProcessPoolExecutor(
            self.count,
            initializer=_start,
            initargs=(os.getpid(), *self._parcel),
            env={"WHYSO_PROGRESS": "0", "TOKENIZERS_PARALLELISM": "false"},
        )
        future: Future[Done] = self._executor.submit(shipping.perform_here, self._parcel[0], task)
        return future


def in_flight(
    submit: Callable[[Task], "Future[Done]"],
    tasks: Iterator[Task],
    workers: Callable[[], int],
    running: list[Task],
) -> Iterator[tuple[Task, Done]]:
    """Keep two tasks out for each worker. `running` holds those drawn and not yet finished."""
    futures: dict[Future[Done], Task] = {}
    while True:
        while len(futures) < 2 * workers() and (task := next(tasks, None)):
            running.append(task)
            futures[submit(task)] = task
        if not futures:
            return
        finished = wait(futures, timeout=5, return_when=FIRST_COMPLETED).done
        for future in sorted(finished, key=lambda each: each.cancelled() or bool(each.exception())):
            done, task = future.result(), futures.pop(future)
            running.remove(task)
            yield task, done


def usual_count(jobs: Sequence[Job], rows: int) -> int:
    """A transformer on a processor gets a worker per core, as far as half of the memory allows."""
    infos = [job.model.info for job in jobs]
    calls = rows * (jobs[0].budget or _USUAL_CALLS)
    if calls < _WORTH_WORKERS or not all(info.device == "cpu" and info.size for info in infos):
        return 1
    try:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError):
        return 1
    fitting = int(memory / 2 / (_RUNTIME_BYTES + 2 * sum(info.size for info in infos)))
    return max(1, min(int(loky.cpu_count()), fitting, _MOST_UNASKED))


def _start(parent: int, token: str, parcel: bytes) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)  # The job was killed, and nobody would take the results.

    gc.set_threshold(100_000, 20, 50)  # The usual collections take a third of torch's import.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the job to handle.
    threading.Thread(target=watch, daemon=True).start()
    shipping.receive(token, parcel)
