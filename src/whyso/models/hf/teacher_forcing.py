"""The log-probabilities of given outputs after many prompts, with shared work done once."""

import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache, DynamicLayer

from whyso.core.errors import ModelError
from whyso.core.types import Floats
from whyso.models.hf.checkpoint import has_custom_forward, has_forward_hooks
from whyso.models.hf.encoding import InputEncoder
from whyso.models.hf.forward import CPU_TOKENS, forward, frozen, reporting_full_gpu, tolerance_for
from whyso.models.torch.running import as_floats

Ids: TypeAlias = Sequence[int]
_KeysAndValues: TypeAlias = list[tuple[Tensor, Tensor]]  # One pair per layer.

_MIN_PREFIX = 24  # Tokens. A shorter shared beginning is simply run again.
# Limits for one batch on a processor.
_MAX_WASTE = 64  # Tokens of padding, and of prefixes that are run again.
_MAX_HELD = 8_192  # Tokens that are run, and those of their cached prefixes.
_MAX_LOGITS = 40_000_000
_GPU_FACTOR = 8
_ADVICE = "Check that the tokenizer is its own, and that there is memory for the prompt."


class TeacherForcing:
    """Scores fixed outputs after edits of one prompt.

    A causal model caches its keys and values for that prompt, and runs each edit only from where
    it differs. Outputs that differ only in their last token share a pass.
    """

    def __init__(
        self, network: Any, prompt: Ids, outputs: Sequence[Ids], decoder_prefix: Ids
    ) -> None:
        self._network, self._prompt, self._outputs = network, [*prompt], outputs
        self._is_seq2seq, self._decoder_prefix = network.config.is_encoder_decoder, decoder_prefix
        # Code of the user's own may depend on the length of a pass, or on all of its tokens.
        self._is_custom = has_custom_forward(network) or has_forward_hooks(network)

    def score(self, prompts: Sequence[Ids]) -> list[Floats]:
        """Return for each output the log-probability of its tokens: (prompts, tokens)."""
        found = [np.empty((len(prompts), len(output))) for output in self._outputs]
        groups = defaultdict(list)
        for at, output in enumerate(self._outputs):
            groups[tuple(output[:-1])].append(at)
        shared = [self._shared_length(prompt) for prompt in prompts]
        for forced, members in groups.items():
            for rows in self._batches(prompts, shared, len(forced) + 1):
                cached = min(shared[row] for row in rows)
                cache = _build_cache(self._prompt_cache, cached, len(rows)) if cached else None
                table = self._run([prompts[row][cached:] for row in rows], forced, cache)
                for at in members:
                    ids = [*self._outputs[at]]
                    found[at][rows] = as_floats(table[:, range(len(ids)), ids])
        return found

    def _shared_length(self, prompt: Ids) -> int:
        """Return how many tokens can come from the cache. The last gives logits, so never does."""
        pairs = [*zip(prompt[:-1], self._prompt, strict=False)]
        count = next((at for at, (one, other) in enumerate(pairs) if one != other), len(pairs))
        return count if count >= _MIN_PREFIX and self._prompt_cache else 0

    def _batches(
        self, prompts: Sequence[Ids], shared: Sequence[int], steps: int
    ) -> Iterator[list[int]]:
        """Group prompts that share about as much with the cache, and are about as long."""
        factor = 1 if self._network.device.type == "cpu" else _GPU_FACTOR
        vocabulary = self._network.config.get_text_config().vocab_size

        def fits(rows: list[int]) -> bool:
            cached, longest = min(shared[at] for at in rows), max(len(prompts[at]) for at in rows)
            waste = sum(longest - cached - len(prompts[at]) + shared[at] for at in rows)
            return (
                waste <= factor * _MAX_WASTE
                and len(rows) * (longest - cached + steps) <= factor * CPU_TOKENS
                and len(rows) * (longest + steps) <= factor * _MAX_HELD
                and len(rows) * steps * vocabulary <= factor * _MAX_LOGITS
            )

        rows: list[int] = []
        for row in sorted(range(len(prompts)), key=lambda at: (shared[at] // 8, len(prompts[at]))):
            if rows and (self._is_custom or not fits([*rows, row])):
                yield rows
                rows = []
            rows.append(row)
        yield rows

    @cached_property
    def _prompt_cache(self) -> _KeysAndValues:
        """The untouched prompt's keys and values. Empty unless they give the usual result."""
        if self._is_seq2seq or self._is_custom:
            return []
        cache, start = DynamicCache(config=self._network.config), len(self._prompt) - 4
        try:
            expected = self._run([self._prompt], (), cache)
            if not all(type(layer) is DynamicLayer for layer in cache.layers):
                return []
            layers = [(layer.keys, layer.values) for layer in cache.layers]
            found = self._run([self._prompt[start:]], (), _build_cache(layers, start, 1))
        except (ModelError, TypeError, AttributeError):
            return []
        tolerance = tolerance_for(self._network.dtype, 1e-3, roundings=16)
        return layers if torch.allclose(found, expected, tolerance, tolerance) else []

    def _run(self, prompts: Sequence[Ids], forced: Ids, cache: Any) -> Tensor:
        """Return log-probabilities after each prompt and forced token: (prompts, steps, ids)."""
        network, steps = self._network, len(forced) + 1
        rows = [[*each] if self._is_seq2seq else [*each, *forced] for each in prompts]
        lengths = torch.tensor([*map(len, rows)], device=network.device)
        width = max(map(len, rows))
        ids = lengths.new_tensor([row + row[-1:] * (width - len(row)) for row in rows])
        arguments: dict[str, Any] = {"input_ids": ids, "use_cache": cache is not None}
        if self._is_seq2seq:
            decoder_ids = [*self._decoder_prefix, *forced]
            arguments["decoder_input_ids"] = ids.new_tensor([decoder_ids] * len(rows))
            arguments["attention_mask"] = torch.arange(width).to(ids) < lengths[:, None]
            lengths = torch.full_like(lengths, width)
        elif cache is None:
            arguments["attention_mask"] = torch.ones_like(ids)
        else:
            # Padding is on the right, where no earlier position sees it, so it needs no mask.
            has_newer_name = "cache" in inspect.signature(network.forward).parameters
            arguments["cache" if has_newer_name else "past_key_values"] = cache
        # Counted from the end, since an adapter may put virtual tokens first.
        positions = lengths[:, None] - width - steps + torch.arange(steps).to(ids)
        with reporting_full_gpu(), frozen(network):
            return torch.log_softmax(self._logits_at(positions, arguments).float(), dim=-1)

    def _logits_at(self, positions: Tensor, arguments: dict[str, Any]) -> Tensor:
        """Run the head at these positions only: a whole prompt's logits outweigh all the rest."""
        was_selected = False

        def select(states: Tensor) -> Tensor:
            return states[torch.arange(len(states))[:, None], positions.to(states.device)]

        def before_head(module: Any, given: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            nonlocal was_selected
            was_selected = True
            return (select(given[0]), *given[1:])

        head = None if self._is_custom else self._network.get_output_embeddings()
        with ExitStack() as stack:
            if isinstance(head, torch.nn.Linear):
                stack.enter_context(head.register_forward_pre_hook(before_head))
            logits: Tensor = forward(self._network, arguments, _ADVICE).logits
        return logits if was_selected else select(logits)


def _build_cache(layers: _KeysAndValues, length: int, copies: int) -> Any:
    """Return a cache that holds the first `length` tokens, for a batch of `copies` rows."""
    cache = DynamicCache()
    with torch.inference_mode():
        for number, layer in enumerate(layers):
            keys, values = (each[:, :, :length].expand(copies, -1, -1, -1) for each in layer)
            cache.update(keys, values, number)
    return cache


def decoder_prefix(network: Any, encoder: InputEncoder, prompt: Sequence[int]) -> list[int]:
    """Return the start token, and after it any forced token, such as the target language's."""
    generation, tokenizer = network.generation_config, encoder.tokenizer
    starts = (
        generation.decoder_start_token_id,
        getattr(network.config, "decoder_start_token_id", None),
        generation.bos_token_id,
    )
    start = next((each for each in starts if each is not None), network.config.pad_token_id)
    if generation.forced_bos_token_id is not None:
        return [start, generation.forced_bos_token_id]
    has_language = getattr(tokenizer, "tgt_lang", None) is not None
    if not has_language and hasattr(tokenizer, "lang_token_to_id"):
        return _predicted_prefix(network, tokenizer, prompt, start)  # M2M100 would raise below.
    bare = encoder.tokenize("a", as_target=True)[0]
    with_special = encoder.tokenize("a", special=True, as_target=True)[0]
    leading = with_special[: with_special.index(bare[0])] if bare else []
    if not has_language:
        return _predicted_prefix(network, tokenizer, prompt, start) if leading else [start]
    if shift := getattr(network, "prepare_decoder_input_ids_from_labels", None):
        start = int(shift(labels=torch.tensor([with_special]))[0, 0])  # mBART's is the language.
    return [start, *leading]


def _predicted_prefix(network: Any, tokenizer: Any, prompt: Sequence[int], start: int) -> list[int]:
    """Return the start token, and the model's first token if that is a control token."""
    ids = torch.tensor([prompt], device=network.device)
    arguments = {"input_ids": ids, "decoder_input_ids": ids.new_tensor([[start]])}
    with frozen(network):
        first = int(forward(network, arguments).logits[0, -1].argmax())
    is_control = first in tokenizer.all_special_ids and first != tokenizer.eos_token_id
    return [start, first] if is_control else [start]
