"""Running any module without changing it, and taking its numbers out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import is_
from typing import Any

import numpy as np
import torch

from whyso.core.types import Floats

# Where a module keeps its children, buffers and hooks.
_REGISTRIES = ("_modules", "_buffers", "_forward_hooks")


class Snapshot:
    """The attributes of some objects, by reference. Leaving its block puts them back."""

    def __init__(self, objects: Iterable[object]) -> None:
        tables = [vars(each) for each in objects]
        tables += [
            own[key] for own in tables for key in _REGISTRIES if hasattr(own.get(key), "pop")
        ]
        self._saved = [(table, table.copy()) for table in tables]

    def changed(self) -> bool:
        """Whether any attribute has been set, added or deleted since."""
        return not all(_same(*pair) for pair in self._saved)

    def __enter__(self) -> "Snapshot":
        return self

    def __exit__(self, *error: object) -> None:
        for table, saved in self._saved:
            if not _same(table, saved):
                # Never emptied, since another thread may be reading it.
                table.update(saved)
                for key in table.keys() - saved.keys():
                    del table[key]


@contextmanager
def resting(module: Any, *, gradients: bool) -> Iterator[None]:
    """No dropout. Afterwards the module is as it was, even if its forward pass changed it."""
    parts = [*module.modules()]
    training = [each for each in parts if each.training]
    try:
        for each in training:
            each.training = False
        # Not inference mode: a buffer that a model caches in it could never be trained through.
        with Snapshot(parts), torch.inference_mode(False), torch.set_grad_enabled(gradients):
            yield
    finally:
        for each in training:
            each.training = True


def as_floats(tensor: torch.Tensor) -> Floats:
    return np.asarray(tensor.detach().cpu().double().numpy())


def _same(table: dict[Any, Any], saved: dict[Any, Any]) -> bool:
    return len(table) == len(saved) and all(map(is_, table.values(), saved.values()))
