"""A causal model's keys and values by prefix, and passes that run each new prefix once."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from transformers import DynamicCache

Ids: TypeAlias = Sequence[int]
# A node is one token after one prefix. A cached node is its slot, from 0; a node that is yet to be
# run is the complement (~) of its place in the pass. The root, before any token, is None.
_Edges: TypeAlias = dict[tuple[int | None, int], int]

_MIN_BLOCK = 48  # Tokens. For fewer, gathering their keys costs more than it saves.


class PackedPass:
    """Several sequences as one row of tokens, in which a prefix that they share stands once.

    Attributes:
        tokens: The tokens to run.
        positions: The position of each in its own sequence.
        slots: The cached nodes that they attend to, each with its column in the attention mask.
        paths: The nodes of each sequence.
    """

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.slots: dict[int, int] = {}
        self.paths: list[list[int]] = []
        self._edges: _Edges = {}

    def keys_with(self, sequence: Ids, cached: Sequence[int]) -> int:
        """Return how many keys the pass would attend to, with one more sequence in it."""
        present = len(_follow(self._edges, sequence, cached)) - len(cached)
        present += sum(slot in self.slots for slot in cached)
        return len(self.slots) + len(self.tokens) + len(sequence) - present

    def add(self, sequence: Ids, cached: Sequence[int]) -> None:
        """Add a sequence, whose first tokens are in the slots `cached`."""
        for slot in cached:
            self.slots.setdefault(slot, len(self.slots))
        path = _follow(self._edges, sequence, cached)
        for position in range(len(path), len(sequence)):
            node = self._edges[path[-1] if path else None, sequence[position]] = ~len(self.tokens)
            path.append(node)
            self.tokens.append(sequence[position])
            self.positions.append(position)
        self.paths.append(path)

    def attention_mask(self, dtype: torch.dtype) -> Tensor:
        """Return the additive mask under which each token sees only its own prefix."""
        sees = np.zeros((len(self.tokens), len(self.slots) + len(self.tokens)), dtype=bool)
        for path in self.paths:
            rows = [~node for node in path if node < 0]
            columns = [self.slots[node] if node >= 0 else len(self.slots) + ~node for node in path]
            sees[np.ix_(rows, columns)] = np.tri(len(rows), len(path), len(path) - len(rows), bool)
        mask = torch.zeros(sees.shape, dtype=dtype)
        return mask.masked_fill_(torch.from_numpy(~sees), torch.finfo(dtype).min)[None, None]


class BlockAttention(TorchFunctionMode):
    """A block in which attention under one mask skips the keys that a run of tokens cannot see."""

    def __init__(self, packed: PackedPass, mask: Tensor) -> None:
        super().__init__()
        self._mask, self._blocks, start = mask, [], 0
        ends = sorted({~path[-1] + 1 for path in packed.paths})
        for end in ends:
            if end - start >= _MIN_BLOCK or end == ends[-1]:
                columns = (mask[0, 0, start:end] == 0).any(dim=0).nonzero().flatten()
                self._blocks.append((slice(start, end), columns, mask[:, :, start:end, columns]))
                start = end

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        is_attention = function is torch.nn.functional.scaled_dot_product_attention
        if not (is_attention and len(args) == 3 and kwargs.get("attn_mask") is self._mask):
            return function(*args, **kwargs)
        queries, parts = args[0], []
        for rows, columns, mask in self._blocks:
            keys, values = (each.index_select(2, columns) for each in args[1:])
            parts.append(
                function(queries[:, :, rows], keys, values, **kwargs | {"attn_mask": mask})
            )
        return torch.cat(parts, dim=2)


class PrefixTree:
    """The keys and values of one prompt, and of as much of its edits as there is room for."""

    def __init__(self, prompt: Ids, cache: Any, room: int) -> None:
        """`cache` is that of a pass over `prompt`. `room` is in tokens, beyond the prompt's."""
        self._edges: _Edges = {(at - 1 if at else None, x): at for at, x in enumerate(prompt)}
        self._capacity = len(prompt) + room
        self._tensors = []  # For each layer, its keys and then its values: (1, heads, slots, size).
        for tensor in _tensors_of(cache):
            self._tensors.append(
                tensor.new_empty(*tensor.shape[:2], self._capacity, tensor.shape[3])
            )
            self._tensors[-1][:, :, : len(prompt)] = tensor

    def find(self, sequence: Ids) -> list[int]:
        """Return the slots of the longest beginning of a sequence that is cached."""
        return _follow(self._edges, sequence, ())

    def cache_of(self, slots: Sequence[int]) -> Any:
        """Return a cache that holds these slots, in this order."""
        cache, index = DynamicCache(), torch.tensor(slots, dtype=torch.long)
        for number in range(len(self._tensors) // 2 if slots else 0):
            pair = self._tensors[2 * number : 2 * number + 2]
            keys, values = (each.index_select(2, index.to(each.device)) for each in pair)
            cache.update(keys, values, number)
        return cache

    def keep(self, packed: PackedPass, lengths: Sequence[int], cache: Any) -> None:
        """Cache the first `lengths` tokens of each sequence of a pass that has filled `cache`."""
        first, columns = len(self._edges), []
        edges: _Edges = {}
        for path, length in zip(packed.paths, lengths, strict=True):
            slot = None
            for node in path[:length]:
                if node >= 0:
                    slot = node
                    continue
                edge = slot, packed.tokens[~node]
                if edge not in self._edges and edge not in edges:
                    if first + len(edges) == self._capacity:
                        break
                    edges[edge] = first + len(edges)
                    columns.append(len(packed.slots) + ~node)
                slot = edges[edge] if edge in edges else self._edges[edge]
        for kept, tensor in zip(self._tensors, _tensors_of(cache), strict=True) if edges else ():
            kept[:, :, first : first + len(edges)] = tensor[:, :, columns]
        self._edges |= edges  # Last, so that an interruption leaves no slot unfilled.


def bytes_per_token(cache: Any) -> int:
    """Return the size of one token's keys and values, in the cache of a single sequence."""
    return sum(tensor[:, :, 0].nbytes for tensor in _tensors_of(cache))


def _tensors_of(cache: Any) -> list[Tensor]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


def _follow(edges: _Edges, sequence: Ids, start: Sequence[int]) -> list[int]:
    """Return the nodes of a sequence, from those of its beginning, as far as `edges` lead."""
    path = [*start]
    for token in sequence[len(path) :]:
        if (node := edges.get((path[-1] if path else None, token))) is None:
            break
        path.append(node)
    return path
