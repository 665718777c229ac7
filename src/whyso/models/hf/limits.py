"""How many tokens a network reads. None stands for no limit."""

import re
from itertools import chain
from typing import Any

from whyso.core.errors import InputError

_UNSET = 10**9  # A tokenizer with no limit declares more than this.
_MAX_UNTRUNCATED = 4_096  # Attention needs memory by the square of the length.
_POSITION_TABLE = re.compile(r"(?!rel|rotary)(\w*position(?!_ids)\w*|wpe|pos_e\w+)")


def context_length(network: Any, declared: int | None) -> int | None:
    """Return the length that a network was made for: the tokenizer's `declared` one, or less."""
    return _least(declared, _position_count(network))


def truncation_length(network: Any, declared: int | None) -> int | None:
    """Return where a text is cut: at `declared`, or where a table of positions ends.

    Relative and rotary positions have no table, and so no end.
    """
    names = (name for name, _ in chain(network.named_modules(), network.named_buffers()))
    has_table = any(_POSITION_TABLE.fullmatch(name.rpartition(".")[2]) for name in names)
    return context_length(network, declared) if has_table else _least(declared)


def check_untruncated_length(length: int, context: int) -> None:
    """Refuse a text that is never cut, and is far longer than the network was made for."""
    if length > (most := max(context, _MAX_UNTRUNCATED)):
        raise InputError(
            f"The text has {length:,} tokens. This model cuts no text short, and whyso runs it "
            f"on at most {most:,} at once. Shorten the text, set the tokenizer's "
            "model_max_length, or load a classifier with windows=True (--windows)."
        )


def _least(*lengths: int | None) -> int | None:
    return min((each for each in lengths if each and 0 < each < _UNSET), default=None)


def _position_count(network: Any) -> int | None:
    for name, module in network.named_modules():
        # RoBERTa and its kin count positions from just past the padding id.
        skipped = getattr(module, "padding_idx", None)
        if name.endswith("position_embeddings") and skipped is not None:
            return int(module.weight.shape[0] - skipped - 1)
    return getattr(network.config.get_text_config(), "max_position_embeddings", None)
