"""The log-probabilities of given outputs after many prompts, with shared work done once."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache, DynamicLayer

from whyso.core.errors import ModelError
from whyso.core.memory import BatchLimit, reporting_memory
from whyso.core.types import Floats
from whyso.models.hf.checkpoint import has_custom_forward, has_forward_hooks
from whyso.models.hf.encoding import InputEncoder
from whyso.models.hf.forward import CPU_TOKENS, forward, frozen, tolerance_for
from whyso.models.hf.placement import device_of
from whyso.models.hf.prefix_tree import BlockAttention, Ids, PackedPass, PrefixTree, bytes_per_token
from whyso.models.torch.running import as_floats

# The position of a prompt among those given, and the log-probabilities at each step: (steps, ids).
_Table: TypeAlias = tuple[int, Tensor]

_MIN_PREFIX = 24  # Tokens. Without packing, a shorter shared beginning is simply run again.
_TRIAL_TOKENS = 4
# The edits' keys and values that are kept: at most so many tokens, and this share of the weights.
_MAX_KEPT, _KEPT_SHARE = 2_048, 1 / 8
# Limits for one pass on a processor.
_MAX_PADDING = 64
_MAX_MASKED = 1_024  # The keys of other sequences, which a token must not see.
_MAX_LOGITS = 40_000_000
_GPU_FACTOR = 8
_ADVICE = "Check that the tokenizer is its own, and that there is memory for the prompt."


class _Sequence(NamedTuple):
    """A prompt, and all but the last token of some outputs."""

    prompt: Ids
    forced: Ids

    @property
    def steps(self) -> int:
        return len(self.forced) + 1


class _Sharing(NamedTuple):
    """The ways of sharing work that gave the plain pass's result."""

    tree: PrefixTree | None = None
    packs: bool = False  # Whether several sequences may stand in one row.


class TeacherForcing:
    """Scores fixed outputs after edits of one prompt.

    A causal model runs each edit only from where it differs from the prompt and the other edits.
    Outputs that differ only in their last token share a pass. With `keeps_edits`, edits also share
    with those of earlier calls. That moves their last digits, so it is for a single run.
    """

    def __init__(
        self, network: Any, prompt: Ids, decoder_prefix: Ids, *, keeps_edits: bool = False
    ) -> None:
        self._network, self._prompt, self._keeps_edits = network, [*prompt], keeps_edits
        self._is_seq2seq, self._decoder_prefix = network.config.is_encoder_decoder, decoder_prefix
        # Code of the user's own may depend on the length of a pass, or on all of its tokens.
        self._is_custom = has_custom_forward(network) or has_forward_hooks(network)
        self._config = network.config.get_text_config()
        self._factor = 1 if device_of(network).type == "cpu" else _GPU_FACTOR

    def score(
        self, prompts: Sequence[Ids], outputs: Sequence[Any], limit: BatchLimit | None = None
    ) -> list[Floats]:
        """Return for each output the log-probabilities of its tokens: (prompts, *its shape).

        An output is its ids. Or it has a row of ids for each step, of which the first is forced.
        """
        wanted = [torch.tensor(output).reshape(len(output), -1) for output in outputs]
        forced = [tuple(each[:-1, 0].tolist()) for each in wanted]
        distinct = [*dict.fromkeys(forced)]
        found = [np.empty((len(prompts), *each.shape)) for each in wanted]
        sequences = [_Sequence(x, each) for x in prompts for each in distinct]
        for at, table in self._tables(sequences, limit or BatchLimit()):
            row, group = divmod(at, len(distinct))
            for scores, ids, own in zip(found, wanted, forced, strict=True):
                if own == distinct[group]:
                    scores[row] = as_floats(table.gather(1, ids.to(table.device)))
        return [x.reshape(len(x), *np.shape(ids)) for x, ids in zip(found, outputs, strict=True)]

    def likeliest(self, output: Ids, count: int) -> list[list[int]]:
        """Return the likeliest tokens at each step of an output, after the untouched prompt."""
        ((_, table),) = self._tables([_Sequence(self._prompt, output[:-1])], BatchLimit())
        return [*table.topk(min(count, table.shape[1])).indices.tolist()]

    def _tables(self, sequences: Sequence[_Sequence], limit: BatchLimit) -> Iterator[_Table]:
        """Yield each sequence's position, and its log-probabilities at each step."""
        tree, packs = self._sharing
        shared: list[int] = []
        apart: list[int] = []
        for at, each in enumerate(sequences):
            shares = tree and (packs or len(tree.find(each.prompt[:-1])) >= _MIN_PREFIX)
            (shared if shares else apart).append(at)

        def size_of(at: int) -> int:
            return len(sequences[at].prompt) + sequences[at].steps

        def run_batch(rows: list[int]) -> Tensor:
            return self._run_batch([sequences[at] for at in rows])

        for batch in self._batches(sequences, apart):
            for rows, tables in limit.run(batch, run_batch, size_of):
                yield from zip(rows, tables, strict=True)
        if tree is None:
            return
        for batch, packed in self._passes(sequences, shared, tree, packs):
            run_pass = partial(self._run_pass, sequences, tree, packed)
            for rows, parts in limit.run(batch, run_pass, size_of):
                yield from zip(rows, parts, strict=True)

    def _run_pass(
        self, sequences: Sequence[_Sequence], tree: PrefixTree, packed: PackedPass, rows: list[int]
    ) -> Sequence[Tensor]:
        """Run the sequences that `packed` holds, or some of them, and cache their prompts."""
        members = [sequences[at] for at in rows]
        if len(rows) < len(packed.paths):
            packed = PackedPass()
            for prompt, forced in members:
                packed.add([*prompt, *forced], tree.find(prompt[:-1]))
        cache = tree.cache_of([*packed.slots])
        tables = self._run_packed(packed, [each.steps for each in members], cache)
        tree.keep(packed, [len(each.prompt) for each in members], cache)
        return tables

    def _batches(self, sequences: Sequence[_Sequence], chosen: list[int]) -> Iterator[list[int]]:
        """Group sequences that have the same output and about the same length."""

        def fits(rows: list[int]) -> bool:
            first, last = sequences[rows[0]], sequences[rows[-1]]
            padding = sum(len(last.prompt) - len(sequences[at].prompt) for at in rows)
            return (
                first.forced == last.forced
                and padding <= self._factor * _MAX_PADDING
                and len(rows) * (len(last.prompt) + last.steps) <= self._factor * CPU_TOKENS
                and self._has_room_for(len(rows) * last.steps)
            )

        rows: list[int] = []
        for row in sorted(chosen, key=lambda at: (sequences[at].forced, len(sequences[at].prompt))):
            if rows and (self._is_custom or not fits([*rows, row])):
                yield rows
                rows = []
            rows.append(row)
        if rows:
            yield rows

    def _passes(
        self, sequences: Sequence[_Sequence], chosen: list[int], tree: PrefixTree, packs: bool
    ) -> Iterator[tuple[list[int], PackedPass]]:
        """Pack sequences in sorted order, which puts those with the longest prefixes together."""
        rows: list[int] = []
        packed, steps = PackedPass(), 0
        for row in sorted(chosen, key=sequences.__getitem__):
            prompt, forced = each = sequences[row]
            # The prompt's last token gives logits, so it never comes from the cache.
            ids, cached = [*prompt, *forced], tree.find(prompt[:-1])
            fits = packs and packed.keys_with(ids, cached) <= self._max_keys(len(ids))
            if rows and not (fits and self._has_room_for(steps + each.steps)):
                yield rows, packed
                rows, packed, steps, cached = [], PackedPass(), 0, tree.find(prompt[:-1])
            packed.add(ids, cached)
            rows.append(row)
            steps += each.steps
        if rows:
            yield rows, packed

    def _max_keys(self, length: int) -> int:
        """Return the most keys of a pass that holds a sequence of this length."""
        most = length + self._factor * _MAX_MASKED
        # Some architectures hold a causal mask of just this size.
        return min(most, getattr(self._config, "max_position_embeddings", None) or most)

    def _has_room_for(self, steps: int) -> bool:
        return bool(steps * self._config.vocab_size <= self._factor * _MAX_LOGITS)

    @cached_property
    def _sharing(self) -> _Sharing:
        """Run the prompt in a plain pass, and try each way of sharing against that."""
        if self._is_seq2seq or self._is_custom:
            return _Sharing()
        ids = [*self._prompt, *range(2 * _TRIAL_TOKENS - len(self._prompt))]
        cache = DynamicCache(config=self._network.config)
        try:
            (expected,) = self._run_batch([_Sequence(ids, ())], cache)
            # An adapter may put virtual tokens first.
            if not all(
                type(x) is DynamicLayer and x.keys.shape[2] == len(ids) for x in cache.layers
            ):
                return _Sharing()
            weights = sum(each.nbytes for each in self._network.parameters())
            room = min(_MAX_KEPT, int(_KEPT_SHARE * weights / bytes_per_token(cache)))
            with reporting_memory():
                tree = PrefixTree(ids, cache, room if self._keeps_edits else 0)
        except (ModelError, TypeError, AttributeError, ZeroDivisionError):
            return _Sharing()
        # Other kernels read a mask as padding, and one of four dimensions may crash them.
        takes_masks = getattr(self._config, "_attn_implementation", None) in ("eager", "sdpa")
        for packs in (True, False) if takes_masks else (False,):
            if self._gives(expected, ids, tree, packs=packs):
                return _Sharing(tree, packs)
        return _Sharing()

    def _gives(self, expected: Tensor, ids: list[int], tree: PrefixTree, *, packs: bool) -> bool:
        """Tell whether a prompt whose last tokens are run from the cache gets the usual result.

        With `packs`, they stand between other sequences, and as many masked keys as a pass may have
        part them from their prefix. That shows any use of a key's place instead of its position.
        """
        packed, cached = PackedPass(), tree.find(ids[:-_TRIAL_TOKENS])
        for sequence in ([*ids[: len(cached)], *ids[::-1][:2]], ids, [*ids[: len(cached)], 1, 2]):
            if packs or sequence is ids:
                packed.add(sequence, cached)
        masked = packs * max(0, self._max_keys(len(ids)) - len(cached) - len(packed.tokens))
        packed.slots |= {len(ids) + at: len(cached) + at for at in range(masked)}
        try:
            with reporting_memory():
                cache = tree.cache_of(cached + [0] * masked)
                found = self._run_packed(packed, [0, 1, 0] if packs else [1], cache)[packs]
        except ModelError:
            return False
        rounding = tolerance_for(self._network.dtype, 0, roundings=16)
        return torch.allclose(found, expected, rtol=rounding, atol=max(rounding, 1e-3))

    def _run_packed(self, packed: PackedPass, steps: Sequence[int], cache: Any) -> Sequence[Tensor]:
        """Return the log-probabilities at the last `steps` tokens of each sequence of a pass."""
        ids = torch.tensor([packed.tokens], device=device_of(self._network))
        arguments = {"input_ids": ids, **self._cache_arguments(cache)}
        blocks: AbstractContextManager[Any] = nullcontext()
        if len(packed.paths) > 1:
            arguments["position_ids"] = ids.new_tensor([packed.positions])
            mask = packed.attention_mask(self._network.dtype).to(ids.device)
            arguments["attention_mask"] = mask
            blocks = BlockAttention(packed, mask) if mask.is_cpu else blocks
        ends = (path[len(path) - count :] for path, count in zip(packed.paths, steps, strict=True))
        read = [~node for end in ends for node in end]
        with blocks:
            table = self._log_probabilities(ids.new_tensor([read]), arguments)[0]
        return torch.split(table, [*steps])

    def _run_batch(self, sequences: Sequence[_Sequence], cache: Any = None) -> Tensor:
        """Return log-probabilities after each prompt and forced token: (prompts, steps, ids)."""
        forced, steps = sequences[0].forced, sequences[0].steps
        rows = [[*x.prompt] if self._is_seq2seq else [*x.prompt, *forced] for x in sequences]
        lengths = torch.tensor([*map(len, rows)], device=device_of(self._network))
        width = max(map(len, rows))
        ids = lengths.new_tensor([row + row[-1:] * (width - len(row)) for row in rows])
        # Padding is on the right, where no earlier position of a causal model sees it.
        arguments = {"input_ids": ids, "attention_mask": torch.ones_like(ids), "use_cache": False}
        if self._is_seq2seq:
            decoder_ids = [*self._decoder_prefix, *forced]
            arguments["decoder_input_ids"] = ids.new_tensor([decoder_ids] * len(rows))
            arguments["attention_mask"] = torch.arange(width).to(ids) < lengths[:, None]
            lengths = torch.full_like(lengths, width)
        elif cache is not None:
            arguments |= self._cache_arguments(cache)
        # Counted from the end, since an adapter may put virtual tokens first.
        positions = lengths[:, None] - width - steps + torch.arange(steps).to(ids)
        return self._log_probabilities(positions, arguments)

    def _cache_arguments(self, cache: Any) -> dict[str, Any]:
        has_newer_name = "cache" in inspect.signature(self._network.forward).parameters
        return {"use_cache": True, "cache" if has_newer_name else "past_key_values": cache}

    def _log_probabilities(self, positions: Tensor, arguments: dict[str, Any]) -> Tensor:
        """Run the head at these positions only: a whole prompt's logits outweigh all the rest."""
        was_selected = False

        def select(states: Tensor) -> Tensor:
            return states[torch.arange(len(states))[:, None], positions.to(states.device)]

        def before_head(module: Any, given: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            nonlocal was_selected
            was_selected = True
            return (select(given[0]), *given[1:])

        head = None if self._is_custom else self._network.get_output_embeddings()
        with frozen(self._network), ExitStack() as stack:
            if isinstance(head, torch.nn.Linear):
                stack.enter_context(head.register_forward_pre_hook(before_head))
            logits: Tensor = forward(self._network, arguments, _ADVICE).logits
            return torch.log_softmax((logits if was_selected else select(logits)).float(), dim=-1)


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
    ids = torch.tensor([prompt], device=device_of(network))
    arguments = {"input_ids": ids, "decoder_input_ids": ids.new_tensor([[start]])}
    with frozen(network):
        first = int(forward(network, arguments).logits[0, -1].argmax())
    is_control = first in tokenizer.all_special_ids and first != tokenizer.eos_token_id
    return [start, first] if is_control else [start]
