"""The locks by which threads that share a model take turns."""

import threading
from weakref import WeakValueDictionary

from whyso.core.model import Model

_locks: WeakValueDictionary[int, threading.RLock] = WeakValueDictionary()
_locks_guard = threading.Lock()


def lock_for(model: Model) -> threading.RLock:
    """Return the lock of the user's object behind a model."""
    return lock_on(model.source)


def lock_on(source: object) -> threading.RLock:
    """Return the one lock of an object. It lives for as long as someone refers to it."""
    with _locks_guard:
        return _locks.setdefault(id(source), threading.RLock())
