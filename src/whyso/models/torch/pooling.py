"""What can be done with any differentiable map from attention weights to logits."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor

from whyso.core.types import Floats, Masks, Scores
from whyso.models.torch.running import as_floats

# Jain and Wallace's settings.
_ADVERSARIES = 5
_STEPS = 500
_PENALTY = 500
_RATE = 0.01
_AT_ONCE = 64


class TorchPooling(ABC):
    """A subclass sets the weights, and says how they become logits."""

    weights: Floats
    words: Masks

    @abstractmethod
    def resting(self, *, gradients: bool) -> AbstractContextManager[None]:
        """No dropout; afterwards, the model is as it was found."""

    @abstractmethod
    def logits(self, weights: Tensor) -> Tensor:
        """From (batch, rows, tokens), on any device, to (batch, labels)."""

    def decode(self, weights: Floats) -> Scores:
        with self.resting(gradients=False):
            parts = torch.split(torch.as_tensor(weights), _AT_ONCE)
            return as_floats(torch.cat([chances(self.logits(part)) for part in parts]))

    def slopes(self, target: int) -> Floats:
        with self.resting(gradients=True):
            weights = torch.tensor(self.weights[None], requires_grad=True)
            (slope,) = torch.autograd.grad(chances(self.logits(weights))[0, target], weights)
        return as_floats(slope[0])

    def adversaries(self, tolerance: float, rng: np.random.Generator) -> Floats:
        """Only the text's own tokens move, and they keep their share of each row."""
        with self.resting(gradients=True):
            own, words = torch.as_tensor(self.weights), torch.as_tensor(self.words)
            mass = own[:, words].sum(dim=1, keepdim=True)
            intact = chances(self.logits(own[None])).detach()
            noise = torch.as_tensor(rng.normal(size=(_ADVERSARIES, 1, int(words.sum()))))
            free = ((own[:, words] + 1e-8).log() + noise).requires_grad_()
            optimiser = torch.optim.Adam([free], lr=_RATE)
            best, furthest = own.repeat(_ADVERSARIES, 1, 1), torch.zeros(_ADVERSARIES).double()
            for _ in range(_STEPS):
                weights = own.repeat(_ADVERSARIES, 1, 1)
                weights[:, :, words] = mass * free.softmax(dim=2)
                seen = weights[:, :, words].sum(dim=1) / mass.sum()
                away = _divergence(seen, own[:, words].sum(dim=0) / mass.sum())
                apart = _divergence(seen[:, None], seen[None]).sum() / (
                    2 * _ADVERSARIES * (_ADVERSARIES - 1)
                )
                moved = (chances(self.logits(weights)) - intact).abs().sum(dim=1) / 2
                better = (moved <= tolerance) & (away > furthest)
                best[better], furthest[better] = weights.detach()[better], away.detach()[better]
                loss = _PENALTY * (moved - tolerance).relu().mean() - away.sum() - apart
                (free.grad,) = torch.autograd.grad(loss, free)
                optimiser.step()
        return as_floats(best)


def chances(logits: Tensor) -> Tensor:
    """One logit is the log-odds of the second of two labels."""
    logits = logits.cpu().double()
    both = logits if logits.shape[1] > 1 else torch.nn.functional.pad(logits, (1, 0))
    return both.softmax(dim=1)


def _divergence(one: Tensor, other: Tensor) -> Tensor:
    """Jensen and Shannon's, along the last axis."""
    middle = ((one + other) / 2 + 1e-12).log()
    halves = (each * ((each + 1e-12).log() - middle) for each in (one, other))
    return torch.as_tensor(sum(halves)).sum(dim=-1) / 2
