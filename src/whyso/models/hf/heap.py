"""Handing freed memory back to the system."""

import ctypes
import sys
import time

_SECONDS_APART = 30.0  # The next batch pays to get the pages back.
# Only glibc has it, and only glibc needs it.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_last = time.monotonic()


def trim_now_and_then() -> None:
    """Torch caches a small kernel per shape, which pins the large freed blocks around it."""
    global _last
    if _trim and time.monotonic() - _last > _SECONDS_APART:
        _trim(0)
        _last = time.monotonic()
