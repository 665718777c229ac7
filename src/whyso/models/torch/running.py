"""Running any module without changing it, and taking its numbers out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from whyso.core.types import Floats


@contextmanager
def resting(module: Any, *, gradients: bool) -> Iterator[None]:
    """No dropout; afterwards, each part is in the mode that it was in."""
    training = [each for each in module.modules() if each.training]
    try:
        for each in training:
            each.training = False
        # Not inference mode: a buffer that a model caches in it could never be trained through.
        with torch.inference_mode(False), torch.set_grad_enabled(gradients):
            yield
    finally:
        for each in training:
            each.training = True


def as_floats(tensor: torch.Tensor) -> Floats:
    return np.asarray(tensor.detach().cpu().double().numpy())
