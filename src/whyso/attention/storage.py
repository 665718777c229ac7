"""Saving and loading an `Attention`: as JSON, or as a NumPy archive with the same header."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import fields
from itertools import chain
from typing import Any, Literal

import msgspec
import numpy as np

from whyso.attention.result import KINDS, Attention, AttentionMap
from whyso.core.errors import FileError
from whyso.core.internals import Ablation, Part, Token
from whyso.core.records import Field, Record, ResultWarning
from whyso.core.storage import json_line, validate_numbers

VERSION = 1
_MAX_JSON_WEIGHTS = 5_000_000
_MAX_MAGNITUDE = 1e30  # Sums of these still fit in single precision.
_DTYPES = {"weights": np.float32, "null_size": np.int32, "mixing": np.float32}


class _Header(Record, frozen=True):
    """All that is stored beside the arrays."""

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


_HEADER_FIELDS = [field.name for field in fields(Attention) if field.name != "maps"]


def json_file(attention: Attention, theme: str) -> str:
    """Return the JSON form. It is not indented, since that would take a line per number."""
    if (count := sum(each.weights.size for each in attention.maps.values())) > _MAX_JSON_WEIGHTS:
        raise FileError(
            f"These are {count:,} weights, and JSON takes at most {_MAX_JSON_WEIGHTS:,}. Save as "
            ".npz, or select fewer layers or heads."
        )
    arrays = {name: array.tolist() for name, array in _named_arrays(attention)}
    data = {**msgspec.to_builtins(_header(attention)), "arrays": arrays}
    return json_line(msgspec.json.encode(data).decode())


def npz_file(attention: Attention, theme: str) -> bytes:
    """Return the bytes of an .npz file, which `numpy.load` can open too."""
    output = io.BytesIO()
    np.savez(output, allow_pickle=False, **dict(_named_arrays(attention)))
    with zipfile.ZipFile(output, "a") as archive:
        archive.writestr(zipfile.ZipInfo("header.json"), msgspec.json.encode(_header(attention)))
    return output.getvalue()


def unpack(content: bytes) -> Any:
    """Return an archive's content in the JSON form, or None where whyso did not write it."""
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        if "header.json" not in archive:
            return None
        arrays = {name: archive[name] for name in archive if name != "header.json"}
        return {**msgspec.json.decode(archive["header.json"], type=dict), "arrays": arrays}


def from_data(data: Mapping[str, Any]) -> Attention:
    """Rebuild a result from the JSON form, or raise a `ValueError` that says what is wrong."""
    header = msgspec.convert(data, _Header)
    stored = msgspec.convert(data.get("arrays"), dict[str, Any])
    if header.kind not in header.kinds or not set(header.kinds) <= set(KINDS):
        raise ValueError("its kinds are not known")
    maps = {kind: _read_map(header, kind, stored) for kind in header.kinds}
    if fault := next(chain(validate_numbers(header), _validate(header, maps)), None):
        raise ValueError(fault)
    return Attention(**{name: getattr(header, name) for name in _HEADER_FIELDS}, maps=maps)


def _header(attention: Attention) -> _Header:
    shared = {name: getattr(attention, name) for name in _HEADER_FIELDS}
    return _Header("whyso.attention", 1, kinds=attention.kinds, **shared)


def _named_arrays(attention: Attention) -> Iterator[tuple[str, Any]]:
    for kind, each in attention.maps.items():
        for name in _DTYPES:
            if (array := getattr(each, name)) is not None:
                yield f"{kind}.{name}", array


def _read_map(header: _Header, kind: str, stored: Mapping[str, Any]) -> AttentionMap:
    extra = {"effective": ["null_size"], "residual-norm": ["mixing"]}.get(kind, [])
    arrays: dict[str, Any] = {}
    try:
        with np.errstate(over="ignore"):
            for name in ("weights", *extra):
                given = np.asarray(stored[f"{kind}.{name}"])
                arrays[name] = given.astype(_DTYPES[name], casting="same_kind", copy=False)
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
        -_MAX_MAGNITUDE < a.min(initial=0) <= a.max(initial=0) < _MAX_MAGNITUDE
        for a in arrays.values()
    ):
        raise ValueError(f"its {kind} weights are too large, or are not numbers")
    return AttentionMap(**arrays)


def _validate(header: _Header, maps: Mapping[str, AttentionMap]) -> Iterator[str]:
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
