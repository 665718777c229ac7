"""How many attention layers and heads a network has."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from whyso.core.errors import ModelError
from whyso.core.internals import AttentionShape, Part
from whyso.models.hf.internals.attention_hooks import AttentionCall, attention_hook
from whyso.models.hf.introspection import has_two_stacks


def attention_shapes(network: Any, arguments: dict[str, Any]) -> dict[Part, AttentionShape]:
    """Count layers and heads in a pass, since a configuration may describe another stack."""
    heads: dict[Part, dict[int, int]] = defaultdict(dict)

    def count(call: AttentionCall) -> None:
        heads[call.part][call.number] = call.weights.shape[1]

    with suppress(Exception), attention_hook(network, count):  # The real pass reports a failure.
        network(**arguments)
        if len(heads) == (3 if has_two_stacks(network) else 1):
            return {
                part: AttentionShape(max(by_layer) + 1, max(by_layer.values()))
                for part, by_layer in heads.items()
            }
    return _configured_shapes(network)


def _configured_shapes(network: Any) -> dict[Part, AttentionShape]:
    config = network.config
    config = config if config.is_encoder_decoder else config.get_text_config()

    def size(*names: str) -> int:
        for name in names:
            if isinstance(value := getattr(config, name, None), int):
                return value
        raise ModelError(
            f"No kind of attention can be read from {type(network).__name__}: its attention "
            "layers cannot be counted. Explain it with LIME."
        )

    first = AttentionShape(size("num_hidden_layers"), size("num_attention_heads"))
    if not has_two_stacks(network):
        return {"self": first}
    decoder = AttentionShape(
        size("decoder_layers", "num_decoder_layers", "num_hidden_layers"),
        size("decoder_attention_heads", "num_attention_heads"),
    )
    return {"encoder": first, "decoder": decoder, "cross": decoder}
