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
_HOOKED = "_output_capturing_hooks_installed"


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
    """To make a network: its random weights are alike each time, and the user's seed stays."""
    with BUILDING, quiet(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def reporting(network: Any) -> Iterator[None]:
    """To ask for states or attention. The library hooks the network for that, and never unhooks."""
    before = [(each, {*each._forward_hooks}, _HOOKED in vars(each)) for each in network.modules()]
    try:
        yield
    finally:
        for module, hooks, was_hooked in before:
            for key in module._forward_hooks.keys() - hooks:
                del module._forward_hooks[key]
            if not was_hooked:
                vars(module).pop(_HOOKED, None)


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
