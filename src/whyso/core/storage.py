"""Results as files: writing JSON, reading any stored form back, and an explanation's schema."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from whyso.core import attention_storage
from whyso.core.attention import Attention
from whyso.core.audit import Audit, audit_faults
from whyso.core.comparison import Comparison, comparison_faults
from whyso.core.encoding import decode
from whyso.core.errors import FileError, brief, cause
from whyso.core.evaluation import Evaluation, evaluation_faults
from whyso.core.explanation import Explanation
from whyso.core.faults import faults
from whyso.core.figures import figure_faults
from whyso.core.files import read_bytes
from whyso.core.glassbox import (
    GlassBox,
    Overview,
    Tradeoff,
    glassbox_faults,
    overview_faults,
    tradeoff_faults,
)
from whyso.core.probing import Probing, probing_faults
from whyso.core.testimony import Testimony, testimony_faults

_SCHEMED: dict[type, Callable[[Any], Iterator[str]]] = {
    Explanation: faults,
    Comparison: comparison_faults,
    Evaluation: evaluation_faults,
    Audit: audit_faults,
    Testimony: testimony_faults,
    GlassBox: glassbox_faults,
    Overview: overview_faults,
    Tradeoff: tradeoff_faults,
    Probing: probing_faults,
}
Stored: TypeAlias = (
    Explanation
    | Attention
    | Comparison
    | Evaluation
    | Audit
    | Testimony
    | GlassBox
    | Overview
    | Tradeoff
    | Probing
)

# Legal in JSON, but a terminal would act on them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def to_json(result: Stored) -> str:
    """The stored form. Attention's arrays would be a line per number, so it is not indented."""
    if isinstance(result, Attention):
        text = msgspec.json.encode(attention_storage.as_data(result)).decode()
    else:
        text = msgspec.json.format(msgspec.json.encode(result), indent=2).decode()
    return json_line(text)


def json_line(text: str) -> str:
    """JSON that is safe to print, with its line end."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def schema() -> dict[str, Any]:
    """The JSON Schema of a stored explanation, and of the other results but attention."""
    references, parts = msgspec.json.schema_components(_SCHEMED)
    for kind in _SCHEMED:
        parts[kind.__name__]["required"][:0] = ["format", "version"]
    generated = {"oneOf": [*references], "$defs": parts}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **generated}


def load(path: str | os.PathLike[str]) -> Stored:
    """Open a result of any kind that was saved as .json or .npz."""
    if not isinstance(path, str | os.PathLike):
        raise FileError(f"load() takes the path of a .json or .npz file, not {brief(path)}.")
    name = brief(os.fspath(path), 200)
    data = _parsed(Path(path), name)
    format = data.get("format") if isinstance(data, dict) else None
    if not isinstance(format, str) or format not in _READERS:
        raise FileError(
            f"{name} is not a saved explanation or glass box. Only .json, and .npz for attention, "
            'can be opened again: write it with save("why.json") or --out why.json.'
        )
    version, (newest, read) = data.get("version"), _READERS[format]
    if isinstance(version, int) and version > newest:
        raise FileError(
            f"{name} was saved by a newer whyso, in format version {version}; this one reads up "
            f"to version {newest}. Upgrade whyso to open it."
        )
    if version is None:
        raise _damaged(name, "it has no version")
    try:
        return read(data)
    except (msgspec.ValidationError, ValueError) as error:
        raise _damaged(name, str(error)) from None


def _parsed(path: Path, name: str) -> Any:
    content = read_bytes(path)
    if content.startswith(b"PK"):
        try:
            return attention_storage.unpack(content)
        except Exception as error:  # Archives and arrays raise errors of many kinds.
            raise _damaged(name, cause(error)) from None
    text = decode(content, name, "Save it as UTF-8.")
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        if text.lstrip().startswith("{") or path.suffix in (".json", ".npz"):
            raise _damaged(name, str(error)) from None
        return None


def _checked(kind: Any, faults_of: Callable[[Any], Iterator[str]], data: Any) -> Stored:
    result: Stored = msgspec.convert(data, kind)
    if fault := next(chain(figure_faults(result), faults_of(result)), None):
        raise ValueError(fault)
    return result


def _default(kind: Any, name: str) -> Any:
    return next(each.default for each in msgspec.structs.fields(kind) if each.name == name)


# By format: the newest version, and the function that reads any version up to it.
_READERS: dict[str, tuple[int, Callable[[Any], Stored]]] = {
    _default(kind, "format"): (_default(kind, "version"), partial(_checked, kind, faults_of))
    for kind, faults_of in _SCHEMED.items()
} | {attention_storage.FORMAT: (attention_storage.VERSION, attention_storage.from_data)}


def _damaged(name: str, fault: str) -> FileError:
    if len(fault) > 400:  # It quotes a long value, and ends with where that is.
        fault = f"{fault[:200]}...{fault[-100:]}"
    return FileError(f"{name} is damaged: {fault}. Restore it from a copy, or make it again.")
