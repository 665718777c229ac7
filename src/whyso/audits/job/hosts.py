"""Where an audit's models run: in this process, or in a worker that can be stopped and replaced."""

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
from typing import Any, Protocol, TypeAlias, TypeVar

import cloudpickle
from loky.backend import get_context

from whyso.api.explainer import Explainer
from whyso.audits.job.tasks import Heartbeat, Lost
from whyso.core.errors import Cancelled, Error, ModelError, cause

_POLL = 0.2  # Seconds between two looks at whether the other process is alive.
_HEARTBEAT = 0.02  # The least seconds between two heartbeats for one input.
_EXIT = 5  # The seconds that an idle worker has to end by itself.
_LONGEST = 1e8  # Seconds. A timer takes no more on some systems.
_starting = threading.Lock()

_Value = TypeVar("_Value")
Loader: TypeAlias = Callable[[], Sequence[Explainer]]
Check: TypeAlias = Callable[[Sequence[Explainer], Heartbeat], None]


class Host(Protocol):
    def call(
        self, function: Callable[..., _Value], *arguments: Any, timeout: float | None = None
    ) -> _Value | Lost:
        """Run function(jobs, heartbeat, *arguments), with `timeout` seconds between heartbeats."""

    def close(self) -> None: ...


class InProcess:
    """The caller's process. A call can be interrupted only on the main thread, and on Unix."""

    def __init__(self, jobs: Sequence[Explainer]) -> None:
        self._jobs = jobs

    def call(
        self, function: Callable[..., _Value], *arguments: Any, timeout: float | None = None
    ) -> _Value | Lost:
        is_main = threading.current_thread() is threading.main_thread()
        if timeout is None or not is_main or not hasattr(signal, "setitimer"):
            return function(self._jobs, lambda _: None, *arguments)
        position = 0

        def heartbeat(at: int) -> None:
            nonlocal position
            position = at
            # It repeats, since the model may catch the first interruption.
            signal.setitimer(signal.ITIMER_REAL, min(timeout, _LONGEST), 1)

        try:
            with _interrupting():
                heartbeat(0)
                return function(self._jobs, heartbeat, *arguments)
        except _TimedOut:
            return _timed_out(timeout, position)

    def close(self) -> None:
        """It holds nothing."""


class Worker:
    """A process of its own, which starts at the first call, and again after it was lost.

    It is a new interpreter, to which `load` is sent; or with `fork`, a copy of this process.
    `check` runs after each start, for at most `check_timeout` seconds between heartbeats.
    """

    def __init__(
        self,
        load: Loader,
        *,
        fork: bool = False,
        check: Check | None = None,
        check_timeout: float | None = None,
    ) -> None:
        self.check, self.check_timeout = check, check_timeout
        self._load, self._fork = load, fork
        self._process: Any = None
        self._connection: Any = None
        self._busy = threading.Lock()
        self._closed = False

    def call(
        self, function: Callable[..., _Value], *arguments: Any, timeout: float | None = None
    ) -> _Value | Lost:
        with self._busy:
            if self._process is None:
                self._start()
            reply: _Value | Lost = self._ask((function, arguments), timeout)
            return reply

    def close(self) -> None:
        """From any thread. A call that is under way ends with `Cancelled`."""
        self._closed = True
        with self._busy:
            if self._process is not None:
                with suppress(OSError):
                    self._connection.send_bytes(b"")
                self._process.join(_EXIT)  # So that the model's own files are flushed.
                self._kill()

    def _start(self) -> None:
        if self._closed:
            raise Cancelled("The audit has ended.")
        context: Any = multiprocessing.get_context("fork") if self._fork else get_context("loky")
        load = self._load if self._fork else cloudpickle.dumps(self._load)
        with _starting, _may_have_children(), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # Of forking with other threads.
            self._connection, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, os.getpid(), load))
            process.start()
            self._process = process
            theirs.close()
        try:
            if isinstance(lost := self._ask(None, None), Lost):
                raise ModelError(f"The model could not be loaded. {lost.reason}")
            if self.check and (lost := self._ask((self.check, ()), self.check_timeout)):
                raise ModelError(
                    f"A new worker failed on rows that the model answered before. {lost.reason} "
                    "What was finished is kept. If memory is short, run again with fewer workers."
                )
        except BaseException:
            self._kill()
            raise

    def _ask(self, request: object, timeout: float | None) -> Any:
        """With no request, wait for the reply that the worker gives once it has loaded."""
        try:
            if request is not None:
                self._connection.send_bytes(cloudpickle.dumps(request))
            reply = self._reply(timeout)
        except (EOFError, OSError):
            self._process.join(_EXIT)
            reply = Lost(_death(self._process.exitcode))
        except BaseException:
            self._kill()
            raise
        if isinstance(reply, Lost):
            self._kill()
            return reply
        value, error = reply
        if error is not None:
            raise error
        return value

    def _reply(self, timeout: float | None) -> Any:
        position, heard = 0, time.monotonic()
        while not self._closed:
            if self._connection.poll(_POLL):
                if not isinstance(message := cloudpickle.loads(self._connection.recv_bytes()), int):
                    return message
                position, heard = message, time.monotonic()
            elif not self._process.is_alive():  # A child of its own may hold the pipe open.
                raise EOFError
            elif timeout is not None and time.monotonic() - heard > timeout:
                return _timed_out(timeout, position)
        raise Cancelled("The audit has ended.")

    def _kill(self) -> None:
        """With the processes that the model started."""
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


class _TimedOut(KeyboardInterrupt):
    """Nothing between the model and the host takes this for the model's own error."""


@contextmanager
def _interrupting() -> Iterator[None]:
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


@contextmanager
def _may_have_children() -> Iterator[None]:
    """A daemon, such as a Dask worker, may start none for fear of orphans. Ours end with it."""
    current = multiprocessing.current_process()
    daemon, current.daemon = current.daemon, False
    try:
        yield
    finally:
        current.daemon = daemon


def _timed_out(timeout: float, position: int) -> Lost:
    reason = (
        f"The model gave no answer within {timeout:.4g} seconds. If it needs longer, set "
        "row_timeout= or --row-timeout."
    )
    return Lost(reason, timed_out=True, position=position)


def _death(status: int | None) -> str:
    if status is not None and status >= 0:
        return f"The model ended its process, with exit status {status}. It must not exit."
    how = f" by signal {-status}" if status else ""
    return f"The model's process was killed{how}: it may lack memory, or the model may crash."


def _serve(connection: Any, parent: int, load: Loader | bytes) -> None:
    """The life of a worker: load the models, and answer requests until an empty one comes."""
    _detach(parent)
    if isinstance(load, bytes):
        os.dup2(2, 1)  # Standard output is for the audit's result.
    jobs: list[Explainer] = []
    last = (0, 0.0)

    def heartbeat(position: int) -> None:
        nonlocal last
        if position != last[0] or time.monotonic() - last[1] > _HEARTBEAT:
            last = position, time.monotonic()
            connection.send_bytes(cloudpickle.dumps(position))

    def load_jobs(*_: object) -> None:
        jobs.extend((cloudpickle.loads(load) if isinstance(load, bytes) else load)())

    request: Any = load_jobs, ()
    with suppress(EOFError, OSError):
        while request:
            last = (0, time.monotonic())
            connection.send_bytes(_outcome(request[0], jobs, heartbeat, *request[1]))
            request = (content := connection.recv_bytes()) and cloudpickle.loads(content)
    gc.freeze()  # A last collection takes seconds with torch.


def _outcome(function: Callable[..., object], *arguments: object) -> bytes:
    """A call's value and its error, one of which is None."""
    try:
        return bytes(cloudpickle.dumps((function(*arguments), None)))
    except BaseException as error:
        known = isinstance(error, Error | KeyboardInterrupt)
        sent = (
            error if known else ModelError(f"The model failed with {cause(error)}. Fix it first.")
        )
        sent.add_note(traceback.format_exc())
        return bytes(cloudpickle.dumps((None, sent)))
    finally:
        sys.stdout.flush()


def _detach(parent: int) -> None:
    """Leave Ctrl-C to the job, and end when the job does."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL)
        os._exit(1)

    os.environ.update(WHYSO_PROGRESS="0", TOKENIZERS_PARALLELISM="false")
    gc.set_threshold(100_000, 20, 50)  # The usual collections take a third of torch's import.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # So that it can still write to a terminal.
    threading.Thread(target=watch, daemon=True).start()
