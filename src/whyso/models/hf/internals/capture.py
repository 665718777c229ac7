"""Capturing the attention layers of one pass, checked against the network's usual output."""

from collections.abc import Collection, Mapping
from contextlib import nullcontext
from typing import Any

import torch

from whyso.core.errors import Error, ModelError
from whyso.core.internals import AttentionLayer, AttentionShape, CaptureDepth, Part
from whyso.models.hf.facts import NetworkFacts
from whyso.models.hf.forward import forward
from whyso.models.hf.internals.attention_hooks import (
    AttentionCall,
    attention_hook,
    attention_implementation,
)
from whyso.models.hf.internals.residuals import (
    ModuleCall,
    as_array,
    find_projection,
    find_residual,
    recording,
    rows_agree,
)
from whyso.models.hf.introspection import tolerance_for

_OUTPUT_FIELDS: dict[Part, str] = {
    "self": "attentions",
    "encoder": "encoder_attentions",
    "decoder": "decoder_attentions",
    "cross": "cross_attentions",
}


def capture_layers(
    network: Any,
    facts: NetworkFacts,
    arguments: dict[str, Any],
    shapes: Mapping[Part, AttentionShape],
    wanted: Collection[tuple[Part, int]],
    depth: CaptureDepth,
) -> tuple[list[AttentionLayer], bool]:
    """Return the wanted layers, and whether only attention mixes tokens. Call it in `frozen`."""
    calls: list[tuple[AttentionCall, int]] = []  # Each with its place in `starts`.
    starts: list[int] = []  # For every attention layer, how much of `trace` came before it.
    trace: list[ModuleCall] = []

    def keep(call: AttentionCall) -> None:
        if (call.part, call.number) in wanted:
            calls.append((call, len(starts)))
        starts.append(len(trace))

    # State-space and convolutional layers mix tokens too, and each holds a convolution.
    only_attention = not any(isinstance(module, torch.nn.Conv1d) for module in network.modules())
    tracing = recording(network, trace) if depth in ("projection", "residual") else nullcontext()
    try:
        with attention_hook(network, keep), tracing:
            output = network(**arguments)[0]
    except (Error, torch.OutOfMemoryError):
        raise
    except Exception:  # The plain pass below tells whether the hook or the model is at fault.
        starts.clear()
    if not (starts and facts.hooks_verified):
        expected = forward(network, arguments)[0]
        if not (starts and _outputs_agree(output, expected)):
            reported = _reported_layers(network, arguments, shapes, expected)
            return [x for x in reported if (x.part, x.number) in wanted], only_attention
        facts.hooks_verified = True
    if any(call.weights.shape[1] != shapes[call.part].heads for call, _ in calls):
        raise ModelError("These layers differ in their number of heads. Explain it with LIME.")
    ends = [*starts[1:], len(trace)]
    layers = [_layer(call, trace, range(starts[at], ends[at]), depth) for call, at in calls]
    return layers, only_attention and len(starts) == sum(each.layers for each in shapes.values())


def _layer(
    call: AttentionCall, trace: list[ModuleCall], following: range, depth: CaptureDepth
) -> AttentionLayer:
    """Return one layer, as far as `depth` and as far as its parts rebuild the network's numbers."""
    weights, values, heads = call.weights[0], call.values[0], call.output[0].flatten(1)
    if not weights.isfinite().all():
        raise ModelError("The model's attention holds NaN or infinity. Load it in float32.")
    raw = (call.part, call.number, as_array(weights))
    if depth == "weights" or len(weights) % len(values) or weights.shape[-1] != values.shape[1]:
        return AttentionLayer(*raw)
    repeated = values.float().repeat_interleave(len(weights) // len(values), dim=0)
    if not rows_agree((weights.float() @ repeated).transpose(0, 1).flatten(1), heads):
        return AttentionLayer(*raw)
    projection = residual = None
    if found := find_projection(trace, following, heads):
        projected_at, matrix = found
        projection = as_array(matrix).reshape(len(weights), values.shape[-1], -1)
        if depth == "residual":
            residual = find_residual(trace, following.start, projected_at, call.module)
    return AttentionLayer(*raw, as_array(values), call.visible(), projection, residual)


def _outputs_agree(found: torch.Tensor, expected: torch.Tensor) -> bool:
    tolerance = tolerance_for(expected.dtype, 2e-3, roundings=16)
    gap = (found.float() - expected.float()).norm()
    return bool(gap <= tolerance * (expected.float().norm() + 1e-2))


def _reported_layers(
    network: Any,
    arguments: dict[str, Any],
    shapes: Mapping[Part, AttentionShape],
    expected: torch.Tensor,
) -> list[AttentionLayer]:
    """Return the raw weights of a network that bypasses the interface, as it reports them."""
    with attention_implementation(network, "eager"):
        output = forward(network, {**arguments, "output_attentions": True})
    keys = arguments["input_ids"].shape[1]
    rows = arguments.get("decoder_input_ids", arguments["input_ids"]).shape[1]
    decoder_sizes = {"decoder": (rows, rows), "cross": (rows, keys)}
    layers = []
    for part, shape in shapes.items():
        reported = getattr(output, _OUTPUT_FIELDS[part], None) or ()
        if getattr(network.config, "attention_type", None) == "block_sparse":
            reported = [_big_bird_weights(x, network.config.block_size, keys) for x in reported]
        is_sound = len(reported) == shape.layers and all(
            isinstance(each, torch.Tensor)
            and each.shape == (1, shape.heads, *decoder_sizes.get(part, (keys, keys)))
            and bool(((each.float().sum(dim=-1) - 1).abs() < 0.02).all())
            for each in reported
        )
        if not (is_sound and _outputs_agree(output[0], expected)):
            raise ModelError(
                f"No kind of attention can be read from {type(network).__name__}: it gives no "
                "weights, token by token, that belong to its own output. Explain it with LIME."
            )
        layers += [AttentionLayer(part, n, as_array(each[0])) for n, each in enumerate(reported)]
    return sorted(layers, key=lambda layer: (layer.part in decoder_sizes, layer.number))


def _big_bird_weights(weights: torch.Tensor, block: int, length: int) -> torch.Tensor:
    """Return BigBird's weights without its own padding, and with the share that it leaves out.

    Outside training, each of its random blocks is the first block again, which it reports once.
    """
    first, rest = weights[..., :length, :length].float().tensor_split([block], dim=-1)
    share = (1 - rest.sum(dim=-1, keepdim=True)).clamp(min=0)
    return torch.cat([share * torch.nn.functional.normalize(first, p=1, dim=-1), rest], dim=-1)
