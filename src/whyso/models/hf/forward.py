"""Running a network on encoded texts, in batches that need little or no padding."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch

from whyso.core.errors import Error, ModelError, cause
from whyso.core.types import Floats
from whyso.models.hf.encoding import Encoded
from whyso.models.hf.heap import trim_now_and_then
from whyso.models.hf.kernels import fastest_kernels
from whyso.models.torch.running import Snapshot, as_floats, resting

# Tokens per batch. On a processor, larger batches only take more memory.
_CPU_TOKENS = 2_048
_GPU_TOKENS = 65_536
_WASTE = 100  # Tokens of padding. Any batch costs as much, just to read the weights from memory.


def logits_of(
    network: Any,
    encoded: Sequence[Encoded],
    batch_size: int,
    *,
    run: Callable[[Any, dict[str, Any]], Floats] | None = None,
    padding: int | None = None,
    tokens: int | None = None,
) -> Iterator[tuple[list[int], Floats]]:
    """Yield the positions of some of the encoded texts and their logits, until all are done.

    Given a `padding` token, texts of nearly the same length share a batch.
    """
    tokens = tokens or (_CPU_TOKENS if network.device.type == "cpu" else _GPU_TOKENS)
    for length, rows in _groups(network, encoded, merged=padding is not None):
        while rows:
            batch = rows[: max(1, min(batch_size, tokens // length))]
            try:
                some = [encoded[row] for row in batch]
                arguments = as_arguments(
                    network, some if padding is None else padded(some, padding)
                )
                logits = (run or logits_for)(network, arguments)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise ModelError(
                        f"The GPU ran out of memory on one text of {length} tokens. "
                        'Free some, or run the model on the device "cpu".'
                    ) from error
                tokens = len(batch) // 2 * length
                continue
            rows = rows[len(batch) :]
            trim_now_and_then()
            yield batch, logits


def batches(network: Any, encoded: Sequence[Encoded]) -> Iterator[list[int]]:
    """The positions of texts of one length, for a pass that keeps every layer's states."""
    for length, rows in _groups(network, encoded, merged=False):
        count = max(1, _CPU_TOKENS // length)
        yield from (rows[start : start + count] for start in range(0, len(rows), count))


def padded(batch: Sequence[Encoded], token: int, extra: int = 0) -> list[Encoded]:
    """On the right, to the length of the longest and so many more."""
    length = max(len(each["input_ids"]) for each in batch) + extra
    fills = {key: np.full(length, token * (key == "input_ids"), np.int32) for key in batch[0]}
    return [
        {key: np.concatenate([own, fills[key][len(own) :]]) for key, own in each.items()}
        for each in batch
    ]


def _groups(
    network: Any, encoded: Sequence[Encoded], *, merged: bool
) -> list[tuple[int, list[int]]]:
    """Each group's longest length, and its rows, longest first."""
    groups: list[tuple[int, list[int]]] = []
    for (length, _), rows in sorted(_alike(network, encoded).items(), reverse=True):
        if merged and groups:
            longest, others = groups[-1]
            waste = sum(longest - len(encoded[row]["input_ids"]) for row in (*others, *rows))
            if waste <= _WASTE:
                others.extend(rows)
                continue
        groups.append((length, rows))
    return groups


def _alike(network: Any, encoded: Sequence[Encoded]) -> dict[tuple[int, int], list[int]]:
    # BART and T5 also refuse a batch whose rows hold different numbers of end tokens.
    end = network.config.eos_token_id if network.config.is_encoder_decoder else None
    groups = defaultdict(list)
    for row, each in enumerate(encoded):
        ids = each["input_ids"]
        groups[len(ids), 0 if end is None else int(np.isin(ids, end).sum())].append(row)
    return groups


def as_arguments(network: Any, batch: Sequence[Encoded]) -> dict[str, Any]:
    """For a forward pass on encoded texts of one length."""
    arguments: dict[str, Any] = {
        key: torch.from_numpy(np.stack([each[key] for each in batch])).long().to(network.device)
        for key in batch[0]
    }
    own = inspect.signature(network.forward).parameters
    if "use_cache" in own:
        arguments["use_cache"] = False
    if "return_dict" in own or any(each.kind is each.VAR_KEYWORD for each in own.values()):
        arguments["return_dict"] = True
    return arguments


def logits_for(
    network: Any, arguments: dict[str, Any], modes: Sequence[AbstractContextManager[Any]] = ()
) -> Floats:
    """One forward pass, which must give one row of logits per input."""
    advice = "Check that it is a classifier, and that the tokenizer or image processor is its own."
    with _in_words(network, advice), at_rest(network), ExitStack() as stack:
        for mode in modes:
            stack.enter_context(mode)
        logits = getattr(network(**arguments), "logits", None)
    if logits is None or logits.ndim != 2:
        raise ModelError(
            f"{type(network).__name__} does not give one row of logits per input. Load it with "
            "AutoModelForSequenceClassification or AutoModelForImageClassification."
        )
    return as_floats(logits)


def forward(network: Any, arguments: dict[str, Any]) -> Any:
    """A plain pass over text, with any head."""
    with _in_words(network, "Check that it reads text, and that the tokenizer is its own."):
        return network(**arguments)


@contextmanager
def _in_words(network: Any, advice: str) -> Iterator[None]:
    """A failure becomes a ModelError, but for a full GPU: the caller may try a smaller batch."""
    try:
        yield
    except (Error, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise ModelError(
            f"{type(network).__name__} failed on its input ({cause(error)}). {advice}"
        ) from error


@contextmanager
def at_rest(network: Any, *, gradients: bool = False) -> Iterator[None]:
    """No dropout, and no gradient for its parameters; afterwards, it is as it was found."""
    learning = [each for each in network.parameters() if each.requires_grad] if gradients else []
    config = network.config.get_text_config()
    settings = (network.config, config, getattr(network, "generation_config", config))
    try:
        with Snapshot(filter(None, settings)), resting(network, gradients=gradients):
            if getattr(config, "pad_token_id", 0) is None:
                # A decoder refuses batches without a padding id. No token has this one.
                config.pad_token_id = -1
            for parameter in learning:
                parameter.requires_grad = False
            with nullcontext() if gradients else fastest_kernels(network):
                yield
    finally:
        for parameter in learning:
            parameter.requires_grad = True
