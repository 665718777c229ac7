"""Checking that test rows are unseen in training, and labelled like the training rows."""

from collections.abc import Iterable

from whyso.core.errors import InputError, quote_all

SEEN = "its text is in the training data too"  # Why a test row is left out.
_MIN_TEST_ROWS = 5
_MAX_UNKNOWN_SHARE = 0.05


def check_unseen(unseen: int, seen: int) -> None:
    """Refuse test data that has too few rows left, without those that are trained on."""
    if seen and unseen < _MIN_TEST_ROWS:
        raise InputError(
            f"{seen:,} of the {seen + unseen:,} test rows are in the training data too, which "
            "leaves too few to test on. Give other test data, or none to have a fifth held out."
        )


def check_labels(unknown: int, total: int, names: Iterable[str]) -> None:
    """Refuse test data in which labels that training lacks are too common to be rare classes."""
    if unknown > _MAX_UNKNOWN_SHARE * total:
        raise InputError(
            f"{unknown:,} of the test data's {total:,} labels never occur in the training data, "
            f"such as {quote_all(names, 3)}. Spell the labels alike in both, or take those rows "
            "out."
        )
