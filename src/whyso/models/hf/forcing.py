"""The log-probabilities of given outputs after many prompts, with no work done twice."""

import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import torch
from transformers import DynamicCache, DynamicLayer

from whyso.core.errors import ModelError, cause
from whyso.core.types import Floats
from whyso.models.hf.forward import at_rest
from whyso.models.hf.heap import trim_now_and_then
from whyso.models.hf.library import quiet
from whyso.models.hf.wrappers import has_own_forward
from whyso.models.torch.running import as_floats

Ids: TypeAlias = Sequence[int]

_WORTH_KEEPING = 24  # Tokens of a shared beginning.
_WASTE = 64  # Tokens of padding and of work done again, per batch.
_TOKENS = 2_048  # Run at once on a processor.
_HELD = 8_192  # Those, and their beginnings.
_LOGITS = 40_000_000
_ON_A_GPU = 8


class Forcing:
    """A causal model keeps what it computed for `usual`, and runs an edit from where it differs.

    Outputs that differ only in their last token share a pass. A decoder reads `prefix` first.
    """

    def __init__(self, network: Any, usual: Ids, outputs: Sequence[Ids], prefix: Ids) -> None:
        self._prefix = prefix
        self._network, self._usual, self._outputs = network, [*usual], outputs
        self._apart = network.config.is_encoder_decoder
        # Code of the user's own may depend on the length of a pass, or on all of its tokens.
        self._plain = has_own_forward(network) or bool(network._forward_hooks)

    def __call__(self, prompts: Sequence[Ids]) -> list[Floats]:
        found = [np.empty((len(prompts), len(each))) for each in self._outputs]
        groups = defaultdict(list)
        for at, output in enumerate(self._outputs):
            groups[(*output[:-1],)].append(at)
        shared = [self._shared(each) for each in prompts]
        for forced, members in groups.items():
            for rows, kept in self._batches(prompts, shared, len(forced) + 1):
                table = self._pass(
                    [prompts[row][kept:] for row in rows], forced, self._past(kept, len(rows))
                )
                for at in members:
                    found[at][rows] = _picked(table, self._outputs[at])
                trim_now_and_then()
        return found

    def _shared(self, prompt: Ids) -> int:
        """The last token is always run: it gives the first logits."""
        pairs = enumerate(zip(prompt[:-1], self._usual, strict=False))
        count = next((at for at, (a, b) in pairs if a != b), min(len(prompt) - 1, len(self._usual)))
        return count if count >= _WORTH_KEEPING and self._kept else 0

    def _batches(
        self, prompts: Sequence[Ids], shared: Sequence[int], length: int
    ) -> Iterator[tuple[list[int], int]]:
        """Rows that are run together, and how many tokens of `usual` they start from."""
        scale = 1 if self._network.device.type == "cpu" else _ON_A_GPU
        vocabulary = self._network.config.get_text_config().vocab_size
        rows: list[int] = []
        for row in sorted(range(len(prompts)), key=lambda at: (shared[at] // 8, len(prompts[at]))):
            more = [*rows, row]
            kept, longest = min(shared[at] for at in more), max(len(prompts[at]) for at in more)
            waste = sum(longest - kept - len(prompts[at]) + shared[at] for at in more)
            needs = (longest - kept + length, longest + length, length * vocabulary)
            full = any(
                len(more) * n > scale * most
                for n, most in zip(needs, (_TOKENS, _HELD, _LOGITS), strict=True)
            )
            if rows and (self._plain or full or waste > scale * _WASTE):
                yield rows, min(shared[at] for at in rows)
                more = [row]
            rows = more
        yield rows, min(shared[at] for at in rows)

    @cached_property
    def _kept(self) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Each layer's keys and values. Empty unless they give the network's own result."""
        if self._apart or self._plain:
            return []
        whole, start = DynamicCache(config=self._network.config), len(self._usual) - 4
        try:
            own = self._pass([self._usual], (), whole)
            if not all(type(layer) is DynamicLayer for layer in whole.layers):
                return []
            layers: Any = whole.layers
            kept = [(layer.keys, layer.values) for layer in layers]
            again = self._pass([self._usual[start:]], (), _cache_of(kept, start, 1))
        except (ModelError, TypeError, AttributeError):
            return []
        tolerance = max(1e-3, 16 * torch.finfo(self._network.dtype).eps)
        return kept if torch.allclose(again, own, rtol=tolerance, atol=tolerance) else []

    def _past(self, kept: int, copies: int) -> Any:
        return _cache_of(self._kept, kept, copies) if kept else None

    def _pass(self, prompts: Sequence[Ids], forced: Ids, past: Any) -> torch.Tensor:
        """After each prompt and each forced token: (prompts, steps, vocabulary)."""
        network, steps = self._network, len(forced) + 1
        rows = [[*each] if self._apart else [*each, *forced] for each in prompts]
        lengths = torch.tensor([*map(len, rows)], device=network.device)
        width = max(map(len, rows))
        ids = torch.tensor(
            [row + row[-1:] * (width - len(row)) for row in rows], device=network.device
        )
        arguments: dict[str, Any] = {"input_ids": ids, "use_cache": past is not None}
        if self._apart:
            read = [*self._prefix, *forced]
            arguments["decoder_input_ids"] = ids.new_tensor([read] * len(rows))
            arguments["attention_mask"] = torch.arange(width).to(ids) < lengths[:, None]
            lengths = torch.full_like(lengths, width)
        elif past is None:
            arguments["attention_mask"] = torch.ones_like(ids)
        else:
            # Padding is on the right, where no earlier position sees it, so it needs no mask.
            named = "cache" in inspect.signature(network.forward).parameters  # Its newer name.
            arguments["cache" if named else "past_key_values"] = past
        # Counted from the end, since an adapter may put virtual tokens first.
        places = lengths[:, None] - width - steps + torch.arange(steps).to(ids)
        try:
            gathering: Any = nullcontext([]) if self._plain else _head_only_at(network, places)
            with at_rest(network), quiet(), gathering as gathered:
                logits = network(**arguments).logits
                logits = logits if gathered else _at(logits, places)
                return torch.log_softmax(logits.float(), dim=-1)
        except Exception as error:
            raise ModelError(
                f"{type(network).__name__} failed on its input ({cause(error)}). Check that the "
                "tokenizer is its own, and that there is memory for the prompt."
            ) from error


def _cache_of(layers: Sequence[tuple[torch.Tensor, torch.Tensor]], length: int, copies: int) -> Any:
    cache = DynamicCache()
    with torch.inference_mode():
        for number, (keys, values) in enumerate(layers):
            both = [each[:, :, :length].expand(copies, -1, -1, -1) for each in (keys, values)]
            cache.update(both[0], both[1], number)
    return cache


@contextmanager
def _head_only_at(network: Any, places: torch.Tensor) -> Iterator[list[bool]]:
    """The logits of a whole prompt would take more memory than all the rest."""
    called: list[bool] = []

    def gather(module: Any, given: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        called.append(True)
        return (_at(given[0], places), *given[1:])

    head = network.get_output_embeddings()
    hook = head.register_forward_pre_hook(gather) if isinstance(head, torch.nn.Linear) else None
    try:
        yield called
    finally:
        if hook:
            hook.remove()


def _at(states: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    return states[torch.arange(len(states))[:, None], places.to(states.device)]


def _picked(table: torch.Tensor, ids: Ids) -> Floats:
    return as_floats(table[:, range(len(ids)), [*ids]])
