"""Making Ctrl-C end an explanation early, as a time limit would."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from whyso.cli.messages import print_note
from whyso.core.context import StopSignal


@contextmanager
def stop_on_interrupt() -> Iterator[StopSignal]:
    """Yield a signal that the first Ctrl-C sets, once there can be a result. The second quits."""
    stop = StopSignal()
    previous = signal.getsignal(signal.SIGINT)
    in_main_thread = threading.current_thread() is threading.main_thread()
    if previous is not signal.default_int_handler or not in_main_thread:
        yield stop
        return

    def on_interrupt(*_: object) -> None:
        if not stop.armed:
            raise KeyboardInterrupt
        stop.set()
        signal.signal(signal.SIGINT, previous)
        # From a thread, since the signal may have come in the middle of a write to that stream.
        note = "finishing with the best answer so far. Press Ctrl-C again to quit."
        threading.Thread(target=print_note, args=[note]).start()

    signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)
