"""Leaving out work that the head never reads: most of the last layer, at all positions but one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from whyso.models.hf.products import Intercepting, Product


@dataclass(frozen=True)
class Thinning:
    """The linear layers whose result is read at one position only: the first or the last."""

    position: int
    products: frozenset[tuple[int, int]]

    @classmethod
    def found_in(cls, logits: Callable[[], Tensor], length: int) -> "Thinning | None":
        """From a pass over one text: where the logits' gradient is exactly 0, nothing is read."""
        results: dict[tuple[int, int], Tensor] = {}

        def note(product: Product) -> Tensor:
            result = product.result()
            if result.numel() == length * result.shape[-1]:
                results[_name(product)] = result.requires_grad_()
            return result

        with Intercepting(note):
            total = logits().square().sum()
        slopes = torch.autograd.grad(total, [*results.values()], allow_unused=True)
        read = {
            name: slope.reshape(length, -1).any(dim=1).nonzero().flatten().tolist()
            for name, slope in zip(results, slopes, strict=True)
            if slope is not None
        }
        for position in (0, -1):
            if products := [name for name, at in read.items() if at == [position % length]]:
                return cls(position, frozenset(products))
        return None

    def applied(self, length: int) -> Intercepting:
        """For one pass over texts of this length."""

        def thin(product: Product) -> Tensor:
            rows = product.rows
            if _name(product) not in self.products:
                return product.result()
            read = rows.reshape(-1, length, rows.shape[-1])[:, self.position]
            result = replace(product, rows=read).result()
            return result.repeat_interleave(length, dim=0).view(*rows.shape[:-1], -1)

        return Intercepting(thin)


def _name(product: Product) -> tuple[int, int]:
    # The weight alone would not do: ALBERT uses the same ones in every layer.
    return product.number, id(product.weight)
