"""The hosts of a job's loaded models: this process, or a child that can be killed and replaced.

An executor cannot serve as that child: it has no time limit for a running task, and no way for a
task to say which of its inputs is under way.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import cloudpickle
from loky.backend import get_context

from whyso.api.sources import origin_of
from whyso.core.errors import Cancelled, Error, ModelError, cause
from whyso.jobs.profiles import (
    ModelProfile,
    describe_changes,
    fingerprint_of,
    library_versions,
    predictions_agree,
)
from whyso.jobs.tasks import Explainers, Heartbeat, PredictTask, TaskLost, TaskResult, no_heartbeat

_MAX_TIMER_SECONDS = 1e8  # A timer takes no more on some systems.
_POLL_SECONDS = 0.2  # Between two looks at whether the other process is alive.
_HEARTBEAT_SECONDS = 0.02  # The least time between two heartbeats for one input.
_EXIT_SECONDS = 5  # What an idle worker has to end by itself.
_START_LOCK = threading.Lock()  # Starting a child changes settings of the whole process.

_Value = TypeVar("_Value")
HostFunction: TypeAlias = Callable[[Explainers, Heartbeat], _Value]
ExplainerLoader: TypeAlias = Callable[[], Explainers]


class ModelHost:
    """A process that holds a job's explainers, and runs functions of them."""

    def call(self, function: HostFunction[_Value], timeout: float | None) -> _Value | TaskLost:
        """Run a function. It is lost if the process dies, or after `timeout` with no heartbeat."""
        raise NotImplementedError

    def call_or_raise(self, function: HostFunction[_Value], timeout: float | None = None) -> _Value:
        """Run a function as `call` does, but raise a `ModelError` if the call is lost."""
        value = self.call(function, timeout)
        if isinstance(value, TaskLost):
            raise ModelError(value.reason)
        return value

    def close(self) -> None:
        """Release the process, if it is not the caller's."""


class InProcessHost(ModelHost):
    """The caller's process. A call times out by a signal, so only on the main thread of Unix."""

    def __init__(self, explainers: Explainers) -> None:
        self._explainers = explainers

    def call(self, function: HostFunction[_Value], timeout: float | None) -> _Value | TaskLost:
        is_main = threading.current_thread() is threading.main_thread()
        if timeout is None or not is_main or not hasattr(signal, "setitimer"):
            return function(self._explainers, no_heartbeat)
        position = 0

        def heartbeat(at: int) -> None:
            nonlocal position
            position = at
            # It repeats, since the model may catch the first interruption.
            signal.setitimer(signal.ITIMER_REAL, min(timeout, _MAX_TIMER_SECONDS), 1)

        try:
            with _alarm_raises():
                heartbeat(0)
                return function(self._explainers, heartbeat)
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


class Calibration(NamedTuple):
    """A model, the first task that it answered whole, and that task's result."""

    profile: ModelProfile
    task: PredictTask
    result: TaskResult


@dataclass(frozen=True)
class WorkerCheck:
    """The library versions, the models and the answers that a worker must have."""

    calibrations: Sequence[Calibration]
    versions: dict[str, str]

    @property
    def timeout(self) -> float | None:
        """The seconds between heartbeats: ten times what the very first calls were allowed."""
        timeouts = [each.task.timeout for each in self.calibrations]
        return None if None in timeouts else 10 * max(filter(None, timeouts))

    def run(self, explainers: Explainers, heartbeat: Heartbeat) -> None:
        """Raise a `ModelError` if this process would give other results."""
        models = [explainer.model for explainer in explainers]
        changes = [describe_changes(self.versions, library_versions(m.info for m in models))]
        for model, (profile, task, before) in zip(models, self.calibrations, strict=True):
            if origin_of(model):
                changes.append(describe_changes(profile.fingerprint, fingerprint_of(model)))
            now = task.run(explainers, heartbeat).values
            if not predictions_agree(before.values, now, profile.info.runtime.jitter):
                changes.append("the model's scores differ")
        if change := next(filter(None, changes), None):
            raise ModelError(
                f"A worker would give other results than this machine: {change}. Give every worker "
                "the same model and libraries, and turn off any randomness in the model."
            )


class WorkerProcess(ModelHost):
    """A child process that starts at the first call, and again after a call was lost.

    It is a new interpreter, to which `load` is sent; or with `fork`, a copy of this process.
    `check` runs after each start.
    """

    def __init__(
        self, load: ExplainerLoader, check: WorkerCheck | None = None, *, fork: bool = False
    ) -> None:
        self.check = check
        self._load, self._fork = load, fork
        self._process: Any = None
        self._connection: Any = None
        self._busy = threading.Lock()
        self._closed = False

    def call(self, function: HostFunction[_Value], timeout: float | None) -> _Value | TaskLost:
        with self._busy:
            if self._process is None:
                self._start()
            reply: _Value | TaskLost = self._request(function, timeout)
            return reply

    def close(self) -> None:
        """End the child, from any thread. A call that is under way raises `Cancelled`."""
        self._closed = True
        with self._busy:
            if self._process is not None:
                with suppress(OSError):
                    self._connection.send_bytes(b"")
                self._process.join(_EXIT_SECONDS)  # So that the model's own files are flushed.
                self._kill()

    def _start(self) -> None:
        if self._closed:
            raise Cancelled("The job has ended.")
        context: Any = multiprocessing.get_context("fork") if self._fork else get_context("loky")
        load = self._load if self._fork else cloudpickle.dumps(self._load)
        with _START_LOCK, _allow_children(), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # Of forking with other threads.
            self._connection, child_end = context.Pipe()
            process = context.Process(target=_serve, args=(child_end, os.getpid(), load))
            process.start()
            self._process = process
            child_end.close()
        try:
            if lost := self._request(None, None):
                raise ModelError(f"The model could not be loaded. {lost.reason}")
            if self.check and (lost := self._request(self.check.run, self.check.timeout)):
                raise ModelError(
                    f"A new worker failed on rows that the model answered before. {lost.reason} "
                    "What was finished is kept. If memory is short, run again with fewer workers."
                )
        except BaseException:
            self._kill()
            raise

    def _request(self, request: HostFunction[Any] | None, timeout: float | None) -> Any:
        """Send a request, and return its value. With None, wait until the child has loaded."""
        try:
            if request is not None:
                self._connection.send_bytes(cloudpickle.dumps(request))
            reply = self._receive(timeout)
        except (EOFError, OSError):
            self._process.join(_EXIT_SECONDS)
            reply = TaskLost(_describe_exit(self._process.exitcode))
        except BaseException:
            self._kill()
            raise
        if isinstance(reply, TaskLost):
            self._kill()
        if isinstance(reply, BaseException):
            raise reply
        return reply

    def _receive(self, timeout: float | None) -> Any:
        """Wait for a reply. The heartbeats before it are bare integers."""
        position, last_heard = 0, time.monotonic()
        while not self._closed:
            if self._connection.poll(_POLL_SECONDS):
                message = cloudpickle.loads(self._connection.recv_bytes())
                if not isinstance(message, int):
                    return message[0]
                position, last_heard = message, time.monotonic()
            elif not self._process.is_alive():  # A child of its own may hold the pipe open.
                raise EOFError
            elif timeout is not None and time.monotonic() - last_heard > timeout:
                return TaskLost.after_timeout(timeout, position)
        raise Cancelled("The job has ended.")

    def _kill(self) -> None:
        """Kill the child, and the processes that the model started."""
        process, self._process = self._process, None
        if process is None:
            return
        if hasattr(os, "killpg"):
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        if process.is_alive():
            with suppress(OSError):
                os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        process.join()
        self._connection.close()


@contextmanager
def _allow_children() -> Iterator[None]:
    """Let a daemon, such as a Dask worker, start a child. Ours end with it, and leave no orphan."""
    current = multiprocessing.current_process()
    daemon, current.daemon = current.daemon, False
    try:
        yield
    finally:
        current.daemon = daemon


def _describe_exit(status: int | None) -> str:
    if status is not None and status >= 0:
        return f"The model ended its process, with exit status {status}. It must not exit."
    how = f" by signal {-status}" if status else ""
    return f"The model's process was killed{how}: it may lack memory, or the model may crash."


def _serve(connection: Any, parent: int, load: ExplainerLoader | bytes) -> None:
    """Run in the child: load the models, and answer requests until an empty one comes."""
    _set_up_child(parent)
    if isinstance(load, bytes):
        os.dup2(2, 1)  # Standard output is for the job's result.
    explainers: list[Any] = []
    last_position, last_sent = 0, 0.0

    def heartbeat(position: int) -> None:
        nonlocal last_position, last_sent
        if position != last_position or time.monotonic() - last_sent > _HEARTBEAT_SECONDS:
            last_position, last_sent = position, time.monotonic()
            connection.send_bytes(cloudpickle.dumps(position))

    def load_explainers() -> None:
        explainers.extend((cloudpickle.loads(load) if isinstance(load, bytes) else load)())

    with suppress(EOFError, OSError):
        connection.send_bytes(_pickled_reply(load_explainers))
        while request := connection.recv_bytes():
            function = cloudpickle.loads(request)
            last_position, last_sent = 0, time.monotonic()
            connection.send_bytes(_pickled_reply(function, explainers, heartbeat))
    gc.freeze()  # A last collection takes seconds with torch.


def _pickled_reply(function: Callable[..., object], *arguments: object) -> bytes:
    """Call a function, and pickle its value or its error in a tuple, which no heartbeat is."""
    try:
        return bytes(cloudpickle.dumps((function(*arguments),)))
    except BaseException as error:
        if not isinstance(error, Error | KeyboardInterrupt):
            error = ModelError(f"The model failed with {cause(error)}. Fix it first.")
        error.add_note(traceback.format_exc())
        return bytes(cloudpickle.dumps((error,)))
    finally:
        sys.stdout.flush()


def _set_up_child(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when the parent does."""

    def watch_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    os.environ.update(WHYSO_PROGRESS="0", TOKENIZERS_PARALLELISM="false")
    gc.set_threshold(100_000, 20, 50)  # The usual collections take a third of torch's import.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # So that it can still write to a terminal.
    threading.Thread(target=watch_parent, daemon=True).start()
