"""Running a module without changing it, and converting its tensors to arrays."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import is_
from typing import Any

import numpy as np
import torch
from torch.nn.modules.lazy import LazyModuleMixin

from whyso.core.memory import reporting_memory
from whyso.core.types import Floats

# The attributes in which any module keeps its children, parameters, buffers and hooks.
_REGISTRIES = [name for name, value in vars(torch.nn.Module()).items() if isinstance(value, dict)]


class Snapshot:
    """The attributes of some objects, by reference. Leaving its block restores them."""

    def __init__(self, objects: Iterable[object]) -> None:
        attributes = [vars(each) for each in objects]
        registries = [table.get(name) for table in attributes for name in _REGISTRIES]
        tables = attributes + [table for table in registries if isinstance(table, dict)]
        self._saved = [(table, table.copy()) for table in tables if table]
        self._empty = [table for table in tables if not table]  # Most are, and need no copy.

    def changed(self) -> bool:
        """Tell whether any attribute has been set, added or deleted since."""
        return any(self._empty) or not all(_is_same(*pair) for pair in self._saved)

    def __enter__(self) -> "Snapshot":
        return self

    def __exit__(self, *error: object) -> None:
        for table in filter(None, self._empty):
            table.clear()
        for table, saved in self._saved:
            if not _is_same(table, saved):
                # Never emptied, since another thread may be reading it.
                table.update(saved)
                for key in table.keys() - saved.keys():
                    del table[key]


@contextmanager
def eval_mode(module: Any, *, gradients: bool = False) -> Iterator[None]:
    """Switch dropout off for a block. Afterwards, undo that and what a forward pass changed.

    Raises:
        OutOfMemory: If the block runs out of memory, on any device.
    """
    layers = [*module.modules()]
    training = [layer for layer in layers if layer.training]
    # A lazy layer changes its class on its first pass, which cannot be undone.
    restorable = [layer for layer in layers if not isinstance(layer, LazyModuleMixin)]
    try:
        for layer in training:
            layer.training = False
        # Not inference mode: a buffer that a model caches in it could never be trained through.
        with (
            reporting_memory(),
            Snapshot(restorable),
            torch.inference_mode(False),
            torch.set_grad_enabled(gradients),
        ):
            yield
    finally:
        for layer in training:
            layer.training = True


def as_floats(tensor: torch.Tensor) -> Floats:
    """Convert a tensor on any device to a float64 array."""
    return np.asarray(tensor.detach().cpu().double().numpy())


def _is_same(table: dict[Any, Any], saved: dict[Any, Any]) -> bool:
    return len(table) == len(saved) and all(map(is_, table.values(), saved.values()))


def dtype_name(dtype: object) -> str:
    """Return the name of a torch number type, such as "float32"."""
    return str(dtype).removeprefix("torch.")
