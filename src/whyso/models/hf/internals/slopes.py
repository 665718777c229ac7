"""Gradients of a classifier's score with respect to its tokens' embeddings."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whyso.core.errors import ModelError, SettingError, cause, quote
from whyso.core.internals import GradientTarget, Token
from whyso.core.types import FieldName, Floats, Masks, Task
from whyso.models.hf.encoding import Encoder, Texts
from whyso.models.hf.forward import as_arguments, at_rest, forward
from whyso.models.hf.internals.embeddings import shifted_by, tables_of
from whyso.models.hf.internals.subject import within_memory
from whyso.models.hf.internals.tokens import tokens_of
from whyso.models.torch.running import as_floats

_CPU_TOKENS = 512
_GPU_TOKENS = 8_192
_BASELINES = ("mask", "pad", "unk")


class Slopes:
    """A token that several passes read, or both an encoder and a decoder, moves in all of them."""

    def __init__(
        self,
        network: Any,
        encoder: Encoder,
        passes: Sequence[Texts],
        names: Sequence[FieldName],
        score: Callable[[Tensor], Tensor],
    ) -> None:
        """`score` takes logits shaped (batch, passes, outputs)."""
        self._network, self._tokenizer, self._score = network, encoder.tokenizer, score
        self._passes = []
        known: dict[Hashable, tuple[int, Token, int]] = {}
        for number, texts in enumerate(passes):
            encoded, placed = encoder.placed(texts, names)
            tokens = tokens_of(placed, dict(zip(names, texts, strict=False)))
            places = []
            for at, (token, id_) in enumerate(
                zip(tokens, encoded["input_ids"].tolist(), strict=True)
            ):
                key = (at, number if token.special else token)
                places.append(known.setdefault(key, (len(known), token, id_))[0])
            self._passes.append((encoded, places))
        self.tokens = [token for _, token, _ in known.values()]
        self._ids = [id_ for _, _, id_ in known.values()]
        self._embedded = self._embed(self._ids)
        self._way = torch.zeros_like(self._embedded)  # From the baseline to the input.
        room = _CPU_TOKENS if network.device.type == "cpu" else _GPU_TOKENS
        self.batch_size = max(1, room // sum(len(places) for _, places in self._passes))

    def at_input(self) -> tuple[Floats, Floats]:
        _, (gradient,) = self._run(np.ones(1), gradients=True)
        return as_floats(gradient.norm(dim=-1)), as_floats((gradient * self._embedded).sum(dim=-1))

    def set_baseline(self, name: str, moving: Masks) -> str:
        tokenizer = self._tokenizer
        roles = _BASELINES if name == "auto" else [name] * (name in _BASELINES)
        spellings = (getattr(tokenizer, f"{role}_token") for role in roles)
        spelling = next(filter(None, spellings), None) if roles else name
        if spelling not in tokenizer.get_vocab():
            raise SettingError(
                f'The tokenizer has no token for the baseline {quote(name)}. Give "mask", '
                '"pad", "unk", or an entry of its vocabulary.'
            )
        start = np.where(moving, tokenizer.convert_tokens_to_ids(spelling), self._ids)
        self._way = self._embedded - self._embed(start.tolist())
        return str(spelling)

    def values(self, steps: Floats) -> Floats:
        return self._run(steps, gradients=False)[0]

    def along(self, steps: Floats) -> tuple[Floats, Floats]:
        values, gradients = self._run(steps, gradients=True)
        return values, as_floats((gradients * self._way).sum(dim=-1))

    def _embed(self, ids: list[int]) -> Tensor:
        with at_rest(self._network):
            table = tables_of(self._network)[0]
            return torch.as_tensor(
                table(torch.tensor([ids], device=self._network.device))[0].float()
            )

    def _run(self, steps: Floats, *, gradients: bool) -> tuple[Floats, Tensor]:
        with within_memory(), at_rest(self._network, gradients=gradients):
            back = torch.as_tensor(steps - 1).to(self._way)
            shift = (back[:, None, None] * self._way).requires_grad_(gradients)
            logits = [self._logits(encoded, shift[:, places]) for encoded, places in self._passes]
            values = self._score(torch.stack(logits, dim=1).cpu().double())
            try:
                found = torch.autograd.grad(values.sum(), shift)[0] if gradients else shift
            except torch.OutOfMemoryError:
                raise
            except RuntimeError as error:
                raise ModelError(
                    f"No gradient flows through this model ({cause(error)}). Use LIME."
                ) from error
        if not (values.isfinite().all() and found.isfinite().all()):
            raise ModelError("The model's gradients hold NaN or infinity. Load it in float32.")
        return as_floats(values), found.detach()

    def _logits(self, encoded: Any, shift: Tensor) -> Tensor:
        arguments = as_arguments(self._network, [encoded] * len(shift))
        own = arguments["input_ids"]

        def aligned(ids: Tensor, embedded: Tensor) -> Tensor:
            if torch.equal(ids, own):
                return shift.to(embedded)
            if torch.equal(ids[:, 1:], own[:, :-1]):  # A decoder reads the input one step late.
                return torch.nn.functional.pad(shift[:, :-1], (0, 0, 1, 0)).to(embedded)
            if torch.equal(ids[:, : own.shape[1]], own):  # The model has padded it.
                extra = ids.shape[1] - own.shape[1]
                return torch.nn.functional.pad(shift, (0, 0, 0, extra)).to(embedded)
            raise ModelError("The model embeds other tokens than it is given. Use LIME.")

        with shifted_by(self._network, aligned):
            return torch.as_tensor(forward(self._network, arguments)[0])


def focused(logits: Tensor, task: Task | None, focus: GradientTarget) -> Tensor:
    """The number that is explained, from logits shaped (batch, labels)."""
    if focus.scale == "probability":
        logits = logits.sigmoid() if task == "multi-label" else logits.softmax(dim=1)
    own = logits[:, focus.target]
    if focus.versus is not None:
        return own - logits[:, focus.versus]
    if focus.scale == "log-odds" and task == "single-label":
        others = [column for column in range(logits.shape[1]) if column != focus.target]
        return own - logits[:, others].logsumexp(dim=1)
    return own
