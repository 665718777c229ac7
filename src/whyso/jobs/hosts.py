"""The interface of what holds a job's loaded models, and the host that is this process."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from whyso.core.errors import ModelError
from whyso.jobs.tasks import Explainers, TaskLost, no_heartbeat

_MAX_TIMER_SECONDS = 1e8  # A timer takes no more on some systems.

_Value = TypeVar("_Value")


class ModelHost:
    """A process that holds a job's explainers, and runs functions of them."""

    def call(
        self, function: Callable[..., _Value], *arguments: Any, timeout: float | None = None
    ) -> _Value | TaskLost:
        """Run `function(explainers, heartbeat, *arguments)`.

        The call is lost if the process dies, or if `timeout` seconds pass with no heartbeat.
        """
        raise NotImplementedError

    def call_or_raise(
        self, function: Callable[..., _Value], *arguments: Any, timeout: float | None = None
    ) -> _Value:
        """Run a function as `call` does, but raise a `ModelError` if the call is lost."""
        value = self.call(function, *arguments, timeout=timeout)
        if isinstance(value, TaskLost):
            raise ModelError(value.reason)
        return value

    def close(self) -> None:
        """Release the process, if it is not the caller's."""


class InProcessHost(ModelHost):
    """The caller's process. A call can time out only on the main thread, and on Unix."""

    def __init__(self, explainers: Explainers) -> None:
        self._explainers = explainers

    def call(
        self, function: Callable[..., _Value], *arguments: Any, timeout: float | None = None
    ) -> _Value | TaskLost:
        """Run the function here, and interrupt it with a signal if it times out."""
        is_main = threading.current_thread() is threading.main_thread()
        if timeout is None or not is_main or not hasattr(signal, "setitimer"):
            return function(self._explainers, no_heartbeat, *arguments)
        position = 0

        def heartbeat(at: int) -> None:
            nonlocal position
            position = at
            # It repeats, since the model may catch the first interruption.
            signal.setitimer(signal.ITIMER_REAL, min(timeout, _MAX_TIMER_SECONDS), 1)

        try:
            with _alarm_raises():
                heartbeat(0)
                return function(self._explainers, heartbeat, *arguments)
        except _TimedOut:
            return TaskLost.after_timeout(timeout, position)


class _TimedOut(KeyboardInterrupt):
    """A timeout, of a kind that nothing between the model and the host takes for a failure."""


@contextmanager
def _alarm_raises() -> Iterator[None]:
    """Make the timer's signal raise `_TimedOut`. The caller's own timer is paused."""

    def interrupt(*_: object) -> None:
        raise _TimedOut

    timer = signal.setitimer(signal.ITIMER_REAL, 0)
    handler = signal.signal(signal.SIGALRM, interrupt)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, *timer)
