"""A plain PyTorch module whose `forward` takes a list of inputs."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whyso.core.document import Document
from whyso.core.errors import Error, InputError, ModelError, cause
from whyso.core.model import ModelOutput
from whyso.core.pooling import ImposedAttention
from whyso.core.types import Floats, Input, Scores
from whyso.models.function import FunctionModel
from whyso.models.torch.pooling import TorchPooling, chances
from whyso.models.torch.running import as_floats, resting

_STAGES = ("embed", "encode", "decode")
_CONTRACT = (
    "embed(input) gives (tokens, width); encode(embedded) gives the states and the attention, "
    "(batch, tokens); decode(states, attention) gives logits, (batch, labels)."
)


class ModuleModel(FunctionModel):
    """It runs without dropout or gradients, and is left as it was found."""

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        with resting(self.source, gradients=False):
            return super().score(inputs)

    def pooling(self, document: Document) -> "ModulePooling":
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
    place = "the attention that pools the text"

    def __init__(self, module: Any, item: Input) -> None:
        self._module = module
        with self.resting(gradients=False):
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
        self.weights, self.words = as_floats(attention), np.ones(attention.shape[1], dtype=bool)

    def resting(self, *, gradients: bool) -> AbstractContextManager[None]:
        return resting(self._module, gradients=gradients)

    def logits(self, weights: Tensor) -> Tensor:
        states = self._states.expand(len(weights), *self._states.shape[1:])
        return torch.as_tensor(self._module.decode(states, weights[:, 0].to(states)))

    def saliency(self, target: int) -> Floats:
        # cuDNN has no backward pass for a recurrent layer outside training.
        with self.resting(gradients=True), torch.backends.cudnn.flags(enabled=False):
            embedded = self._embedded[None].clone().requires_grad_()
            states, attention = self._module.encode(embedded)
            chance = chances(self._module.decode(states, attention.detach()))[0, target]
            (slope,) = torch.autograd.grad(chance, embedded)
        return as_floats((slope * embedded).sum(dim=2)[0].abs())

    def without_each(self) -> Scores:
        count, module = len(self._embedded), self._module
        others = torch.arange(count).expand(count, count)[~torch.eye(count, dtype=torch.bool)]
        with self.resting(gradients=False):
            parts = torch.split(others.view(count, count - 1), 64)
            logits = [module.decode(*module.encode(self._embedded[part])) for part in parts]
        return as_floats(chances(torch.cat(logits)))

    def everywhere(self, kind: ImposedAttention, rng: np.random.Generator) -> None:
        return None
