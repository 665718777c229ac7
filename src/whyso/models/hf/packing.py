"""Activations that hold rows for only some tokens of a batch, so that the others cost nothing.

The network sees tensors of the usual shape. An operation that treats each token by itself runs on
the rows, and attention on each text's own. For any other, the missing tokens are filled with zeros.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, TypeGuard

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from whyso.models.hf.kernels import round_rows


class Tokens:
    """The tokens of a batch that have a row: all but the padding on the right, or one per text.

    Args:
        lengths: The number of real tokens of each text.
        width: The length to which the texts are padded.
        position: Where the one token of each text stands: 0 or -1.
    """

    def __init__(
        self, lengths: Sequence[int], width: int, device: torch.device, position: int | None = None
    ) -> None:
        self.lengths, self.position, self.shape = lengths, position, (len(lengths), width)
        self._device, sizes = device, np.array(lengths)
        if position is None:
            self._places = np.flatnonzero(np.arange(width) < sizes[:, None])
        else:
            self._places = np.arange(len(sizes)) * width + position % sizes
        self.count = len(self._places)
        self.is_all = self.count == len(lengths) * width

    @cached_property
    def index(self) -> Tensor:
        """Each row's place in the flattened batch."""
        return self._rounded(self._places)

    def index_in(self, other: "Tokens") -> Tensor:
        """Return each row's place among the rows of `other`, which has all of these tokens."""
        return self._rounded(np.searchsorted(other._places, self._places))

    def leading_axes(self, shape: Sequence[int]) -> int:
        """Return how many axes of a shape run over the batch's tokens: 2, 1 if flattened, or 0."""
        if len(shape) > 2 and tuple(shape[:2]) == self.shape:
            return 2
        return int(len(shape) == 2 and shape[0] == self.shape[0] * self.shape[1])

    def rows_of(self, tensor: Tensor) -> Tensor:
        """Return these tokens' rows of a tensor whose leading axes run over the batch's tokens."""
        if is_packed(tensor) and not tensor.heads_first:
            if tensor.tokens is self:
                return tensor.rows
            if tensor.tokens.position is None:
                return tensor.rows.index_select(0, self.index_in(tensor.tokens))
        dense: Tensor = unpacked(tensor)
        return dense.flatten(0, self.leading_axes(dense.shape) - 1).index_select(0, self.index)

    def _rounded(self, places: Any) -> Tensor:
        # Spare rows make a round number once, which saves a copy in every linear layer.
        spare = round_rows(self.count) - self.count
        return torch.from_numpy(np.pad(places, (0, spare))).to(self._device)


class PackedTensor(Tensor):
    """A tensor that stores the `rows` of some `tokens` only.

    Its own storage is one NaN, so code that bypasses torch's dispatch cannot go unnoticed.
    """

    rows: Tensor
    tokens: Tokens
    heads_first: bool  # Whether its axes are (texts, heads, tokens, features).
    blank: Tensor  # A plain tensor of its shape, type and device.
    dense: Tensor | None  # Once this is made it replaces the rows, since it may be written to.

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function in _METADATA:
            return function(args[0].blank, *args[1:], **kwargs)
        handler = _HANDLERS.get(function)
        result = handler(function, *args, **kwargs) if handler and args else None
        return function(*unpacked(args), **unpacked(kwargs)) if result is None else result


def pack(rows: Tensor, tokens: Tokens, shape: Sequence[int], heads_first: bool = False) -> Tensor:
    """Return the tensor of this shape in which some tokens have these rows."""
    blank = rows.new_full((), torch.nan).expand(shape)
    packed = blank.as_subclass(PackedTensor)
    packed.rows, packed.tokens, packed.heads_first = rows, tokens, heads_first
    packed.blank, packed.dense = blank, None
    return packed


def is_packed(value: object) -> TypeGuard[PackedTensor]:
    """Tell whether a value is a packed tensor whose rows are still in use."""
    return isinstance(value, PackedTensor) and value.dense is None


def unpacked(value: Any) -> Any:
    """Replace the packed tensors in a value, or in its lists, tuples and dicts, by plain ones."""
    if isinstance(value, dict):
        return {key: unpacked(each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(unpacked, value))
    if not isinstance(value, PackedTensor):
        return value
    if value.dense is None:
        tokens, rows = value.tokens, value.rows[: value.tokens.count]
        if not tokens.is_all:
            zeros = rows.new_zeros(tokens.shape[0] * tokens.shape[1], *rows.shape[1:])
            rows = zeros.index_copy_(0, tokens.index[: tokens.count], rows)
        if value.heads_first:
            value.dense = rows.unflatten(0, tokens.shape).transpose(1, 2)  # type: ignore[no-untyped-call]
        else:
            value.dense = rows.reshape(value.blank.shape)
    return value.dense


# Each handler returns None where it does not apply.


def _by_token(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Tensor | None:
    """Run an operation on tensors of one shape, and on vectors that all tokens share."""
    tensors = [each for each in (*args, *kwargs.values()) if isinstance(each, Tensor)]
    packed = [each for each in tensors if is_packed(each)]
    if not packed or "out" in kwargs or any(each.heads_first for each in packed):
        return None
    # Where one operand lacks a token, nothing reads the result there.
    narrowest = min(packed, key=lambda each: each.tokens.count)
    tokens, shape = narrowest.tokens, narrowest.blank.shape
    if any(each.ndim > 1 and each.shape != shape for each in tensors):
        return None

    def rows(value: Any) -> Any:
        return tokens.rows_of(value) if isinstance(value, Tensor) and value.ndim > 1 else value

    result = function(*map(rows, args), **{key: rows(each) for key, each in kwargs.items()})
    return pack(result, tokens, shape)


def _reshape(
    function: Callable[..., Any], tensor: Tensor, *args: Any, **kwargs: Any
) -> Tensor | None:
    views_as_type = any(isinstance(each, torch.dtype) for each in (*args, *kwargs.values()))
    if not is_packed(tensor) or views_as_type:
        return None
    blank = function(tensor.blank, *args, **kwargs)
    if blank.shape == tensor.blank.shape:
        return tensor
    if tensor.heads_first or not (axes := tensor.tokens.leading_axes(blank.shape)):
        return None
    return pack(tensor.rows.reshape(-1, *blank.shape[axes:]), tensor.tokens, blank.shape)


def _transpose(_: object, tensor: Tensor, *axes: Any, **kwargs: Any) -> Tensor | None:
    if not is_packed(tensor) or tensor.blank.ndim != 4 or axes not in ((1, 2), (2, 1)):
        return None
    texts, second, third, features = tensor.blank.shape
    shape = texts, third, second, features
    return pack(tensor.rows, tensor.tokens, shape, not tensor.heads_first)


def _contiguous(_: object, tensor: Tensor, **kwargs: Any) -> Tensor | None:
    return tensor if is_packed(tensor) and not tensor.heads_first and not kwargs else None


def _attend(
    function: Callable[..., Any],
    *operands: Any,
    attn_mask: Tensor | None = None,
    is_causal: bool = False,
    **kwargs: Any,
) -> Tensor | None:
    """Run attention once for each stretch of texts of one length."""
    if len(operands) != 3 or not all(is_packed(each) and each.heads_first for each in operands):
        return None
    query, key, value = operands
    tokens, position = query.tokens, query.tokens.position
    if key.tokens is not value.tokens or key.tokens.position is not None:
        return None
    if (is_causal and position == 0) or (attn_mask is not None and attn_mask.ndim != 4):
        return None
    texts, width = tokens.shape
    masks = None if attn_mask is None else unpacked(attn_mask).expand(texts, -1, width, width)
    result = value.rows.new_empty(len(query.rows), query.blank.shape[1], value.blank.shape[3])
    result[tokens.count :] = 0
    text = query_row = key_row = 0
    for length, alike in groupby(tokens.lengths):
        count = len([*alike])
        first, queries = (0, length) if position is None else (position % length, 1)
        mask = masks
        if masks is not None:
            mask = masks[text : text + count, :, first : first + queries, :length]
        _by_head(result, query_row, count, queries)[:] = function(
            _by_head(query.rows, query_row, count, queries),
            _by_head(key.rows, key_row, count, length),
            _by_head(value.rows, key_row, count, length),
            attn_mask=mask,
            is_causal=is_causal and position is None,  # The last token sees all others.
            **kwargs,
        )
        text, query_row = text + count, query_row + count * queries
        key_row += count * length
    return pack(result, tokens, (*query.blank.shape[:3], value.blank.shape[3]), heads_first=True)


def _by_head(rows: Tensor, start: int, texts: int, length: int) -> Tensor:
    """View the rows of some texts as (texts, heads, tokens, features)."""
    heads, features = rows.shape[1:]
    return rows[start : start + texts * length].view(texts, length, heads, features).transpose(1, 2)


_METADATA = {
    *(getattr(Tensor, name).__get__ for name in ("shape", "ndim", "dtype", "device")),
    *(Tensor.size, Tensor.dim, Tensor.numel),
}
_BY_TOKEN = (
    *(functional.layer_norm, functional.dropout, functional.gelu, functional.relu, functional.silu),
    *(Tensor.add, Tensor.mul, Tensor.div, torch.pow, torch.tanh, torch.sigmoid),
)
_HANDLERS: dict[Any, Callable[..., Tensor | None]] = {
    **dict.fromkeys(_BY_TOKEN, _by_token),
    **dict.fromkeys((Tensor.view, Tensor.reshape), _reshape),
    Tensor.transpose: _transpose,
    Tensor.contiguous: _contiguous,
    functional.scaled_dot_product_attention: _attend,
}
