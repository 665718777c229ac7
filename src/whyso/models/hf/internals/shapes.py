"""How many attention layers and heads a network has."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from whyso.core.errors import ModelError
from whyso.core.internals import AttentionShape, Part
from whyso.models.hf.internals.tap import Call, has_two_stacks, listening


def shapes_of(network: Any, arguments: dict[str, Any]) -> dict[Part, AttentionShape]:
    """Counted in a pass on a short text, since a configuration may describe another stack."""
    heard: dict[Part, dict[int, int]] = defaultdict(dict)

    def count(call: Call) -> None:
        heard[call.part][call.number] = call.weights.shape[1]

    with suppress(Exception), listening(network, count):  # The real pass reports a failure.
        network(**arguments)
        if len(heard) == (3 if has_two_stacks(network) else 1):
            return {
                part: AttentionShape(max(own) + 1, max(own.values())) for part, own in heard.items()
            }
    return _declared(network)


def _declared(network: Any) -> dict[Part, AttentionShape]:
    two = has_two_stacks(network)
    config = (
        network.config if network.config.is_encoder_decoder else network.config.get_text_config()
    )

    def size(*names: str) -> int:
        for name in names:
            if isinstance(value := getattr(config, name, None), int):
                return value
        raise ModelError(
            f"No kind of attention can be read from {type(network).__name__}: its attention "
            "layers cannot be counted. Explain it with LIME."
        )

    first = AttentionShape(size("num_hidden_layers"), size("num_attention_heads"))
    if not two:
        return {"self": first}
    second = AttentionShape(
        size("decoder_layers", "num_decoder_layers", "num_hidden_layers"),
        size("decoder_attention_heads", "num_attention_heads"),
    )
    return {"encoder": first, "decoder": second, "cross": second}
