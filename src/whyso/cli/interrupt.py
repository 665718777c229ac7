"""Ctrl-C as a time limit."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from whyso.cli.messages import tell

if TYPE_CHECKING:
    from whyso.core.context import StopSignal


@contextmanager
def stopping_early() -> Iterator["StopSignal"]:
    """The first Ctrl-C sets the event, and asks for the best answer so far. The second quits."""
    from whyso.core.context import StopSignal

    stop = StopSignal()
    usual = signal.getsignal(signal.SIGINT)
    if (
        usual is not signal.default_int_handler
        or threading.current_thread() != threading.main_thread()
    ):
        yield stop
        return

    def asked(*_: object) -> None:
        if not stop.armed:
            raise KeyboardInterrupt
        stop.set()
        signal.signal(signal.SIGINT, usual)
        # Not from here: the signal may have come in the middle of a write to the same stream.
        note = "finishing with the best answer so far. Press Ctrl-C again to quit."
        threading.Thread(target=tell, args=[note]).start()

    signal.signal(signal.SIGINT, asked)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, usual)
