"""Progress on a terminal or in a notebook, for work that takes longer than a second."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from importlib import import_module
from typing import Any

from whyso.core.progress import Progress
from whyso.formatting import one_line
from whyso.views import palette

DELAY = 1.0
_REFRESH = 0.2
_LOG_PAUSE = 30.0


class _Timed(Progress):
    """A display that draws from a thread, so that its clock runs on during a slow call."""

    _pause = _REFRESH

    def __init__(self) -> None:
        super().__init__()
        self._started = time.monotonic()
        self._title, self._noun, self._begun = "", "calls", self._started

    @contextmanager
    def step(self, title: str, noun: str = "calls") -> Iterator[None]:
        """Where it counts anything but calls, the plan is firm, and the time left is shown."""
        self._title, self._noun, self._begun = one_line(title, 100), noun, time.monotonic()
        with super().step(title, noun), self._shown():
            yield

    def _state(self) -> tuple[str, float]:
        planned = max(self.planned, self.done)
        calls = f" · {self.done:,} of {planned:,} {self._noun}" if self.planned else ""
        done, now = self.done / planned if calls else 0.0, time.monotonic()
        clock = f"{now - self._started:.0f} s"
        if done and self._noun != "calls":
            clock = f"{duration((now - self._begun) * (1 / done - 1))} left"
        return f"{self._title}{calls} · {clock}", done

    def tell(self, message: str) -> None:
        print(f"whyso: {one_line(message, 2_000)}", file=sys.stderr, flush=True)

    @contextmanager
    def _shown(self) -> Iterator[None]:
        finished = threading.Event()

        def keep_drawing() -> None:
            pause = self._first_pause()
            while not finished.wait(pause):
                self._draw(*self._state())
                pause = self._pause

        thread = threading.Thread(target=copy_context().run, args=[keep_drawing], daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()
            self._clear()

    def _first_pause(self) -> float:
        return max(_REFRESH / 4, self._started + DELAY - time.monotonic())

    def _draw(self, text: str, done: float) -> None:
        raise NotImplementedError

    def _clear(self) -> None:
        raise NotImplementedError


class _LoggedProgress(_Timed):
    _pause = _LOG_PAUSE

    def _first_pause(self) -> float:
        return self._pause

    def _draw(self, text: str, done: float) -> None:
        self.tell(text.replace(" · ", ", "))

    def _clear(self) -> None:
        """A log keeps its lines."""


class _TerminalProgress(_Timed):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        super().__init__()
        self._live = Live(
            console=Console(stderr=True, force_jupyter=False),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def tell(self, message: str) -> None:
        self._live.console.out(f"whyso: {one_line(message, 2_000)}", highlight=False)

    def _draw(self, text: str, done: float) -> None:
        from rich.text import Text

        filled = round(16 * done)
        bar = ("#" * filled, "." * (16 - filled))
        if not self._live.console.options.ascii_only:
            bar = ("━" * filled, "─" * (16 - filled))
        line = Text.assemble((bar[0], palette.SUPPORTS), (bar[1], "dim"), f" {text}")
        line.no_wrap, line.overflow = True, "ellipsis"
        self._live.update(line)
        self._live.start()
        self._live.refresh()

    def _clear(self) -> None:
        self._live.stop()


class _NotebookProgress(_Timed):
    _handle: Any = None

    def _draw(self, text: str, done: float) -> None:
        from whyso.views.html import render

        bar = render("progress.html", text=text, done=done)
        self._show({"text/html": bar, "text/plain": text})

    def _clear(self) -> None:
        if self._handle:
            self._show({"text/html": "", "text/plain": ""})

    def _show(self, content: dict[str, str]) -> None:
        if self._handle:
            self._handle.update(content, raw=True)
        else:
            display = import_module("IPython.display").display
            self._handle = display(content, raw=True, display_id=True)


def duration(seconds: float) -> str:
    """In the unit that a person would use."""
    for unit, length in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


def new_progress(*, lasting: bool = False) -> Progress:
    """The display that suits where we run: none with WHYSO_PROGRESS=0.

    In a pipe there is none either, but a lasting job writes a line now and then.
    """
    if os.environ.get("WHYSO_PROGRESS") == "0":
        return Progress()
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _NotebookProgress()
    on_terminal = getattr(sys.stderr, "isatty", bool)()
    return _TerminalProgress() if on_terminal else _LoggedProgress() if lasting else Progress()
