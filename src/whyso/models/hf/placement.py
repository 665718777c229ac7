"""Where a network runs, also when a `device_map` keeps some of its weights elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch

from whyso.models.torch.running import Snapshot


def device_of(network: Any) -> torch.device:
    """Return the device for a network's inputs. That of an offloaded weight, "meta", is none."""
    tensors = chain(network.parameters(), network.buffers())
    # With every weight offloaded, the network's hooks move its inputs from the processor.
    return next((each.device for each in tensors if not each.is_meta), torch.device("cpu"))


def is_offloaded(network: Any) -> bool:
    """Tell whether some weights are loaded only while their module runs."""
    return any(each.is_meta for each in network.parameters())


@contextmanager
def weights_loaded(module: Any) -> Iterator[None]:
    """Let a block read a module's own weights, even if they are offloaded."""
    if not any(each.is_meta for each in module.parameters(recurse=False)):
        yield
        return
    from accelerate.utils import align_module_device

    with Snapshot([module]), align_module_device(module):
        yield
