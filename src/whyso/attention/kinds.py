"""The kinds of attention: which layers and tensors each needs, and computing its weights."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import groupby
from numbers import Integral
from typing import Any, get_args

import numpy as np

from whyso.attention import measures
from whyso.attention.result import KINDS, AttentionMap
from whyso.core.errors import ModelError, SettingError, quote, unknown_choice
from whyso.core.internals import (
    AttentionCapture,
    AttentionInput,
    AttentionLayer,
    AttentionShape,
    CaptureDepth,
    Part,
)
from whyso.core.progress import Progress
from whyso.core.records import ResultWarning
from whyso.core.types import Float32s, Floats

KINDS_ACROSS_LAYERS = ("rollout", "alti")
KINDS_MERGING_HEADS = ("residual-norm", *KINDS_ACROSS_LAYERS)
_DEPTHS: dict[str, CaptureDepth] = {
    "raw": "weights",
    "effective": "values",
    "norm": "projection",
    "residual-norm": "residual",
    "rollout": "weights",
    "alti": "residual",
}
_WHY_UNAVAILABLE = {
    "values": "its attention does not go through the library's attention interface",
    "projection": "its heads' outputs do not go straight into one linear layer",
    "residual": "its attention block is neither a plain pre-norm nor a plain post-norm one",
}


def check_kind(kind: object) -> None:
    """Raise a `SettingError` unless this is the name of a kind of attention."""
    if kind not in KINDS:
        raise unknown_choice("kind", kind, KINDS)


def capture_depth_for(kinds: Iterable[str]) -> CaptureDepth:
    """Return how much of each layer must be captured for these kinds."""
    return max((_DEPTHS[kind] for kind in kinds), key=get_args(CaptureDepth).index)


def parse_indices(noun: str, given: Any, count: int | None) -> tuple[int, ...] | None:
    """Parse a selection of layers or heads. With `count`, check the range and wrap negatives."""
    if given is None:
        return None
    given = _parse_ranges(given) if isinstance(given, str) else given
    items = list(given) if isinstance(given, Iterable) else [given]
    if not items or not all(isinstance(n, Integral) and not isinstance(n, bool) for n in items):
        raise SettingError(f"{noun}s must be a whole number or a list of them, not {quote(given)}.")
    if count and (outside := [n for n in items if not -count <= n < count]):
        raise SettingError(f"There is no {noun} {outside[0]}. They run from 0 to {count - 1}.")
    return tuple(dict.fromkeys(int(n) % count if count else int(n) for n in items))


def _parse_ranges(text: str) -> list[int]:
    """Return the numbers in a text such as "0,3-5,-1"."""
    found: list[int] = []
    for item in text.split(","):
        match = re.fullmatch(r"(-?\d{1,4})|(\d{1,4})-(\d{1,4})", item.strip())
        if not match or (match[2] and int(match[2]) > int(match[3])):
            raise SettingError(f'Give layers and heads as in "0,3-5,-1", not {quote(text)}.')
        found += [int(match[1])] if match[1] else range(int(match[2]), int(match[3]) + 1)
    return found


class HeadSelection:
    """The user's choice of layers and heads in one part of a model. None selects all."""

    def __init__(
        self,
        shapes: Mapping[Part, AttentionShape],
        part: Part,
        layers: Any,
        heads: Any,
        merge: bool,
    ) -> None:
        self.shapes, self.part, self.merge = shapes, part, merge
        layer_count, head_count = shapes[part]
        self.layers = parse_indices("layer", layers, layer_count) or tuple(range(layer_count))
        self.heads = parse_indices("head", heads, head_count) or tuple(range(head_count))

    def wanted(self, kind: str) -> set[tuple[Part, int]]:
        """Return the layers to capture for a kind, or raise if it does not suit the selection."""
        layer_count, head_count = self.shapes[self.part]
        if kind in KINDS_MERGING_HEADS and len(self.heads) < head_count:
            raise SettingError(f"The kind {kind!r} merges all heads. Leave `heads` out.")
        if kind in KINDS_ACROSS_LAYERS and self.part in ("decoder", "cross"):
            if len(self.layers) < layer_count:
                raise SettingError(f"In a decoder, {kind!r} takes all layers. Leave `layers` out.")
            return {(part, n) for part, shape in self.shapes.items() for n in range(shape.layers)}
        if kind in KINDS_ACROSS_LAYERS and np.ptp(self.layers) >= len(self.layers):
            raise SettingError(f"The kind {kind!r} runs through layers, so leave no gap in them.")
        return {(self.part, number) for number in self.layers}


def compute_maps(
    subject: AttentionInput,
    kinds: Sequence[str],
    selection: HeadSelection,
    progress: Progress,
    *,
    skip: bool,
) -> tuple[dict[str, AttentionMap], tuple[int, ...], list[ResultWarning]]:
    """Return each kind's map from one forward pass, the layers that have attention, and warnings.

    With `skip`, a kind that the model or the selection does not allow is left out.
    """
    needed, maps, warnings = {}, {}, []
    for kind in kinds:
        with suppress(SettingError) if skip else nullcontext():
            needed[kind] = selection.wanted(kind)
    progress.advance(0)  # It may raise, to cancel.
    capture = subject.capture(set().union(*needed.values()), capture_depth_for(kinds))
    for kind in needed:
        progress.advance(0)
        try:
            maps[kind] = compute_map(kind, capture, selection)
        except ModelError as error:
            if not skip:
                raise
            warnings.append(ResultWarning("kind-refused", str(error)))
    null_size = maps["effective"].null_size if "effective" in maps else None
    if null_size is not None and not null_size.any():
        warnings.append(equals_raw_warning(capture))
    captured = {layer.number for layer in capture.layers if layer.part == selection.part}
    return maps, tuple(number for number in selection.layers if number in captured), warnings


def compute_map(kind: str, capture: AttentionCapture, selection: HeadSelection) -> AttentionMap:
    """Compute one kind's weights, or raise a `ModelError` where the model cannot give them."""
    if kind in KINDS_ACROSS_LAYERS:
        shares, sources = propagated_shares(kind, capture, selection), len(capture.tokens)
        shares = shares[:, sources:] if selection.part == "decoder" else shares[:, :sources]
        return AttentionMap(shares.astype(np.float32)[None, None])
    by_number = {layer.number: layer for layer in _verified_layers(kind, capture, selection)}
    layers = [by_number[number] for number in selection.layers if number in by_number]
    if kind == "residual-norm":
        lengths, mixing = zip(*map(measures.residual_norms, layers), strict=True)
        return AttentionMap(np.stack(lengths)[:, None], mixing=np.stack(mixing))
    heads, merge = selection.heads, selection.merge
    shape = (len(layers), 1 if merge else len(heads), *layers[0].weights.shape[1:])
    weights, null_size = np.empty(shape, dtype=np.float32), np.empty(shape[:3], dtype=np.int32)
    for at, layer in enumerate(layers):
        if kind == "effective":
            by_head, sizes = _effective_by_head(layer, heads)
            null_size[at] = sizes.max(axis=0) if merge else sizes
        elif kind == "norm" and merge:
            vectors = measures.projected_values(layer, heads)
            by_head = measures.summed_norms(layer.weights[list(heads)], vectors)[None]
        elif kind == "norm":
            by_head = measures.head_norms(layer, heads)
        else:
            by_head = layer.weights[list(heads)]
        weights[at] = by_head.mean(axis=0) if merge else by_head
    return AttentionMap(weights, null_size if kind == "effective" else None)


def propagated_shares(kind: str, capture: AttentionCapture, selection: HeadSelection) -> Floats:
    """Compute rollout or ALTI. The columns are the input's tokens, and then any of a decoder."""
    if not capture.only_attention:
        raise ModelError(
            f"The kind {kind!r} cannot be read from this model: some of its layers mix tokens "
            'by other means than attention. Use "raw".'
        )
    step = measures.alti_step if kind == "alti" else measures.rollout_step
    return measures.propagate(_verified_layers(kind, capture, selection), step)


def _verified_layers(
    kind: str, capture: AttentionCapture, selection: HeadSelection
) -> list[AttentionLayer]:
    """Return a kind's layers, if the tensors that it needs were seen to rebuild the output."""
    wanted = selection.wanted(kind)
    layers = [layer for layer in capture.layers if (layer.part, layer.number) in wanted]
    if not layers:
        raise SettingError("None of these layers has attention. Leave `layers` out.")
    depths = get_args(CaptureDepth)
    for depth in depths[1 : depths.index(_DEPTHS[kind]) + 1]:
        if any(getattr(layer, depth) is None for layer in layers):
            available = [k for k in KINDS if depths.index(_DEPTHS[k]) < depths.index(depth)]
            raise ModelError(
                f"The kind {kind!r} cannot be read from this model: {_WHY_UNAVAILABLE[depth]}, so "
                "what was captured does not rebuild its output. "
                f"Use one of: {', '.join(available)}."
            )
    return layers


def _effective_by_head(layer: AttentionLayer, heads: Sequence[int]) -> tuple[Float32s, Any]:
    assert layer.values is not None
    group = len(layer.weights) // len(layer.values)
    rows, sizes = [], []
    for value_head, members in groupby(heads, lambda head: head // group):
        weights, values = layer.weights[[*members]], layer.values[value_head]
        projected, null = measures.effective_attention(weights, values, layer.visible)
        rows.append(projected)
        sizes += [null] * len(projected)
    return np.concatenate(rows), np.array(sizes)


def equals_raw_warning(capture: AttentionCapture) -> ResultWarning:
    """Return the warning that effective attention equals raw attention on this input."""
    size = max(layer.values.shape[-1] for layer in capture.layers if layer.values is not None)
    return ResultWarning(
        "equals-raw",
        "Effective attention equals raw attention here: the null space is empty. No position "
        f"sees more tokens than a head has dimensions ({size}), and their values are independent, "
        "so every weight can affect the output. The two differ on longer texts.",
    )
