"""Gradients and adversarial weights, for any differentiable map from attention to logits."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from whyso.core.memory import BatchLimit
from whyso.core.types import Floats, Masks, Scores
from whyso.models.torch.running import as_floats

BATCH_SIZE = 64
# The settings of Jain and Wallace (2019) for adversarial attention.
_ADVERSARIES = 5
_STEPS = 500
_PENALTY = 500
_RATE = 0.01


class TorchPooling(ABC):
    """The part of the `Pooling` protocol that is the same for every torch model.

    A subclass sets `weights` and `words`, and says how weights become logits.
    """

    weights: Floats
    words: Masks

    def decode(self, weights: Floats) -> Scores:
        """Return the probabilities under each of several weights, with all else unchanged."""
        with self._running(gradients=False):
            logits = self._in_batches(torch.as_tensor(weights), self._logits)
            return as_floats(probabilities(logits))

    def weight_gradients(self, target: int) -> Floats:
        """Return the gradient of a label's probability with respect to the weights."""
        with self._running(gradients=True):
            weights = torch.tensor(self.weights[None], requires_grad=True)
            probability = probabilities(self._logits(weights))[0, target]
            return as_floats(torch.autograd.grad(probability, weights)[0][0])

    def adversaries(self, tolerance: float, rng: np.random.Generator) -> Floats:
        """Return weights far from the model's own that keep its output within `tolerance`.

        Only the text's own tokens move, and together they keep their share of each row.
        """
        with self._running(gradients=True):
            own, words = torch.as_tensor(self.weights), torch.as_tensor(self.words)
            mass = own[:, words].sum(dim=1, keepdim=True)
            intact = probabilities(self._logits(own[None])).detach()
            noise = torch.as_tensor(rng.normal(size=(_ADVERSARIES, 1, int(words.sum()))))
            free = ((own[:, words] + 1e-8).log() + noise).requires_grad_()
            optimiser = torch.optim.Adam([free], lr=_RATE)
            best, furthest = own.repeat(_ADVERSARIES, 1, 1), torch.zeros(_ADVERSARIES).double()
            pairs = _ADVERSARIES * (_ADVERSARIES - 1)
            for _ in range(_STEPS):
                weights = own.repeat(_ADVERSARIES, 1, 1)
                weights[:, :, words] = mass * free.softmax(dim=2)
                shares = weights[:, :, words].sum(dim=1) / mass.sum()
                distance = _jensen_shannon(shares, own[:, words].sum(dim=0) / mass.sum())
                diversity = _jensen_shannon(shares[:, None], shares[None]).sum() / (2 * pairs)
                change = self._changes(weights, intact)
                better = (change <= tolerance) & (distance > furthest)
                best[better], furthest[better] = weights.detach()[better], distance.detach()[better]
                loss = _PENALTY * (change - tolerance).relu().mean() - distance.sum() - diversity
                (free.grad,) = torch.autograd.grad(loss, free)
                optimiser.step()
        return as_floats(best)

    def _changes(self, weights: Tensor, intact: Tensor) -> Tensor:
        """Return how far each of some weights moves the output, with the gradient of that.

        Each batch is differentiated at once, so that only one batch's activations are held.
        """

        def linearised(batch: Tensor) -> Tensor:
            given = batch.detach().requires_grad_()
            change = (probabilities(self._logits(given)) - intact).abs().sum(dim=1) / 2
            (slopes,) = torch.autograd.grad(change.sum(), given)
            return change.detach() + ((batch - batch.detach()) * slopes).sum(dim=(1, 2))

        return self._in_batches(weights, linearised)

    def _in_batches(self, rows: Tensor, run: Callable[[Tensor], Tensor]) -> Tensor:
        """Return what `run` gives for all rows, from batches that fit in memory."""
        outputs: list[Tensor] = []
        for start in range(0, len(rows), BATCH_SIZE):
            batch = range(len(rows))[start : start + BATCH_SIZE]
            outputs += [x for _, x in self._batch_limit.run(batch, lambda part: run(rows[part]))]
        return torch.cat(outputs)

    @cached_property
    def _batch_limit(self) -> BatchLimit:
        return BatchLimit()

    @abstractmethod
    def _running(self, *, gradients: bool) -> AbstractContextManager[None]:
        """Switch dropout off for a block, and afterwards leave the model as it was found."""

    @abstractmethod
    def _logits(self, weights: Tensor) -> Tensor:
        """Map weights of (batch, rows, tokens), on any device, to logits of (batch, labels)."""


def probabilities(logits: Tensor) -> Tensor:
    """Return the softmax in float64. A lone logit is the log-odds of the second of two labels."""
    logits = logits.cpu().double()
    both = logits if logits.shape[1] > 1 else torch.nn.functional.pad(logits, (1, 0))
    return both.softmax(dim=1)


def saliency_of(logits: Tensor, target: int, embedded: Tensor) -> Floats:
    """Return the size of gradient × embedding for each token, for a label's probability."""
    (gradient,) = torch.autograd.grad(probabilities(logits)[0, target], embedded)
    return as_floats((gradient * embedded).sum(dim=2)[0].abs())


def _jensen_shannon(one: Tensor, other: Tensor) -> Tensor:
    """Return the divergence of two distributions along the last axis."""
    middle = ((one + other) / 2 + 1e-12).log()
    terms = (each * ((each + 1e-12).log() - middle) for each in (one, other))
    return torch.as_tensor(sum(terms)).sum(dim=-1) / 2
