"""Checks on arguments."""

import math
from numbers import Integral, Real

from whyso.core.errors import SettingError, quote


def check_count(name: str, value: object, *, least: int) -> int:
    """A whole number, from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise SettingError(f"{name} must be a whole number from {least} up, not {quote(value)}.")
    return int(value)


def check_positive(name: str, value: object) -> float:
    """A finite number above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise SettingError(f"{name} must be a number above 0, not {quote(value)}.")
    return float(value)


def check_between(name: str, value: object, low: float, high: float) -> float:
    """A finite number from `low` to `high`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and low <= number <= high):
        span = f" from {low:g} to {high:g}" * math.isfinite(low)
        raise SettingError(f"{name} must be a number{span}, not {quote(value)}.")
    return number


def split_name(value: object) -> tuple[str | None, str | None]:
    """A choice such as "phrase:4" as its name and its argument. Anything but a text has neither."""
    if not isinstance(value, str):
        return None, None
    name, colon, argument = value.partition(":")
    return name, argument if colon else None


def name_of(part: object) -> str:
    """What a run records of a choice: its name, or that of the user's own object."""
    return part if isinstance(part, str) else getattr(part, "__name__", type(part).__name__)
