"""An encoder that helps to explain another model, run on token sequences of any length."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import torch

from whyso.core.errors import ModelError, cause, quote
from whyso.models.hf.encoding import Encoder
from whyso.models.hf.kernels import fastest_kernels
from whyso.models.hf.library import BUILDING
from whyso.models.hf.loading import best_device, fetch

_TOKENS_AT_ONCE = 1_024
_USUAL_LIMIT = 512


class Helper:
    """A sequence past its limit is read in windows, so that no part of it is ignored."""

    def __init__(self, name: str, head: Any, kind: str) -> None:
        network, self.tokenizer, self.missing = fetch(name, head, kind)
        self.name, self.network = name, network.to(best_device())
        self._guard = threading.Lock()
        marked = self.tokenizer("a", return_special_tokens_mask=True)
        ids, special = marked["input_ids"], marked["special_tokens_mask"]
        self.before = ids[: special.index(0)]
        self._after = ids[len(ids) - special[::-1].index(0) :]
        limit = Encoder(self.tokenizer, network, {}, within_context=True).limit or _USUAL_LIMIT
        self.window = limit - len(self.before) - len(self._after)

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        """Without control tokens, even where a text spells one out."""
        with self._guard:
            made = self.tokenizer(
                texts, add_special_tokens=False, split_special_tokens=True, verbose=False
            )
        return list(made["input_ids"])

    def run(self, sequences: Sequence[list[int]]) -> Iterator[tuple[int, int, torch.Tensor]]:
        """For each window: its sequence, where it starts, and the output for each of its tokens."""
        alike = defaultdict(list)
        for row, ids in enumerate(sequences):
            for start in range(0, max(len(ids), 1), self.window):
                window = [*self.before, *ids[start : start + self.window], *self._after]
                if window:
                    alike[len(window)].append((row, start, window))
        for length, windows in alike.items():
            step = max(1, _TOKENS_AT_ONCE // length)
            for first in range(0, len(windows), step):
                rows, starts, batch = zip(*windows[first : first + step], strict=True)
                yield from zip(rows, starts, self._forward(batch), strict=True)

    def _forward(self, batch: Sequence[list[int]]) -> Any:
        ids = torch.tensor(batch, device=self.network.device)
        try:
            with torch.no_grad(), fastest_kernels(self.network):
                return self.network(input_ids=ids, attention_mask=torch.ones_like(ids))[0]
        except Exception as error:
            raise ModelError(
                f"{quote(self.name, 200)} failed ({cause(error)}). Name a text encoder like BERT."
            ) from error


_kept = lru_cache(maxsize=2)(Helper)


def helper(name: str, head: Any, kind: str) -> Helper:
    """Loaded once, and kept for the next explanation."""
    with BUILDING:
        return _kept(name, head, kind)
