"""Choosing the rows to hold out for testing."""

from collections.abc import Hashable, Sequence

import numpy as np

from whyso.core.types import Masks

_FOLDS = 5


def held_out(keys: Sequence[Hashable], strata: Sequence[Hashable] | None, seed: int) -> Masks:
    """Mark a fifth of each stratum. Rows with one key, such as equal texts, stay together."""
    stratum = dict(zip(keys, strata or [0] * len(keys), strict=True))
    groups: dict[Hashable, list[Hashable]] = {}
    distinct = [*stratum]
    for at in np.random.default_rng(seed).permutation(len(distinct)).tolist():
        groups.setdefault(stratum[distinct[at]], []).append(distinct[at])
    # The first of each stratum is always trained on.
    others = [key for own in groups.values() for key in own[1:]]
    count = min(len(distinct) // _FOLDS, len(others))
    held = {others[at * len(others) // count] for at in range(count)}
    return np.array([key in held for key in keys], dtype=bool)
