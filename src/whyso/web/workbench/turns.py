"""Letting a quick question go ahead of a long explanation on the same model."""

import copy
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from whyso.core.locks import lock_for
from whyso.core.model import Model, Streams

_PROMPTS = 4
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


def yielding(model: Model, pause: Callable[[], None]) -> Model:
    """On a processor, a network's usual batch would keep a question waiting for a second."""
    info = model.info
    if not info.size or info.device != "cpu":
        return model
    twin: Any = copy.copy(model)
    rows = info.batch_size if isinstance(model, Streams) else min(info.batch_size, _PROMPTS)
    twin.info = replace(info, batch_size=rows, pause=pause)
    assert isinstance(twin, Model)
    return twin
