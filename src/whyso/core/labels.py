"""Comparing labels, and finding one among a model's."""

from collections.abc import Sequence

import numpy as np

from whyso.core.errors import unknown_choice
from whyso.core.types import Label


def same_label(one: Label, other: Label) -> bool:
    """Tell whether two labels are equal. True and 1 are different labels."""
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def find_label(labels: Sequence[Label], wanted: object) -> int:
    """Return the column of a label, or raise a `SettingError`. A number is never a position."""
    if isinstance(wanted, np.generic):
        wanted = wanted.item()
    if isinstance(wanted, str | int | float):
        # A command line can only give the label 1 as "1".
        for matches in (same_label, lambda one, other: str(one) == str(other)):
            for column, label in enumerate(labels):
                if matches(label, wanted):
                    return column
    raise unknown_choice("label", wanted, labels)
