"""Forward passes that leave a network unchanged, singly or in batches with little padding."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import torch

from whyso.core.errors import Error, ModelError, cause
from whyso.core.memory import BatchLimit, is_out_of_memory
from whyso.core.types import Floats
from whyso.models.hf.encoding import Encoded
from whyso.models.hf.kernels import fastest_kernels
from whyso.models.hf.library import quiet
from whyso.models.hf.placement import device_of
from whyso.models.torch.running import Snapshot, as_floats, eval_mode

_TEXT_ADVICE = "Check that it reads text, and that the tokenizer is its own."
_CLASSIFIER_ADVICE = (
    "Check that it is a classifier, and that the tokenizer or image processor is its own."
)
_Output = TypeVar("_Output")
# Tokens per batch. On a processor, larger batches only take more memory.
CPU_TOKENS = 2_048
_GPU_TOKENS = 65_536
_MAX_PADDED = 2  # With its padding, a batch may hold this many times the limit on its tokens.


def as_arguments(network: Any, batch: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Stack encoded texts of one length into the arguments of a forward pass."""
    device = device_of(network)
    arguments: dict[str, Any] = {
        key: torch.from_numpy(np.stack([each[key] for each in batch])).long().to(device)
        for key in batch[0]
    }
    accepted = inspect.signature(network.forward).parameters
    if "use_cache" in accepted:
        arguments["use_cache"] = False
    if "return_dict" in accepted or any(x.kind is x.VAR_KEYWORD for x in accepted.values()):
        arguments["return_dict"] = True
    return arguments


def forward(network: Any, arguments: dict[str, Any], advice: str = _TEXT_ADVICE) -> Any:
    """Call a network, within `frozen`. A failure becomes a `ModelError` that ends with `advice`.

    A lack of memory is raised as it is, since the caller may try a smaller batch.
    """
    try:
        return network(**arguments)
    except Exception as error:
        if isinstance(error, Error) or is_out_of_memory(error):
            raise
        raise ModelError(
            f"{type(network).__name__} failed on its input ({cause(error)}). {advice}"
        ) from error


def classifier_logits(
    network: Any, arguments: dict[str, Any], modes: Sequence[AbstractContextManager[Any]] = ()
) -> Floats:
    """Return a classifier's logits, (batch, outputs), from a pass inside each of `modes`."""
    with frozen(network), ExitStack() as stack:
        for mode in modes:
            stack.enter_context(mode)
        logits = getattr(forward(network, arguments, _CLASSIFIER_ADVICE), "logits", None)
    if logits is None or logits.ndim != 2:
        raise ModelError(
            f"{type(network).__name__} does not give one row of logits per input. Load it with "
            "AutoModelForSequenceClassification or AutoModelForImageClassification."
        )
    return as_floats(logits)


@contextmanager
def frozen(network: Any, *, gradients: bool = False) -> Iterator[None]:
    """Run a block quietly, without dropout, and with no gradients for the network's parameters.

    Afterwards the network and its configurations are as they were found. With `gradients`, other
    tensors may have them.
    """
    config = network.config.get_text_config()
    settings = (network.config, config, getattr(network, "generation_config", None))
    with (
        ExitStack() as stack,
        quiet(),
        Snapshot(filter(None, settings)),
        eval_mode(network, gradients=gradients),
    ):
        if getattr(config, "pad_token_id", 0) is None:
            # A decoder refuses batches without a padding id. No token has this one.
            config.pad_token_id = -1
        if gradients:
            for parameter in network.parameters():
                stack.callback(parameter.requires_grad_, parameter.requires_grad)
                parameter.requires_grad = False
        else:
            stack.enter_context(fastest_kernels(network))
        yield


def tolerance_for(dtype: torch.dtype, least: float, roundings: int = 4) -> float:
    """Return how far two results may differ: so many roundings of `dtype`, or `least` if more."""
    return max(least, roundings * torch.finfo(dtype).eps)


def run_in_batches(
    network: Any,
    encoded: Sequence[Encoded],
    run: Callable[[dict[str, Any]], _Output],
    *,
    max_rows: int | None = None,
    max_tokens: int | None = None,
    pad_id: int | None = None,
    limit: BatchLimit | None = None,
) -> Iterator[tuple[list[int], _Output]]:
    """Yield the positions of each batch of texts, and what `run` returns for its arguments.

    A batch holds texts of one length. With a `pad_id` it is filled with any, which suits a `run`
    that skips the padding. One that runs out of memory is halved, and `limit` keeps that size.
    """

    def run_rows(rows: list[int]) -> _Output:
        texts = [encoded[row] for row in rows]
        return run(as_arguments(network, texts if pad_id is None else pad(texts, pad_id)))

    limit = limit or BatchLimit()
    max_tokens = max_tokens or (CPU_TOKENS if device_of(network).type == "cpu" else _GPU_TOKENS)
    groups = [rows for _, rows in length_groups(network, encoded)]
    for rows in groups if pad_id is None else [[*chain(*groups)]]:
        while rows:
            length = len(encoded[rows[0]]["input_ids"])
            batch = rows[: max(1, _MAX_PADDED * max_tokens // length)][:max_rows]
            totals = np.cumsum([len(encoded[row]["input_ids"]) for row in batch])
            batch = batch[: max(1, int((totals <= max_tokens).sum()))]
            rows = rows[len(batch) :]
            yield from limit.run(batch, run_rows, lambda row: len(encoded[row]["input_ids"]))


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


def length_groups(network: Any, encoded: Sequence[Encoded]) -> list[tuple[int, list[int]]]:
    """Group texts that can share a batch. Return each group's length and rows, longest first."""
    # BART and T5 also refuse a batch whose rows hold different numbers of end tokens.
    end = network.config.eos_token_id if network.config.is_encoder_decoder else None
    alike = defaultdict(list)
    for row, each in enumerate(encoded):
        ids = each["input_ids"]
        alike[len(ids), 0 if end is None else int(np.isin(ids, end).sum())].append(row)
    return [(length, rows) for (length, _), rows in sorted(alike.items(), reverse=True)]
