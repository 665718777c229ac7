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

from whyso.views import palette
from whyso.views.text import one_line

DELAY = 1.0
_REFRESH = 0.2


class Progress:
    """Follows the work, and shows nothing. A display is a subclass that draws and clears."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._title = ""
        self._calls = self._planned = 0

    def expect(self, calls: int) -> None:
        """The number of calls that are planned so far."""
        self._planned = calls

    def advance(self, calls: int) -> None:
        """The number of calls that have been made."""
        self._calls = calls

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        """Show progress inside this block only, so that it never mixes with the caller's output."""
        self._title, self._calls, self._planned = one_line(title, 100), 0, 0
        with self._shown():
            yield

    @contextmanager
    def _shown(self) -> Iterator[None]:
        yield

    def _state(self) -> tuple[str, float]:
        planned = max(self._planned, self._calls)
        calls = f" · {self._calls:,} of {planned:,} calls" if self._planned else ""
        seconds = time.monotonic() - self._started
        return f"{self._title}{calls} · {seconds:.0f} s", self._calls / planned if calls else 0.0


class _Timed(Progress):
    """Draws from a thread, so that the clock runs on during a slow call or a download."""

    @contextmanager
    def _shown(self) -> Iterator[None]:
        finished = threading.Event()

        def keep_drawing() -> None:
            pause = max(_REFRESH / 4, self._started + DELAY - time.monotonic())
            while not finished.wait(pause):
                self._draw(*self._state())
                pause = _REFRESH

        thread = threading.Thread(target=copy_context().run, args=[keep_drawing], daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()
            self._clear()

    def _draw(self, text: str, done: float) -> None:
        raise NotImplementedError

    def _clear(self) -> None:
        raise NotImplementedError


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
        from whyso.views.html import progress_bar

        self._show({"text/html": progress_bar(text, done), "text/plain": text})

    def _clear(self) -> None:
        if self._handle:
            self._show({"text/html": "", "text/plain": ""})

    def _show(self, content: dict[str, str]) -> None:
        if self._handle:
            self._handle.update(content, raw=True)
        else:
            display = import_module("IPython.display").display
            self._handle = display(content, raw=True, display_id=True)


def new_progress() -> Progress:
    """The display that suits where we run: none in a pipe, or with WHYSO_PROGRESS=0."""
    if os.environ.get("WHYSO_PROGRESS") == "0":
        return Progress()
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _NotebookProgress()
    on_terminal = getattr(sys.stderr, "isatty", bool)()
    return _TerminalProgress() if on_terminal else Progress()
