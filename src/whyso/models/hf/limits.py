"""How many tokens a network reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from whyso.core.errors import InputError

_UNSET = 10**9
_LONGEST_PAST_CONTEXT = 4_096  # Attention needs memory by the square of the length.
_TABLE = re.compile(r"(?!rel|rotary)(\w*position(?!_ids)\w*|wpe|pos_e\w+)")


@dataclass(frozen=True)
class Limits:
    """Lengths in tokens. None stands for no limit."""

    context: int | None  # The shortest that the tokenizer or the configuration declares.
    cut: int | None  # Where the tokenizer truncates, or the network runs out of positions.

    @classmethod
    def of(cls, tokenizer: Any, network: Any, arguments: Mapping[str, Any]) -> "Limits":
        """`arguments` are those of the call to the tokenizer."""
        own, positions = (
            arguments.get("max_length") or tokenizer.model_max_length,
            _positions(network),
        )
        truncates = arguments.get("truncation") is not False
        cut = _least(own if truncates else None, positions if _has_table(network) else None)
        return cls(_least(own, positions), cut)

    def check(self, length: int) -> None:
        """Refuse a text that is never cut, and is far longer than the network was made for."""
        if self.cut or not self.context:
            return
        if length > (most := max(self.context, _LONGEST_PAST_CONTEXT)):
            raise InputError(
                f"The text has {length:,} tokens. This model cuts no text short, and whyso runs it "
                f"on at most {most:,} at once. Shorten the text, set the tokenizer's "
                "model_max_length, or load a classifier with windows=True (--windows)."
            )


def _least(*lengths: int | None) -> int | None:
    return min((each for each in lengths if each and 0 < each < _UNSET), default=None)


def _positions(network: Any) -> int | None:
    for name, module in network.named_modules():
        # RoBERTa and its kin count positions from just past the padding id.
        skipped = getattr(module, "padding_idx", None)
        if name.endswith("position_embeddings") and skipped is not None:
            return int(module.weight.shape[0] - skipped - 1)
    return getattr(network.config.get_text_config(), "max_position_embeddings", None)


def _has_table(network: Any) -> bool:
    """Whether it looks positions up. Relative and rotary positions have no end."""
    names = (name for name, _ in chain(network.named_modules(), network.named_buffers()))
    return any(_TABLE.fullmatch(name.rpartition(".")[2]) for name in names)
