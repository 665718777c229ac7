"""Each input's gradient in the weights of a network's linear layers, whitened and projected.

A layer's gradient is a sum over tokens of outer products: of the gradient at its output with its
input. So both sides are projected before the product, and no whole gradient is ever formed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import torch
from transformers.pytorch_utils import Conv1D

from whyso.core.errors import ModelError
from whyso.core.internals import Projections
from whyso.core.types import Floats, Indices, Input
from whyso.models.hf.encoding import InputEncoder, Texts
from whyso.models.hf.forward import forward, frozen, run_in_batches
from whyso.models.hf.placement import is_offloaded

# For each linear layer, its inputs and the gradients at its outputs: (rows, tokens, width).
_Factors: TypeAlias = dict[str, tuple[torch.Tensor, torch.Tensor]]

_DAMPING = 1.0  # Of the mean eigenvalue.
_WIDEST = 4_096  # Of a wider side, only the variances are kept.
_BATCH_TOKENS = 1_024


class LinearLayerGradients:
    """The gradients of a classifier's log-odds, under a Kronecker-factored curvature (K-FAC)."""

    def __init__(
        self, network: Any, encoder: InputEncoder, texts_of: Callable[[Input], Texts]
    ) -> None:
        if is_offloaded(network):
            raise ModelError("Gradients need the whole network in memory. Load it on one device.")
        self._network, self._encoder, self._texts_of = network, encoder, texts_of

    def projections(
        self, inputs: Sequence[Input], labels: Indices, size: int, seed: int
    ) -> Projections:
        """Estimate the curvature on some rows. Return projections to about `size` numbers."""
        moments: dict[tuple[str, int], Any] = defaultdict(float)
        tokens: dict[str, int] = defaultdict(int)
        for _, (factors, _) in self._batches(inputs, labels, None):
            for name, sides in factors.items():
                tokens[name] += sides[0].shape[0] * sides[0].shape[1]
                for side, own in enumerate(each.flatten(0, 1) for each in sides):
                    is_wide = own.shape[1] > _WIDEST
                    moments[name, side] += own.square().sum(dim=0) if is_wide else own.T @ own
        if not tokens:
            raise ModelError("This network has no linear layer whose gradients can be read.")
        rank, generator = (
            max(4, int((size / len(tokens)) ** 0.5)),
            torch.Generator().manual_seed(seed),
        )
        found = {}
        for name, count in tokens.items():
            # A row's gradient sums over its tokens, and so does the curvature.
            scales = (count, len(inputs))
            means = (moments.pop((name, side)).cpu().double() / scales[side] for side in (0, 1))
            first, second = (_projection(each, rank, generator) for each in means)
            found[name] = first, second
        return found

    def project(
        self, projections: Projections, inputs: Sequence[Input], targets: Indices, versus: Indices
    ) -> tuple[Floats, Floats]:
        """Return the projected gradient of each input's log-odds, and those log-odds."""
        widths = [first.shape[1] * second.shape[1] for first, second in projections.values()]
        gradients = np.zeros((len(inputs), sum(widths)), dtype=np.float32)
        values, starts = np.zeros(len(inputs)), np.cumsum([0, *widths])
        for rows, (factors, own) in self._batches(inputs, targets, versus):
            values[rows] = own
            for at, (name, pair) in enumerate(projections.items()):
                if name in factors:
                    sides = zip(factors[name], pair, strict=True)
                    given, slopes = (x @ torch.from_numpy(p).to(x.device) for x, p in sides)
                    block = (slopes.mT @ given).flatten(1).cpu().numpy()
                    gradients[rows, starts[at] : starts[at + 1]] = block
        return gradients, values

    def _batches(
        self, inputs: Sequence[Input], targets: Indices, versus: Indices | None
    ) -> Iterator[tuple[list[int], tuple[_Factors, Floats]]]:
        encoded = self._encoder.encode([*map(self._texts_of, inputs)])
        rivals = np.full(len(inputs), -1) if versus is None else versus
        # An input with no token has no gradient.
        kept = [at for at, each in enumerate(encoded) if each["input_ids"].size]
        # The labels travel with each row, since batches are formed by length.
        tagged = [
            encoded[at] | {"whyso_labels": np.array([targets[at], rivals[at]], dtype=np.int32)}
            for at in kept
        ]
        batches = run_in_batches(self._network, tagged, self._factors, max_tokens=_BATCH_TOKENS)
        return (([kept[at] for at in rows], found) for rows, found in batches)

    def _factors(self, arguments: dict[str, Any]) -> tuple[_Factors, Floats]:
        targets, rivals = arguments.pop("whyso_labels").T
        shape, calls = arguments["input_ids"].shape, []

        def record(name: str, module: Any, given: tuple[Any, ...], output: Any) -> Any:
            # A layer that reads something other than the rows, such as positions, is passed over.
            if not given or output.shape[:-1] not in (shape, shape[:1]):
                return None
            probe = torch.zeros_like(output, requires_grad=True)
            calls.append((name, given[0].detach(), probe))
            return output + probe

        with frozen(self._network, gradients=True), ExitStack() as stack:
            for name, module in self._network.named_modules():
                if isinstance(module, torch.nn.Linear | Conv1D):
                    stack.enter_context(module.register_forward_hook(partial(record, name)))
            logits = forward(self._network, arguments).logits.float()
            labels = torch.arange(logits.shape[1], device=logits.device)
            is_rival = (labels == rivals[:, None]) | (rivals[:, None] < 0)
            others = logits.masked_fill(~is_rival | (labels == targets[:, None]), -torch.inf)
            values = logits.gather(1, targets[:, None])[:, 0] - others.logsumexp(dim=1)
            probes = [probe for _, _, probe in calls]
            slopes = torch.autograd.grad(values.sum(), probes, allow_unused=True) if calls else ()
        factors: _Factors = {}
        for (name, given, _), slope in zip(calls, slopes, strict=True):
            if slope is not None:
                sides = [
                    each.float().reshape(shape[0], -1, each.shape[-1]) for each in (given, slope)
                ]
                if name in factors:  # The layer is shared, as in ALBERT.
                    sides = [
                        torch.cat(pair, dim=1) for pair in zip(factors[name], sides, strict=True)
                    ]
                factors[name] = sides[0], sides[1]
        return factors, values.detach().cpu().double().numpy()


def _projection(moment: torch.Tensor, rank: int, generator: torch.Generator) -> Any:
    """Return a random projection of whitened vectors, which keeps inner products on average."""
    width = len(moment)
    random = torch.randn(width, min(rank, width), generator=generator, dtype=torch.float64)
    basis = torch.linalg.qr(random).Q * (width / random.shape[1]) ** 0.5
    if moment.ndim == 1:
        return (basis / (moment + _DAMPING * moment.mean() + 1e-30).sqrt()[:, None]).float().numpy()
    damped = moment + (_DAMPING * moment.trace() / width + 1e-30) * torch.eye(width)
    factor = torch.linalg.cholesky(damped, upper=True)
    return torch.linalg.solve_triangular(factor, basis, upper=True).float().numpy()
