"""An explanation as JSON: writing it, reading it back, and its schema."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec

from whyso.core.errors import FileError, brief
from whyso.core.explanation import FORMAT, VERSION, Explanation
from whyso.core.faults import faults
from whyso.core.files import decode, read_bytes

# Legal in JSON, but a terminal would act on them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def to_json(why: Explanation) -> str:
    """The stored form."""
    text = msgspec.json.format(msgspec.json.encode(why), indent=2).decode()
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def schema() -> dict[str, Any]:
    """The JSON Schema of the stored form."""
    generated = msgspec.json.schema(Explanation)
    generated["$defs"]["Explanation"]["required"][:0] = ["format", "version"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **generated}


def load(path: str | os.PathLike[str]) -> Explanation:
    """Open an explanation that was saved as JSON."""
    if not isinstance(path, str | os.PathLike):
        raise FileError(f"load() takes the path of a .json file, not {brief(path)}.")
    name = brief(os.fspath(path), 200)
    text = decode(read_bytes(Path(path)), name, "Save it as UTF-8.")
    try:
        data = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        if text.lstrip().startswith("{") or Path(path).suffix == ".json":
            raise _damaged(name, str(error)) from None
        data = None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise FileError(
            f"{name} is not a saved explanation. Only the .json form can be opened again: "
            'write it with save("why.json") or --out why.json.'
        )
    version = data.get("version")
    if isinstance(version, int) and version > VERSION:
        raise FileError(
            f"{name} was saved by a newer whyso, in format version {version}; this one reads up "
            f"to version {VERSION}. Upgrade whyso to open it."
        )
    try:
        why = msgspec.convert(data, Explanation)
        fault = "it has no version" if version is None else next(faults(why), None)
    except msgspec.ValidationError as error:
        fault = str(error)
    if fault:
        raise _damaged(name, fault)
    return why


def _damaged(name: str, fault: str) -> FileError:
    return FileError(f"{name} is damaged: {fault}. Restore it from a copy, or explain again.")
