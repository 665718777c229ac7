"""Letting a quick request use a model ahead of the background work that is using it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from whyso.core.locks import lock_for
from whyso.core.model import Model
from whyso.core.progress import Progress


class PriorityGate:
    """Holds background work back while quick requests are waiting for a model, or using it."""

    def __init__(self) -> None:
        self.requests: list[threading.Condition] = []

    @contextmanager
    def priority(self, model: Model) -> Iterator[None]:
        """Hold a model's lock from the next moment at which background work gives way."""
        request = threading.Condition(lock_for(model))
        self.requests.append(request)
        with request:
            try:
                yield
            finally:
                self.requests.remove(request)
                request.notify_all()

    def give_way(self) -> None:
        """Wait until no quick request is left. It must not be called within `priority`."""
        while first := self.requests[:1]:
            # Waiting on a condition releases the model's lock, however deeply it is held.
            with (request := first[0]):
                while request in self.requests:
                    request.wait()


class BackgroundProgress(Progress):
    """The progress of background work, which gives way after every batch and within one."""

    def __init__(self, gate: PriorityGate) -> None:
        super().__init__()
        self._gate, self.pause = gate, gate.give_way

    def advance(self, count: int) -> None:
        """Count the finished calls, and give way."""
        super().advance(count)
        self._gate.give_way()
