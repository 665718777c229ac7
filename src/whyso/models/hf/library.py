"""What torch and transformers keep for the whole process, borrowed safely by any thread."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import transformers

# While it builds a network, the library changes torch's defaults for every thread.
BUILDING = threading.RLock()

_silence, _silence_guard = ExitStack(), threading.Lock()
_quiet_blocks = 0


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back the library's reports and bars: whyso has its own warnings and progress."""
    global _quiet_blocks
    # The blocks of two threads need not nest, so the first one silences and the last restores.
    with _silence_guard:
        if not _quiet_blocks:
            _silence.enter_context(_silenced())
        _quiet_blocks += 1
    try:
        yield
    finally:
        with _silence_guard:
            _quiet_blocks -= 1
            if not _quiet_blocks:
                _silence.close()


@contextmanager
def building(seed: int) -> Iterator[None]:
    """What is drawn in it (a new network's weights) is alike each time. The seed stays."""
    with BUILDING, quiet(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def _silenced() -> Iterator[None]:
    logging: Any = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
