"""Long work, one job at a time, with drafts as it goes."""

import secrets
import threading
import traceback
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from whyso.core.errors import Cancelled, Error, cause
from whyso.core.explanation import Explanation
from whyso.core.game import Game
from whyso.core.model import Model
from whyso.core.progress import Progress
from whyso.web.guard import Refusal

MOST_WAITING = 4
_KEPT = 16


@dataclass(frozen=True)
class Revision:
    result: Any
    game: Game | None = None  # With the game and its model, the result can be edited.
    model: Model | None = None


class Task(Progress):
    """It watches its own work: that is where it takes drafts, gives way, and is cancelled."""

    def __init__(
        self, work: Callable[[Progress], object], give_way: Callable[[], None], *, drafts: bool
    ) -> None:
        super().__init__()
        self._work, self._give_way, self.pause = work, give_way, give_way
        self.id, self.wants_drafts = secrets.token_hex(8), drafts
        self.state: Literal["waiting", "running", "done", "cancelled", "failed"] = "waiting"
        self.revisions: list[Revision] = []
        self.error: str | None = None
        self._cancelled = threading.Event()

    @property
    def counts(self) -> tuple[int, int]:
        return self.done, max(self.planned, self.done)

    @property
    def has_ended(self) -> bool:
        return self.state not in ("waiting", "running")

    def cancel(self) -> None:
        self._cancelled.set()

    def advance(self, calls: int) -> None:
        super().advance(calls)
        self._give_way()
        if self._cancelled.is_set():
            raise Cancelled("Cancelled.")

    def show(self, why: Explanation, game: Game, model: Model) -> None:
        self.revisions.append(Revision(why, game, model))

    def run(self) -> None:
        try:
            self.state = "running"
            self.advance(0)
            result = self._work(self)
            if not (self.revisions and self.revisions[-1].result is result):
                self.revisions.append(Revision(result))
            self.state = "done"
        except Cancelled:
            self.state = "cancelled"
        except Error as error:
            self.error, self.state = str(error), "failed"
        except Exception as error:  # One job's fault must not end the server.
            traceback.print_exc()
            self.error = f"whyso failed ({cause(error)}). The terminal has the details."
            self.state = "failed"


class Jobs:
    """`idle` does a little work while no job waits, and tells whether any is left."""

    def __init__(self, idle: Callable[[], bool]) -> None:
        self._tasks: dict[str, Task] = {}
        self._queue, self._changed, self._idle = deque[Task](), threading.Condition(), idle
        self._closed = self._has_idle_work = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def add(self, task: Task) -> None:
        with self._changed:
            if len(self._queue) >= MOST_WAITING:
                raise Refusal(
                    429, f"{MOST_WAITING} explanations are waiting already. Try again in a moment."
                )
            ended = [key for key, own in self._tasks.items() if own.has_ended]
            for key in ended[:-_KEPT]:
                del self._tasks[key]
            self._tasks[task.id] = task
            self._queue.append(task)
            self._changed.notify()

    def wake(self) -> None:
        """Have `idle` called again."""
        with self._changed:
            self._has_idle_work = True
            self._changed.notify()

    def get(self, id: str) -> Task:
        if (task := self._tasks.get(id)) is None:
            raise Refusal(404, "That result is no longer kept. Explain the text again.")
        return task

    def cancel(self, task: Task) -> None:
        with self._changed:
            task.cancel()
            if task in self._queue:
                self._queue.remove(task)
                task.state = "cancelled"

    def close(self) -> None:
        """A thread that is inside torch when Python exits would abort the process."""
        with self._changed:
            self._closed = True
            for task in [*self._tasks.values()]:
                self.cancel(task)
            self._changed.notify()
        self._thread.join(10)

    def _work(self) -> None:
        while not self._closed:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._has_idle_work or self._closed)
                task = self._queue.popleft() if self._queue else None
                self._has_idle_work &= task is not None
            if task:
                task.run()
            elif not self._closed and self._idle():
                self.wake()
