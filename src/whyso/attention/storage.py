"""An attention result as a file: JSON, or for any size a NumPy archive with the same header."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import fields
from itertools import chain
from typing import Any, Literal

import msgspec
import numpy as np

from whyso.attention.result import KINDS, Attention, Map
from whyso.core.errors import FileError
from whyso.core.figures import validate_numbers
from whyso.core.internals import Ablation, Part, Token
from whyso.core.records import Field, Record, ResultWarning
from whyso.core.storage import json_line

FORMAT = "whyso.attention"
VERSION = 1
MOST_IN_JSON = 5_000_000
_LARGEST = 1e30  # Sums of these still fit in single precision.
_TYPES = {"weights": np.float32, "null_size": np.int32, "mixing": np.float32}


class _Header(Record, frozen=True):
    format: Literal["whyso.attention"]
    version: Literal[1]
    kind: str
    kinds: tuple[str, ...]
    part: Part
    unit: Literal["token", "word"]
    fields: tuple[Field, ...]
    tokens: tuple[Token, ...]
    queries: tuple[Token, ...]
    query: int
    layers: tuple[int, ...]
    heads: tuple[int, ...]
    ablation: Ablation | None
    warnings: tuple[ResultWarning, ...]
    model: str
    versions: dict[str, str]


_SHARED = [field.name for field in fields(Attention) if field.name != "maps"]


def as_data(attention: Attention) -> dict[str, Any]:
    """The JSON form, whose `arrays` are nested lists."""
    if (count := sum(each.weights.size for each in attention.maps.values())) > MOST_IN_JSON:
        raise FileError(
            f"These are {count:,} weights, and JSON takes at most {MOST_IN_JSON:,}. Save as .npz, "
            "or select fewer layers or heads."
        )
    arrays = {name: array.tolist() for name, array in _arrays(attention)}
    return {**msgspec.to_builtins(_header(attention)), "arrays": arrays}


def as_archive(attention: Attention) -> bytes:
    """`numpy.load` opens it too."""
    output = io.BytesIO()
    np.savez(output, allow_pickle=False, **dict(_arrays(attention)))
    with zipfile.ZipFile(output, "a") as archive:
        archive.writestr(zipfile.ZipInfo("header.json"), msgspec.json.encode(_header(attention)))
    return output.getvalue()


def unpack(content: bytes) -> Any:
    """An archive in the JSON form, or None for someone else's archive."""
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        if "header.json" not in archive:
            return None
        arrays = {name: archive[name] for name in archive if name != "header.json"}
        return {**msgspec.json.decode(archive["header.json"], type=dict), "arrays": arrays}


def from_data(data: Mapping[str, Any]) -> Attention:
    """Raises a ValueError that says what is wrong with the data."""
    header = msgspec.convert(data, _Header)
    stored = msgspec.convert(data.get("arrays"), dict[str, Any])
    if header.kind not in header.kinds or not set(header.kinds) <= set(KINDS):
        raise ValueError("its kinds are not known")
    maps = {kind: _map(header, kind, stored) for kind in header.kinds}
    if fault := next(chain(validate_numbers(header), _faults(header, maps)), None):
        raise ValueError(fault)
    return Attention(**{name: getattr(header, name) for name in _SHARED}, maps=maps)


def _header(attention: Attention) -> _Header:
    shared = {name: getattr(attention, name) for name in _SHARED}
    return _Header("whyso.attention", 1, kinds=attention.kinds, **shared)


def _arrays(attention: Attention) -> Iterator[tuple[str, Any]]:
    for kind, each in attention.maps.items():
        for name in _TYPES:
            if (array := getattr(each, name)) is not None:
                yield f"{kind}.{name}", array


def _map(header: _Header, kind: str, stored: Mapping[str, Any]) -> Map:
    extra = {"effective": ["null_size"], "residual-norm": ["mixing"]}.get(kind, [])
    try:
        with np.errstate(over="ignore"):
            arrays: dict[str, Any] = {
                n: np.asarray(stored[f"{kind}.{n}"]).astype(
                    _TYPES[n], casting="same_kind", copy=False
                )
                for n in ["weights", *extra]
            }
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ValueError(f"its {kind} arrays are missing, or are not numbers") from None
    shape = arrays["weights"].shape
    expected = {"weights": shape, "null_size": shape[:3], "mixing": (*shape[:1], *shape[2:3])}
    if (
        shape[2:] != (len(header.queries), len(header.tokens))
        or shape[0] not in (1, len(header.layers))
        or shape[1] not in (1, len(header.heads))
        or any(a.shape != expected[n] for n, a in arrays.items())
    ):
        raise ValueError(f"its {kind} weights do not match its tokens, layers and heads")
    if not all(
        -_LARGEST < a.min(initial=0) <= a.max(initial=0) < _LARGEST for a in arrays.values()
    ):
        raise ValueError(f"its {kind} weights are too large, or are not numbers")
    return Map(**arrays)


def _faults(header: _Header, maps: Mapping[str, Map]) -> Iterator[str]:
    if not (header.tokens and header.layers and header.heads):
        yield "it has no tokens, layers or heads"
    if not 0 <= header.query < len(header.queries):
        yield "its query is not among its positions"
    raw, effective = maps.get("raw"), maps.get("effective")
    if effective and not (raw and raw.weights.shape == effective.weights.shape):
        yield "it has effective attention without the raw weights"
    texts = {field.name: field.value for field in header.fields}
    for token in (*header.tokens, *header.queries):
        text = None if token.field is None else texts.get(token.field)
        if token.spans and not (
            isinstance(text, str) and text[slice(*token.spans[0])] == token.text
        ):
            yield "a token's text is not what its span holds"
        if token.special != (token.field is None) or token.field not in (None, *texts):
            yield "a token belongs to no field"
    sizes = [len(header.heads)] * len(header.layers)
    if header.ablation and [*map(len, header.ablation.drops)] != sizes:
        yield "its ablation does not match its layers and heads"


def json_file(attention: Attention, theme: str) -> str:
    """Return the JSON form. It is not indented, since that would take a line per number."""
    return json_line(msgspec.json.encode(as_data(attention)).decode())


def npz_file(attention: Attention, theme: str) -> bytes:
    return as_archive(attention)
