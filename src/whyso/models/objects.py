"""Telling what a user's object is, without importing the library that it comes from."""

from collections.abc import Callable
from typing import Any


def made_by(library: str, value: object) -> bool:
    """Tell whether an object's class comes from a library, without importing that library."""
    return any(kind.__module__.split(".")[0] == library for kind in type(value).__mro__)


def is_module(value: object) -> bool:
    """Tell whether an object is a torch module."""
    return made_by("torch", value) and hasattr(value, "modules")


def ordered_pair(source: Any, is_first: Callable[[Any], bool]) -> tuple[Any, Any] | None:
    """Return a pair with the part that passes a test first, or None where there is no such pair."""
    if not (isinstance(source, tuple) and len(source) == 2):
        return None
    one, other = source
    return (one, other) if is_first(one) else (other, one) if is_first(other) else None
