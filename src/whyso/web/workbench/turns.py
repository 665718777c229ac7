"""Letting a quick question go ahead of a long explanation on the same model."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from whyso.core.locks import lock_for
from whyso.core.model import Model

_ahead = ContextVar("ahead", default=False)


class Turns:
    def __init__(self, model: Model) -> None:
        self._changed, self._waiting = threading.Condition(lock_for(model)), list[None]()

    @contextmanager
    def ahead(self) -> Iterator[None]:
        self._waiting.append(None)
        with self._changed:
            token = _ahead.set(True)
            try:
                yield
            finally:
                _ahead.reset(token)
                self._waiting.pop()
                self._changed.notify_all()

    def give_way(self) -> None:
        """Waiting frees the model's lock, however deeply it is held."""
        if self._waiting and not _ahead.get():
            with self._changed:
                self._changed.wait_for(lambda: not self._waiting)
