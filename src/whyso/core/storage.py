"""Writing a result as JSON, and validating the numbers of one that `api/loading.py` has read."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import fields

from whyso.core.records import Metric, Value
from whyso.core.types import Label

# Legal in JSON, but a terminal would act on them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def to_json(result: msgspec.Struct) -> str:
    """Return the stored form of a result."""
    return json_line(msgspec.json.format(msgspec.json.encode(result), indent=2).decode())


def json_line(text: str) -> str:
    """Escape the characters in JSON that a terminal would act on, and end the line."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


_LARGEST = 1e150  # Far above any score that a model may give, and its square is still finite.


def validate_numbers(part: object, name: str = "") -> Iterator[str]:
    """Yield what is wrong with the numbers anywhere in a result. None may overflow in a view."""
    if isinstance(part, int | float):
        if not abs(part) <= _LARGEST:
            yield f"a number in `{name}` is too large"
    elif isinstance(part, tuple | dict):
        for each in part.values() if isinstance(part, dict) else part:
            yield from validate_numbers(each, name)
    elif isinstance(part, Struct):
        if isinstance(part, Metric) and (part.low is None) != (part.high is None):
            yield "an interval has one end only"
        for own in _measured(type(part)):
            yield from validate_numbers(getattr(part, own), own)


@cache
def _measured(kind: type[Struct]) -> list[str]:
    """Return the names of all fields but labels and the user's values, which may be of any size."""
    return [field.name for field in fields(kind) if not _is_given(field.type)]


def _is_given(annotation: Any) -> bool:
    return annotation in (Value, Label) or any(map(_is_given, get_args(annotation)))
