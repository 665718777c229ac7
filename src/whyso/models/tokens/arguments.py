"""Matching what a tokenizer gives to the arguments that a network takes."""

from collections.abc import Mapping

import numpy as np

from whyso.core.errors import ModelError, quote, quote_all
from whyso.models.fields import Texts
from whyso.models.tokens.encoders import Arrays, Encoder

_USUAL_NAMES = {
    "attention_mask": "attention_mask attention_masks attn_mask input_mask mask masks",
    "token_type_ids": "token_type_ids segment_ids type_ids",
    "position_ids": "position_ids",
    "lengths": "lengths length lens seq_lengths seq_lens text_lengths",
}
_MEANINGS = {name: meaning for meaning, names in _USUAL_NAMES.items() for name in names.split()}


def is_lengths(name: str) -> bool:
    """Tell whether an argument of this name holds each input's number of tokens."""
    return _MEANINGS.get(name) == "lengths"


class Arguments:
    """Makes a network's arguments for one input.

    Args:
        parameters: The names of the network's parameters in order, and whether each is required.
        takes_any: Whether it also takes arguments of any other name.

    Raises:
        ModelError: If it requires an argument that the tokenizer does not give.
    """

    def __init__(
        self, encoder: Encoder, parameters: Mapping[str, bool], *, takes_any: bool = False
    ) -> None:
        self._encoder, given, pads = encoder, encoder.names, encoder.pads
        # Where a function pads and gives no mask, nothing tells its padding from its tokens.
        is_derivable = "input_ids" in given and (
            not pads or "attention_mask" in given or bool(encoder.libraries)
        )
        # Without padding, an optional mask says nothing, and it may be meant the other way round.
        wanted = {"token_type_ids"} & {*given} | ({"attention_mask", "lengths"} if pads else set())
        self._sources: dict[str, str] = {}
        for at, (name, is_required) in enumerate(parameters.items()):
            meaning = _MEANINGS.get(name.partition(".")[0])  # An exporter may add a number.
            is_needed = is_required or meaning in wanted
            if name in given or str(at) in given:
                self._sources[name] = name if name in given else str(at)
            elif meaning and is_derivable and is_needed:
                self._sources[name] = meaning
            elif at == 0 and "input_ids" in given and "input_ids" not in parameters:
                self._sources[name] = "input_ids"
            elif is_required:
                raise ModelError(
                    f"The model needs the argument {quote(name)}, and its tokenizer gives only "
                    f"{quote_all(given)}. As its tokenizer, pass a function from a text to a "
                    "mapping of all the model's arguments."
                )
        if takes_any:
            self._sources |= {name: name for name in given if name not in self._sources.values()}

    def __call__(self, texts: Texts) -> Arrays:
        arrays = self._encoder.encode(texts)
        if not {*self._sources.values()} <= {*arrays}:
            ids = arrays["input_ids"]
            mask = arrays.get("attention_mask", np.ones_like(ids))
            derived = {
                "attention_mask": mask,
                "token_type_ids": np.zeros_like(ids),
                "position_ids": np.maximum(mask.cumsum() - 1, 0),
                "lengths": np.array(mask.sum()),
            }
            arrays = derived | arrays
        return {name: arrays[source] for name, source in self._sources.items()}
