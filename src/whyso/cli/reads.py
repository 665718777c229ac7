"""Detecting when a run reads a file that it is about to replace.

A user's script can open any file, so the options alone do not tell all of a run's inputs.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

from whyso.core.files import expand


class ReadWatcher:
    """Records which of some existing files this process opens, from now on.

    Attributes:
        opened: Those of the files that were opened, under any name.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        self.opened: list[Path] = []
        self._files = {path: expand(path).stat() for path in paths if expand(path).is_file()}
        if self._files:
            _watchers().add(self)
            with suppress(OSError):
                self.record(os.fstat(0))  # Standard input may come from one of them.

    def record(self, opened: os.stat_result) -> None:
        """Add a file that was opened to `opened`, if it is one of those that are watched."""
        for path, watched in self._files.items():
            if os.path.samestat(watched, opened):
                self.opened.append(path)


@cache
def _watchers() -> WeakSet[ReadWatcher]:
    """Return the watchers that are alive. An audit hook cannot be removed, so they share one."""
    watchers: WeakSet[ReadWatcher] = WeakSet()

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and watchers and not isinstance(arguments[0], int):
            with suppress(OSError, ValueError):
                opened = os.stat(arguments[0])  # noqa: PTH116 (it may be bytes)
                for watcher in [*watchers]:
                    watcher.record(opened)

    sys.addaudithook(on_event)
    return watchers
