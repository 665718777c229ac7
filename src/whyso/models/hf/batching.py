"""Running a network on many encoded texts, in batches that need little or no padding."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch

from whyso.core.errors import ModelError
from whyso.models.hf.encoding import Encoded
from whyso.models.hf.forward import as_arguments

_Output = TypeVar("_Output")

# Tokens per batch. On a processor, larger batches only take more memory.
CPU_TOKENS = 2_048
_GPU_TOKENS = 65_536
_MAX_PADDING = 100  # Tokens. Any batch costs as much, just to read the weights from memory.


def run_in_batches(
    network: Any,
    encoded: Sequence[Encoded],
    run: Callable[[dict[str, Any]], _Output],
    *,
    max_rows: int | None = None,
    max_tokens: int | None = None,
    pad_id: int | None = None,
) -> Iterator[tuple[list[int], _Output]]:
    """Yield the positions of each batch of texts, and what `run` returns for its arguments.

    A batch holds texts of one length, or with a `pad_id`, of nearly one length. One that does
    not fit on the GPU is halved.
    """
    max_tokens = max_tokens or (CPU_TOKENS if network.device.type == "cpu" else _GPU_TOKENS)
    for length, rows in length_groups(network, encoded, may_pad=pad_id is not None):
        while rows:
            batch = rows[: max(1, max_tokens // length)][:max_rows]
            texts = [encoded[row] for row in batch]
            try:
                output = run(as_arguments(network, texts if pad_id is None else pad(texts, pad_id)))
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise ModelError(
                        f"The GPU ran out of memory on one text of {length} tokens. "
                        'Free some, or run the model on the device "cpu".'
                    ) from error
                max_tokens = len(batch) // 2 * length
                continue
            rows = rows[len(batch) :]
            yield batch, output


def in_order(batches: Iterable[tuple[Iterable[int], Iterable[Any]]]) -> list[Any]:
    """Return the rows of all batches, sorted by the positions that came with them."""
    rows = {at: row for batch in batches for at, row in zip(*batch, strict=True)}
    return [rows[at] for at in range(len(rows))]


def pad(batch: Sequence[Encoded], pad_id: int, extra: int = 0) -> list[Encoded]:
    """Pad encoded texts on the right, to the length of the longest and `extra` more."""
    length = max(len(each["input_ids"]) for each in batch) + extra
    fills = {
        key: np.full(length, pad_id if key == "input_ids" else 0, np.int32) for key in batch[0]
    }
    return [
        {key: np.concatenate([values, fills[key][len(values) :]]) for key, values in each.items()}
        for each in batch
    ]


def length_groups(
    network: Any, encoded: Sequence[Encoded], *, may_pad: bool = False
) -> list[tuple[int, list[int]]]:
    """Group texts that can share a batch. Return each group's length and rows, longest first."""
    # BART and T5 also refuse a batch whose rows hold different numbers of end tokens.
    end = network.config.eos_token_id if network.config.is_encoder_decoder else None
    alike = defaultdict(list)
    for row, each in enumerate(encoded):
        ids = each["input_ids"]
        alike[len(ids), 0 if end is None else int(np.isin(ids, end).sum())].append(row)
    groups: list[tuple[int, list[int]]] = []
    for (length, _), rows in sorted(alike.items(), reverse=True):
        if may_pad and groups:
            longest, others = groups[-1]
            padding = sum(longest - len(encoded[row]["input_ids"]) for row in (*others, *rows))
            if padding <= _MAX_PADDING:
                others.extend(rows)
                continue
        groups.append((length, rows))
    return groups
