"""Limiting numerical libraries to one thread, so that results do not depend on the machine."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Run a block with BLAS, OpenMP and torch on one thread.

    How a sum is split among threads changes its last digits, and a sample may turn on those.
    """
    torch: Any = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else 1
    with _controller(len(sys.modules)).limit(limits=1), ExitStack() as stack:
        if torch:
            stack.callback(torch.set_num_threads, threads)
            torch.set_num_threads(1)
        yield


@lru_cache(maxsize=1)
def _controller(module_count: int) -> Any:
    """Find the loaded libraries. That takes milliseconds, so it is redone only after an import."""
    return ThreadpoolController()
