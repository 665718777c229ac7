"""Checks on numeric arguments."""

import math
from numbers import Integral, Real

from whyso.core.errors import SettingError, brief


def check_count(name: str, value: object, *, least: int) -> int:
    """A whole number, from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise SettingError(f"{name} must be a whole number from {least} up, not {brief(value)}.")
    return int(value)


def check_positive(name: str, value: object) -> float:
    """A finite number above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise SettingError(f"{name} must be a number above 0, not {brief(value)}.")
    return float(value)
