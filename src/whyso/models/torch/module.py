"""A plain PyTorch module, whose `forward` takes a list of inputs, as a model."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whyso.core.document import Document
from whyso.core.errors import Error, InputError, ModelError, cause
from whyso.core.internals import ImposedAttention
from whyso.core.model import ModelOutput
from whyso.core.types import Floats, Input, Scores
from whyso.models.function import FunctionModel
from whyso.models.torch.pooling import TorchPooling, probabilities, saliency_of
from whyso.models.torch.running import as_floats, eval_mode

_STAGES = ("embed", "encode", "decode")
_CONTRACT = (
    "embed(input) gives (tokens, width); encode(embedded) gives the states and the attention, "
    "(batch, tokens); decode(states, attention) gives logits, (batch, labels)."
)


class ModuleModel(FunctionModel):
    """A module that is called as a function, without dropout or gradients, and left unchanged."""

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        with eval_mode(self.source):
            return super().score(inputs)

    def pooling(self, document: Document) -> "ModulePooling":
        """Return the pooling attention of a module with `embed`, `encode` and `decode` methods."""
        if not all(callable(getattr(self.source, name, None)) for name in _STAGES):
            raise ModelError(f"To test its attention, give the module three methods: {_CONTRACT}")
        try:
            return ModulePooling(self.source, document.input)
        except Error:
            raise
        except Exception as error:
            raise ModelError(
                f"The module failed ({cause(error)}). It must be that {_CONTRACT}"
            ) from error


class ModulePooling(TorchPooling):
    """The attention that a module's `encode` gives for one input, and its `decode` takes."""

    place = "the attention that pools the text"

    def __init__(self, module: Any, item: Input) -> None:
        self._module = module
        with eval_mode(module):
            self._embedded = module.embed(item)
            if not len(self._embedded):
                raise InputError("The model finds no tokens in the text. Give it some words.")
            self._states, attention = module.encode(self._embedded[None])
            if (
                attention.shape != (1, len(self._embedded))
                or module.decode(self._states, attention).ndim != 2
            ):
                raise ModelError(
                    f"The module's stages have other shapes than expected: {_CONTRACT}"
                )
        self.weights = as_floats(attention)
        self.words = np.ones(attention.shape[1], dtype=bool)

    def saliency(self, target: int) -> Floats:
        """Return the size of gradient × input for each token, with the weights held fixed."""
        # cuDNN has no backward pass for a recurrent layer outside training.
        with self._running(gradients=True), torch.backends.cudnn.flags(enabled=False):
            embedded = self._embedded[None].clone().requires_grad_()
            states, attention = self._module.encode(embedded)
            return saliency_of(self._module.decode(states, attention.detach()), target, embedded)

    def leave_one_out(self) -> Scores:
        """Return the probabilities with each token deleted in turn."""
        count, module = len(self._embedded), self._module
        others = torch.arange(count).expand(count, count)[~torch.eye(count, dtype=torch.bool)]
        with eval_mode(module):
            logits = self._in_batches(
                others.view(count, count - 1),
                lambda rows: module.decode(*module.encode(self._embedded[rows])),
            )
        return as_floats(probabilities(logits))

    def with_imposed_attention(self, kind: ImposedAttention, rng: np.random.Generator) -> None:
        """Return None, since such a module has only one layer of attention."""

    def _running(self, *, gradients: bool) -> AbstractContextManager[None]:
        return eval_mode(self._module, gradients=gradients)

    def _logits(self, weights: Tensor) -> Tensor:
        states = self._states.expand(len(weights), *self._states.shape[1:])
        return torch.as_tensor(self._module.decode(states, weights[:, 0].to(states)))
