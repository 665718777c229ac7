"""Gradients of a classifier's score with respect to its tokens' embeddings."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whyso.core.errors import ModelError, SettingError, cause, quote
from whyso.core.internals import GradientTarget, Token
from whyso.core.memory import BatchLimit, is_out_of_memory
from whyso.core.types import FieldName, Floats, Masks, Task
from whyso.models.hf.encoding import Encoded, InputEncoder, Texts
from whyso.models.hf.forward import as_arguments, forward, frozen
from whyso.models.hf.internals.hooks import embedding_hook, embedding_tables
from whyso.models.hf.internals.tokens import group_into_words
from whyso.models.hf.placement import device_of
from whyso.models.torch.running import as_floats

# Tokens per batch.
_CPU_TOKENS = 512
_GPU_TOKENS = 8_192
_BASELINES = ("mask", "pad", "unk")


class TransformerGradients:
    """Takes gradients along the straight path from a baseline's embeddings to those of one input.

    A token that several passes read, or both an encoder and a decoder, moves in all of them.
    `value_of` maps logits of (batch, passes, outputs) to the value that is explained.
    """

    def __init__(
        self,
        network: Any,
        encoder: InputEncoder,
        passes: Sequence[Texts],
        names: Sequence[FieldName],
        value_of: Callable[[Tensor], Tensor],
    ) -> None:
        self._network, self._tokenizer, self._value_of = network, encoder.tokenizer, value_of
        self.tokens: list[Token] = []
        self._ids: list[int] = []
        self._passes: list[tuple[Encoded, list[int]]] = []  # With each position's row in `tokens`.
        rows: dict[Hashable, int] = {}
        for number, texts in enumerate(passes):
            encoded, located = encoder.encode_and_locate(texts, names)
            tokens = group_into_words(located, dict(zip(names, texts, strict=False)))
            keys = [(at, number if token.special else token) for at, token in enumerate(tokens)]
            for key, token, token_id in zip(keys, tokens, encoded["input_ids"], strict=True):
                if key not in rows:
                    rows[key] = len(rows)
                    self.tokens.append(token)
                    self._ids.append(int(token_id))
            self._passes.append((encoded, [rows[key] for key in keys]))
        self._embedded, self._limit = self._embed(self._ids), BatchLimit()
        self._direction = torch.zeros_like(self._embedded)  # From the baseline to the input.
        max_tokens = _CPU_TOKENS if device_of(network).type == "cpu" else _GPU_TOKENS
        self.batch_size = max(1, max_tokens // sum(len(rows) for _, rows in self._passes))

    def at_input(self) -> tuple[Floats, Floats]:
        """Return for each token its gradient's length, and that gradient times its embedding."""
        _, (gradient,) = self._run(np.ones(1), gradients=True)
        return as_floats(gradient.norm(dim=-1)), as_floats((gradient * self._embedded).sum(dim=-1))

    def set_baseline(self, name: str, moving: Masks) -> str:
        """Start the path with this token in place of the `moving` ones, and return its text."""
        tokenizer, text = self._tokenizer, name
        if name in ("auto", *_BASELINES):
            roles = _BASELINES if name == "auto" else [name]
            text = next(filter(None, (getattr(tokenizer, f"{role}_token") for role in roles)), "")
        if text not in tokenizer.get_vocab():
            raise SettingError(
                f'The tokenizer has no token for the baseline {quote(name)}. Give "mask", '
                '"pad", "unk", or an entry of its vocabulary.'
            )
        baseline = np.where(moving, tokenizer.convert_tokens_to_ids(text), self._ids)
        self._direction = self._embedded - self._embed(baseline.tolist())
        return str(text)

    def values(self, steps: Floats) -> Floats:
        """Return the value at some points of the path, which runs from 0 to 1."""
        return self._run(steps, gradients=False)[0]

    def along_path(self, steps: Floats) -> tuple[Floats, Floats]:
        """Return those values, and each token's share of the slope there: (steps, tokens)."""
        values, gradients = self._run(steps, gradients=True)
        return values, as_floats((gradients * self._direction).sum(dim=-1))

    def _embed(self, ids: list[int]) -> Tensor:
        network = self._network
        with frozen(network):
            embedded: Tensor = embedding_tables(network)[0](
                torch.tensor([ids]).to(device_of(network))
            )
        return embedded[0].float()

    def _run(self, steps: Floats, *, gradients: bool) -> tuple[Floats, Tensor]:
        """Return the value at each step, and with `gradients`, those: (steps, tokens, width)."""
        parts = self._limit.run([*steps], lambda part: self._run_batch(np.array(part), gradients))
        values, found = zip(*(output for _, output in parts), strict=True)
        return np.concatenate(values), torch.cat(found)

    def _run_batch(self, steps: Floats, gradients: bool) -> tuple[Floats, Tensor]:
        with frozen(self._network, gradients=gradients):
            from_input = torch.as_tensor(steps - 1).to(self._direction)
            shift = (from_input[:, None, None] * self._direction).requires_grad_(gradients)
            logits = [self._logits(encoded, shift[:, rows]) for encoded, rows in self._passes]
            values = self._value_of(torch.stack(logits, dim=1).cpu().double())
            try:
                found = torch.autograd.grad(values.sum(), shift)[0] if gradients else shift
            except RuntimeError as error:
                if is_out_of_memory(error):
                    raise
                raise ModelError(
                    f"No gradient flows through this model ({cause(error)}). Use LIME."
                ) from error
        if not (values.isfinite().all() and found.isfinite().all()):
            raise ModelError("The model's gradients hold NaN or infinity. Load it in float32.")
        return as_floats(values), found.detach()

    def _logits(self, encoded: Encoded, shift: Tensor) -> Tensor:
        """Return the logits of one pass, with each of a batch of shifts added to its embeddings."""
        arguments = as_arguments(self._network, [encoded] * len(shift))
        given, pad = arguments["input_ids"], torch.nn.functional.pad

        def shifted(ids: Tensor, embedded: Tensor) -> Tensor:
            if torch.equal(ids, given):
                return embedded + shift.to(embedded)
            if torch.equal(ids[:, 1:], given[:, :-1]):  # A decoder reads the input one step late.
                return embedded + pad(shift[:, :-1], (0, 0, 1, 0)).to(embedded)
            if torch.equal(ids[:, : given.shape[1]], given):  # The model has padded it.
                return embedded + pad(shift, (0, 0, 0, ids.shape[1] - given.shape[1])).to(embedded)
            raise ModelError("The model embeds other tokens than it is given. Use LIME.")

        with embedding_hook(self._network, shifted):
            return torch.as_tensor(forward(self._network, arguments)[0])


def target_value(logits: Tensor, task: Task | None, focus: GradientTarget) -> Tensor:
    """Return the value that is explained, on its scale, from logits of (batch, labels)."""
    if focus.scale == "probability":
        logits = logits.sigmoid() if task == "multi-label" else logits.softmax(dim=1)
    target = logits[:, focus.target]
    if focus.versus is not None:
        return target - logits[:, focus.versus]
    if focus.scale == "log-odds" and task == "single-label":
        others = [column for column in range(logits.shape[1]) if column != focus.target]
        return target - logits[:, others].logsumexp(dim=1)
    return target
