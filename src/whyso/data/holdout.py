"""Holding rows out, and checking that test rows are unseen and labelled like the others."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from whyso.core.errors import InputError, quote_all
from whyso.core.types import Masks

SEEN_IN_TRAINING = "its text is in the training data too"  # Why a test row is left out.
_FOLDS = 5
_MIN_TEST_ROWS = 5
_MAX_UNKNOWN_SHARE = 0.05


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


def check_enough_unseen(unseen: int, seen: int) -> None:
    """Refuse test data that has too few rows left, without those that are trained on."""
    if seen and unseen < _MIN_TEST_ROWS:
        raise InputError(
            f"{seen:,} of the {seen + unseen:,} test rows are in the training data too, which "
            "leaves too few to test on. Give other test data, or none to have a fifth held out."
        )


def check_labels_known(unknown: int, total: int, names: Iterable[str]) -> None:
    """Refuse test data in which labels that training lacks are too common to be rare classes."""
    if unknown > _MAX_UNKNOWN_SHARE * total:
        raise InputError(
            f"{unknown:,} of the test data's {total:,} labels never occur in the training data, "
            f"such as {quote_all(names, 3)}. Spell the labels alike in both, or take those rows "
            "out."
        )
