"""An explanation as JSON: writing it, reading it back, and its schema."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from whyso.core.errors import FileError, brief
from whyso.core.explanation import FORMAT, VERSION, Explanation
from whyso.core.files import decode, read_bytes
from whyso.core.records import same_label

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
        fault = "it has no version" if version is None else next(_faults(why), None)
    except msgspec.ValidationError as error:
        fault = str(error)
    if fault:
        raise _damaged(name, fault)
    return why


def _damaged(name: str, fault: str) -> FileError:
    return FileError(f"{name} is damaged: {fault}. Restore it from a copy, or explain again.")


def _faults(why: Explanation) -> Iterator[str]:
    """What the types cannot tell: the parts of a file must agree with each other."""
    names = [field.name for field in why.fields]
    if not names or len(set(names)) < len(names) or (why.form == "text" and len(names) > 1):
        yield "its fields are missing or repeated"
    if not why.features:
        yield "it has no features"
    if len(why.scores) != len(why.labels) or len(set(why.labels)) < len(why.labels):
        yield "its scores do not match its labels"
    if not any(same_label(why.target, each) for each in why.targets):
        yield "its target is not among its targets"
    if not {*why.targets, why.target if why.versus is None else why.versus} <= set(why.labels):
        yield "a target is not among its labels"
    for table in (why.body.values, why.body.stderr):
        if table is not None and [*map(len, table)] != [len(why.features)] * len(why.targets):
            yield "its weights do not match its targets and features"
    for edit in why.evidence:
        sizes_agree = len(edit.scores) == len(why.labels) and len(edit.values) == len(names)
        if not sizes_agree or not all(0 <= index < len(why.features) for index in edit.removed):
            yield "its evidence does not match its features and labels"
    if any(feature.field not in names for feature in why.features):
        yield "a feature belongs to no field"
    for field in why.fields:
        text = field.value if isinstance(field.value, str) else ""
        own = [feature for feature in why.features if feature.field == field.name]
        spans = sorted([*field.unread, *(span for feature in own for span in feature.spans)])
        bounds = [0, *(bound for span in spans for bound in span), len(text)]
        if any(a > b for a, b in pairwise(bounds)):
            yield "its spans overlap or lie outside the text"
        if any(f.spans and not f.text.startswith(text[slice(*f.spans[0])]) for f in own):
            yield "a feature's text is not what its span holds"
