"""Checking whyso's batched forward pass against the user's own object."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whyso.core.locks import lock_for
from whyso.core.model import Model
from whyso.core.types import Input
from whyso.models.hf.introspection import tolerance_for
from whyso.models.hf.library import seeded

TRIAL_TEXTS = ("Not bad at all.", "COLD  soup")


def scores_agree(fast: Model, reference: Model, inputs: Sequence[Input]) -> bool:
    """Tell whether the fast model gives the reference's scores on each of these inputs."""
    network: Any = fast.source
    tolerance = tolerance_for(network.dtype, 1e-5)
    try:
        with lock_for(fast), seeded():  # A pipeline draws from torch's generator.
            pairs = [(fast.score([x]).scores, reference.score([x]).scores) for x in inputs]
    except Exception:  # The user's own object reports its failure when it is asked in earnest.
        return False
    return all(
        found.shape == expected.shape and np.allclose(found, expected, tolerance, tolerance)
        for found, expected in pairs
    )
