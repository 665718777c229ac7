"""Writing a result as JSON. `api/load.py` reads it back."""

import re

import msgspec

# Legal in JSON, but a terminal would act on them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def to_json(result: msgspec.Struct) -> str:
    """Return the stored form of a result."""
    return json_line(msgspec.json.format(msgspec.json.encode(result), indent=2).decode())


def json_line(text: str) -> str:
    """Escape the characters in JSON that a terminal would act on, and end the line."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"
