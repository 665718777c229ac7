"""Thread-safe use of what torch and transformers keep for the whole process."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
import transformers

# While it builds a network, transformers changes torch's defaults for every thread.
_LOCK = threading.RLock()


@contextmanager
def quiet() -> Iterator[None]:
    """Hide what transformers logs in this thread, short of errors. whyso has its own warnings."""
    thread = threading.get_ident()

    def is_shown(record: logging.LogRecord) -> bool:
        return record.thread != thread or record.levelno >= logging.ERROR

    with ExitStack() as stack:
        for handler in transformers.logging.get_logger().handlers:
            handler.addFilter(is_shown)
            stack.callback(handler.removeFilter, is_shown)
        yield


@contextmanager
def loading() -> Iterator[None]:
    """Let one thread at a time load or build networks, quietly and without progress bars."""
    with _LOCK, quiet(), ExitStack() as stack:
        if transformers.logging.is_progress_bar_enabled():
            transformers.logging.disable_progress_bar()
            stack.callback(transformers.logging.enable_progress_bar)
        yield


@contextmanager
def seeded(seed: int = 0) -> Iterator[None]:
    """As `loading`, with random weights drawn from `seed`. The user's generator stays as it was."""
    with loading(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
