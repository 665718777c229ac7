"""Choosing between whyso's batched forward pass and the user's own object."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from whyso.core.locks import lock_for
from whyso.core.model import Model
from whyso.core.types import Input
from whyso.models.hf.library import building

TEXTS = ("Not bad at all.", "COLD  soup")


def agrees(fast: Model, own: Model, trials: Sequence[Input]) -> bool:
    """Whether the fast model gives the other's scores on these inputs."""
    network: Any = fast.source
    tolerance = max(1e-5, 4 * torch.finfo(network.dtype).eps)
    try:
        with lock_for(fast), building(seed=0):  # A pipeline draws from torch's generator.
            pairs = [(fast.score([x]).scores, own.score([x]).scores) for x in trials]
    except Exception:  # The user's own object reports its failure when it is asked in earnest.
        return False
    return all(
        found.shape == wanted.shape and np.allclose(found, wanted, rtol=tolerance, atol=tolerance)
        for found, wanted in pairs
    )
