"""The queue of long work, which runs one job at a time and keeps its drafts."""

import secrets
import threading
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from whyso.core.errors import Cancelled, Error, cause
from whyso.core.explanation import Explanation
from whyso.core.game import Game
from whyso.core.model import Model
from whyso.core.progress import Progress
from whyso.web.guard import RequestError
from whyso.web.workbench.priority import BackgroundProgress, PriorityGate

Work: TypeAlias = Callable[[Progress], object]

_MAX_WAITING = 4
_MAX_KEPT = 16


@dataclass(frozen=True)
class JobResult:
    """A draft or the final result of a job. With its game and its model, it can be edited."""

    result: Any
    game: Game | None = None
    model: Model | None = None


class WorkbenchJob(BackgroundProgress):
    """A piece of long work. It is that work's `Progress`, and so gets its drafts and can cancel it.

    Attributes:
        id: Its name in the routes.
        state: Where it stands.
        revisions: Its drafts so far, and at the end its result. The routes count them from 1.
        error: Why it failed.
    """

    def __init__(self, work: Work, gate: PriorityGate, *, wants_drafts: bool = False) -> None:
        super().__init__(gate)
        self.id = secrets.token_hex(8)
        self.state: Literal["waiting", "running", "done", "cancelled", "failed"] = "waiting"
        self.revisions: list[JobResult] = []
        self.error: str | None = None
        self.wants_drafts = wants_drafts
        self._work, self._cancelled = work, False

    @property
    def has_ended(self) -> bool:
        """Whether it is done, was cancelled or has failed."""
        return self.state not in ("waiting", "running")

    def cancel(self) -> None:
        """Have the work stop when it next reports its progress."""
        self._cancelled = True

    def advance(self, count: int) -> None:
        """Count the finished calls, and raise `Cancelled` once the job has been cancelled."""
        super().advance(count)
        if self._cancelled:
            raise Cancelled("Cancelled.")

    def show(self, why: Explanation, game: Game, model: Model) -> None:
        """Keep a draft, or the final explanation."""
        self.revisions.append(JobResult(why, game, model))

    def run(self) -> None:
        """Do the work, and record how it ended."""
        try:
            self.state = "running"
            self.advance(0)
            result = self._work(self)
            if not (self.revisions and self.revisions[-1].result is result):
                self.revisions.append(JobResult(result))
            self.state = "done"
        except Cancelled:
            self.state = "cancelled"
        except Error as error:
            self.error, self.state = str(error), "failed"
        except Exception as error:  # One job's fault must not end the server.
            traceback.print_exc()
            self.error = f"whyso failed ({cause(error)}). The terminal has the details."
            self.state = "failed"


class JobQueue:
    """Runs jobs in order on one thread, from `start` until `close`.

    Args:
        idle_work: Does a little work while no job waits, and returns whether any is left.
    """

    def __init__(self, idle_work: Callable[[], bool]) -> None:
        self._jobs: dict[str, WorkbenchJob] = {}
        self._waiting = deque[WorkbenchJob]()
        self._changed = threading.Condition()
        self._idle_work = idle_work
        self._closed = self._has_idle_work = False
        # A daemon, unlike an executor's thread, so that a model which hangs cannot block the exit.
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        """Start the thread."""
        self._thread.start()

    def add(self, job: WorkbenchJob) -> None:
        """Queue a job, and forget the oldest of those that have ended."""
        with self._changed:
            if len(self._waiting) >= _MAX_WAITING:
                raise RequestError(
                    429, f"{_MAX_WAITING} explanations are waiting already. Try again in a moment."
                )
            ended = [id for id, each in self._jobs.items() if each.has_ended]
            for id in ended[:-_MAX_KEPT]:
                del self._jobs[id]
            self._jobs[job.id] = job
            self._waiting.append(job)
            self._changed.notify()

    def request_idle_work(self) -> None:
        """Have `idle_work` called once no job waits."""
        with self._changed:
            self._has_idle_work = True
            self._changed.notify()

    def get(self, id: str) -> WorkbenchJob:
        """Return the job with this id."""
        if (job := self._jobs.get(id)) is None:
            raise RequestError(404, "That result is no longer kept. Explain the text again.")
        return job

    def cancel(self, job: WorkbenchJob) -> None:
        """Cancel a job, whether it is waiting or running."""
        with self._changed:
            job.cancel()
            if job in self._waiting:
                self._waiting.remove(job)
                job.state = "cancelled"

    def close(self) -> None:
        """Cancel every job and wait: a thread that is inside torch at the exit aborts Python."""
        with self._changed:
            self._closed = True
            for job in self._jobs.values():
                self.cancel(job)
            self._changed.notify()
        self._thread.join(10)

    def _run(self) -> None:
        while not self._closed:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._has_idle_work or self._closed)
                job = self._waiting.popleft() if self._waiting else None
                if job is None:
                    self._has_idle_work = False
            if job:
                job.run()
            elif not self._closed and self._idle_work():
                self.request_idle_work()
