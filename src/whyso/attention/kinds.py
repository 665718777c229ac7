"""Each kind of reading: what it needs of a model, which layers it takes, and its numbers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from numbers import Integral
from typing import Any, get_args

import numpy as np

from whyso.attention import norms, rollout
from whyso.attention.effective import effective
from whyso.attention.result import KINDS, Map
from whyso.core.errors import ModelError, SettingError, quote, unknown_choice
from whyso.core.internals import (
    AttentionCapture,
    AttentionLayer,
    AttentionShape,
    CaptureDepth,
    Part,
)
from whyso.core.records import ResultWarning
from whyso.core.types import Float32s, Floats

THROUGH_LAYERS = ("rollout", "alti")
ALL_HEADS = ("residual-norm", *THROUGH_LAYERS)
_DEPTHS: dict[str, CaptureDepth] = {
    "raw": "weights",
    "effective": "values",
    "norm": "projection",
    "residual-norm": "residual",
    "rollout": "weights",
    "alti": "residual",
}
_OBSTACLES = {
    "values": "its attention does not go through the library's attention interface",
    "projection": "its heads' outputs do not go straight into one linear layer",
    "residual": "its attention block is neither a plain pre-norm nor a plain post-norm one",
}


def check_kind(kind: object) -> None:
    """Refuse a kind that does not exist."""
    if kind not in KINDS:
        raise unknown_choice("kind", kind, KINDS)


def depth_for(kinds: Iterable[str]) -> CaptureDepth:
    """How much of each layer these kinds need."""
    return max((_DEPTHS[kind] for kind in kinds), key=get_args(CaptureDepth).index)


def numbers(noun: str, given: Any, count: int | None) -> tuple[int, ...] | None:
    """Layers or heads as the model numbers them. Negative ones count from the end."""
    if given is None:
        return None
    given = _parsed(given) if isinstance(given, str) else given
    items = list(given) if isinstance(given, Iterable) else [given]
    if not items or not all(isinstance(n, Integral) and not isinstance(n, bool) for n in items):
        raise SettingError(f"{noun}s must be a whole number or a list of them, not {quote(given)}.")
    if count and (stray := [n for n in items if not -count <= n < count]):
        raise SettingError(f"There is no {noun} {stray[0]}. They run from 0 to {count - 1}.")
    return tuple(dict.fromkeys(int(n) % count if count else int(n) for n in items))


def _parsed(text: str) -> list[int]:
    """Numbers as they are typed: "0,3-5,-1"."""
    found: list[int] = []
    for item in text.split(","):
        match = re.fullmatch(r"(-?\d{1,4})|(\d{1,4})-(\d{1,4})", item.strip())
        if not match or (match[2] and int(match[2]) > int(match[3])):
            raise SettingError(f'Give layers and heads as in "0,3-5,-1", not {quote(text)}.')
        found += [int(match[1])] if match[1] else range(int(match[2]), int(match[3]) + 1)
    return found


@dataclass(frozen=True)
class HeadSelection:
    """Some layers and heads of one part of a model."""

    shapes: Mapping[Part, AttentionShape]
    part: Part
    layers: tuple[int, ...]
    heads: tuple[int, ...]
    merge: bool = False

    @classmethod
    def of(
        cls, shapes: Mapping[Part, AttentionShape], part: Part, layers: Any, heads: Any, merge: bool
    ) -> "HeadSelection":
        deep, wide = shapes[part]
        return cls(
            shapes,
            part,
            numbers("layer", layers, deep) or tuple(range(deep)),
            numbers("head", heads, wide) or tuple(range(wide)),
            merge,
        )

    def wanted(self, kind: str) -> set[tuple[Part, int]]:
        """The layers that this kind needs, or an error if it does not go with the selection."""
        deep, wide = self.shapes[self.part]
        if kind in ALL_HEADS and len(self.heads) < wide:
            raise SettingError(f"The kind {kind!r} merges all heads. Leave `heads` out.")
        if kind in THROUGH_LAYERS and self.part in ("decoder", "cross"):
            if len(self.layers) < deep:
                raise SettingError(f"In a decoder, {kind!r} takes all layers. Leave `layers` out.")
            return {(part, n) for part, shape in self.shapes.items() for n in range(shape.layers)}
        if kind in THROUGH_LAYERS and np.ptp(self.layers) >= len(self.layers):
            raise SettingError(f"The kind {kind!r} runs through layers, so leave no gap in them.")
        return {(self.part, number) for number in self.layers}


def read(kind: str, capture: AttentionCapture, selection: HeadSelection) -> Map:
    """One kind's numbers, or an error that says why this model cannot give them."""
    if kind in THROUGH_LAYERS:
        shares, sources = shares_of(kind, capture, selection), len(capture.tokens)
        shares = shares[:, sources:] if selection.part == "decoder" else shares[:, :sources]
        return Map(shares.astype(np.float32)[None, None])
    found = {layer.number: layer for layer in _verified(kind, capture, selection)}
    layers, heads = [found[n] for n in selection.layers if n in found], selection.heads
    if kind == "residual-norm":
        lengths, mixing = zip(*map(norms.residual_norms, layers), strict=True)
        return Map(np.stack(lengths)[:, None], mixing=np.stack(mixing))
    shape = (len(layers), 1 if selection.merge else len(heads), *layers[0].weights.shape[1:])
    weights, null = np.empty(shape, dtype=np.float32), np.empty(shape[:3], dtype=np.int32)
    for at, layer in enumerate(layers):
        if kind == "effective":
            each, sizes = _effective(layer, heads)
            null[at] = sizes.max(axis=0) if selection.merge else sizes
        elif kind == "norm" and selection.merge:
            vectors = norms.transformed(layer, heads)
            each = norms.summed_norms(layer.weights[list(heads)], vectors)[None]
        else:
            each = norms.head_norms(layer, heads) if kind == "norm" else layer.weights[list(heads)]
        weights[at] = each.mean(axis=0) if selection.merge else each
    return Map(weights, null if kind == "effective" else None)


def shares_of(kind: str, capture: AttentionCapture, selection: HeadSelection) -> Floats:
    """Rollout or ALTI, over the input's tokens and then any of a decoder."""
    if not capture.only_attention:
        raise ModelError(
            f"The kind {kind!r} cannot be read from this model: some of its layers mix tokens "
            'by other means than attention. Use "raw".'
        )
    step = rollout.alti if kind == "alti" else rollout.halves
    return rollout.through(_verified(kind, capture, selection), step)


def _verified(
    kind: str, capture: AttentionCapture, selection: HeadSelection
) -> list[AttentionLayer]:
    wanted = selection.wanted(kind)
    layers = [layer for layer in capture.layers if (layer.part, layer.number) in wanted]
    if not layers:
        raise SettingError("None of these layers has attention. Leave `layers` out.")
    depths = get_args(CaptureDepth)
    for depth in depths[1 : depths.index(_DEPTHS[kind]) + 1]:
        if any(getattr(layer, depth) is None for layer in layers):
            sound = [k for k in KINDS if depths.index(_DEPTHS[k]) < depths.index(depth)]
            raise ModelError(
                f"The kind {kind!r} cannot be read from this model: {_OBSTACLES[depth]}, so what "
                f"was captured does not rebuild its output. Use one of: {', '.join(sound)}."
            )
    return layers


def _effective(layer: AttentionLayer, heads: Sequence[int]) -> tuple[Float32s, Any]:
    assert layer.values is not None
    group = len(layer.weights) // len(layer.values)
    rows, sizes = [], []
    for shared, members in groupby(heads, lambda head: head // group):
        projected, null = effective(layer.weights[[*members]], layer.values[shared], layer.visible)
        rows.append(projected)
        sizes += [null] * len(projected)
    return np.concatenate(rows), np.array(sizes)


def equals_raw(capture: AttentionCapture) -> ResultWarning:
    """What to say where the measured null space is empty."""
    size = max(layer.values.shape[-1] for layer in capture.layers if layer.values is not None)
    return ResultWarning(
        "equals-raw",
        "Effective attention equals raw attention here: the null space is empty. No position "
        f"sees more tokens than a head has dimensions ({size}), and their values are independent, "
        "so every weight can affect the output. The two differ on longer texts.",
    )
