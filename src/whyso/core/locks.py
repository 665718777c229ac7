"""Threads that share a model take turns."""

import threading
from weakref import WeakValueDictionary

from whyso.core.model import Model

_locks: WeakValueDictionary[int, threading.RLock] = WeakValueDictionary()
_locks_guard = threading.Lock()


def lock_for(model: Model) -> threading.RLock:
    """The lock shared by all who use this model's source."""
    return lock_on(model.source)


def lock_on(source: object) -> threading.RLock:
    """One for each object of the user's. It lives while someone holds it."""
    with _locks_guard:
        return _locks.setdefault(id(source), threading.RLock())
