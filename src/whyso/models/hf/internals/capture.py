"""One forward pass, with the attention layers kept and checked against the model's own output."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import nullcontext
from typing import Any, get_args
from weakref import WeakSet

import torch

from whyso.core.errors import Error, ModelError
from whyso.core.internals import AttentionLayer, AttentionShape, CaptureDepth, Part
from whyso.models.hf.forward import forward
from whyso.models.hf.internals import wiring
from whyso.models.hf.internals.tap import Call, implementation, listening
from whyso.models.hf.internals.wiring import Event, agree, as_array

_FIELDS: dict[Part, str] = {
    "self": "attentions",
    "encoder": "encoder_attentions",
    "decoder": "decoder_attentions",
    "cross": "cross_attentions",
}
_unchanged_by_tap: WeakSet[Any] = WeakSet()


def capture_layers(
    network: Any,
    arguments: dict[str, Any],
    shapes: Mapping[Part, AttentionShape],
    wanted: Collection[tuple[Part, int]],
    depth: CaptureDepth,
) -> tuple[list[AttentionLayer], bool]:
    """The layers, and whether the model has no others. Call it with the network at rest."""
    calls: list[tuple[Call, int]] = []
    starts: list[int] = []
    events: list[Event] = []

    def keep(call: Call) -> None:
        starts.append(len(events))
        if (call.part, call.number) in wanted:
            calls.append((call, len(starts) - 1))

    # State-space and convolutional layers mix tokens too, and each holds a convolution.
    plain = not any(isinstance(module, torch.nn.Conv1d) for module in network.modules())
    traced = get_args(CaptureDepth).index(depth) > 1
    try:
        with (
            listening(network, keep),
            wiring.recording(network, events) if traced else nullcontext(),
        ):
            output = network(**arguments)[0]
    except (Error, torch.OutOfMemoryError):
        raise
    except Exception:  # The plain pass below tells whether the tap or the model is at fault.
        starts.clear()
    if network not in _unchanged_by_tap or not starts:
        expected = forward(network, arguments)[0]
        if not (starts and _same_output(output, expected)):
            return list(_reported(network, arguments, shapes, wanted, expected)), plain
        _unchanged_by_tap.add(network)
    if any(call.weights.shape[1] != shapes[call.part].heads for call, _ in calls):
        raise ModelError("These layers differ in their number of heads. Explain it with LIME.")
    starts.append(len(events))
    layers = [_layer(call, events, range(*starts[at : at + 2]), depth) for call, at in calls]
    return layers, plain and len(starts) - 1 == sum(shape.layers for shape in shapes.values())


def _layer(call: Call, events: list[Event], span: range, depth: CaptureDepth) -> AttentionLayer:
    weights, values, heads = call.weights[0], call.values[0], call.output[0].flatten(1)
    if not weights.isfinite().all():
        raise ModelError("The model's attention holds NaN or infinity. Load it in float32.")
    raw = (call.part, call.number, as_array(weights))
    if depth == "weights" or len(weights) % len(values):
        return AttentionLayer(*raw)
    repeated = values.float().repeat_interleave(len(weights) // len(values), dim=0)
    fits = weights.shape[-1] == values.shape[1]
    if not (fits and agree((weights.float() @ repeated).transpose(0, 1).flatten(1), heads)):
        return AttentionLayer(*raw)
    projection = residual = None
    if found := wiring.find_projection(events, span, heads):
        projection = as_array(found[1]).reshape(len(weights), values.shape[-1], -1)
        if depth == "residual":
            residual = wiring.find_residual(events, span.start, found[0], call.module)
    return AttentionLayer(*raw, as_array(values), visible(call), projection, residual)


def visible(call: Call) -> Any:
    """Which keys each query may see, or None where it sees all."""
    if call.mask is None:
        return None
    seen = call.mask[0] > torch.finfo(call.mask.dtype).min / 2
    seen = seen.any(dim=0)[:, : call.weights.shape[-1]].expand(call.weights.shape[2:])
    return None if seen.all() else seen.cpu().numpy()


def _same_output(found: torch.Tensor, expected: torch.Tensor) -> bool:
    tolerance = max(2e-3, 16 * torch.finfo(expected.dtype).eps)
    gap = (found.float() - expected.float()).norm()
    return bool(gap <= tolerance * (expected.float().norm() + 1e-2))


def _completed(weights: torch.Tensor, block: int, length: int) -> torch.Tensor:
    """BigBird's weights, without its own padding, and with the share that its report leaves out.

    Outside training, each of its random blocks is the first block again, which it reports once.
    """
    first, rest = weights[..., :length, :length].float().tensor_split([block], dim=-1)
    share = (1 - rest.sum(dim=-1, keepdim=True)).clamp(min=0)
    return torch.cat([share * torch.nn.functional.normalize(first, p=1, dim=-1), rest], dim=-1)


def _reported(
    network: Any,
    arguments: dict[str, Any],
    shapes: Mapping[Part, AttentionShape],
    wanted: Collection[tuple[Part, int]],
    expected: Any,
) -> Iterator[AttentionLayer]:
    """The raw weights of a model that bypasses the interface, as it reports them itself."""
    with implementation(network, "eager"):
        output = forward(network, {**arguments, "output_attentions": True})
    keys = arguments["input_ids"].shape[1]
    rows = arguments.get("decoder_input_ids", arguments["input_ids"]).shape[1]
    sizes = {"decoder": (rows, rows), "cross": (rows, keys)}
    layers = []
    for part, shape in shapes.items():
        reported = getattr(output, _FIELDS[part], None) or ()
        if getattr(network.config, "attention_type", None) == "block_sparse":
            reported = [_completed(each, network.config.block_size, keys) for each in reported]
        sound = len(reported) == shape.layers and all(
            isinstance(each, torch.Tensor)
            and each.shape == (1, shape.heads, *sizes.get(part, (keys, keys)))
            and bool(((each.float().sum(dim=-1) - 1).abs() < 0.02).all())
            for each in reported
        )
        if not (sound and _same_output(output[0], expected)):
            raise ModelError(
                f"No kind of attention can be read from {type(network).__name__}: it gives no "
                "weights, token by token, that belong to its own output. Explain it with LIME."
            )
        layers += [AttentionLayer(part, n, as_array(each[0])) for n, each in enumerate(reported)]
    layers.sort(key=lambda each: (each.part in sizes, each.number))
    return (layer for layer in layers if (layer.part, layer.number) in wanted)
