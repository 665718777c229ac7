"""Faster forward passes for a classifier's edits, each checked against the plain pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from whyso.core.errors import ModelError
from whyso.core.memory import BatchLimit
from whyso.core.types import Floats
from whyso.models.hf.checkpoint import has_custom_forward
from whyso.models.hf.encoding import Encoded
from whyso.models.hf.facts import facts_about
from whyso.models.hf.forward import (
    CPU_TOKENS,
    as_arguments,
    classifier_logits,
    length_groups,
    pad,
    run_in_batches,
    tolerance_for,
)
from whyso.models.hf.kernels import HalfPrecision, LinearCall, LinearInterceptor, keep_freed_memory
from whyso.models.hf.placement import device_of
from whyso.models.hf.pruning import LastLayerPruning, find_pruning

_MIN_TEXTS = 16  # Fewer would not repay the check.
_TRIAL_ROWS = 8
_TRIAL_PADDING = 8
_PACKED_TOKENS = 1_536  # Per batch on a processor. More would outgrow `keep_freed_memory`.
_PAUSED_TOKENS = 768  # Per batch, so that no linear layer takes long.


@dataclass(frozen=True)
class FastPaths:
    """The shortcuts that a pass may take. By default, texts of one length share a batch."""

    pruning: LastLayerPruning | None = None
    pad_id: int | None = None  # Where it is given, texts of any length share a batch.
    may_batch: bool = True


_PLAIN = FastPaths()


class FastForward:
    """Runs a classifier for one run, with the shortcuts that were verified on that run's texts."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        self._network, self._tokenizer = network, tokenizer
        self._verified: FastPaths | None = None
        self._tried_padding = False
        self._texts_seen = 0
        self._limit = BatchLimit()

    def run(
        self,
        encoded: Sequence[Encoded],
        max_rows: int,
        half: HalfPrecision | None = None,
        pause: Callable[[], None] | None = None,
    ) -> Iterator[tuple[list[int], Floats]]:
        """Yield the positions of each batch and its logits. `pause` precedes each linear layer."""
        paths, max_tokens = self._paths_for(encoded), None
        if paths.pruning and device_of(self._network).type == "cpu":
            max_tokens = _PACKED_TOKENS
            keep_freed_memory()
        return run_in_batches(
            self._network,
            encoded,
            partial(self._logits, paths=paths, half=half, pause=pause),
            max_rows=max_rows if paths.may_batch else 1,
            max_tokens=_PAUSED_TOKENS if pause else max_tokens,
            pad_id=paths.pad_id,
            limit=self._limit,
        )

    def _paths_for(self, encoded: Sequence[Encoded]) -> FastPaths:
        """Return the shortcuts for some texts. They are verified once a run has had enough."""
        self._texts_seen += len(encoded)
        # Padding is tried within the longest text's length, so only where the lengths differ.
        needs_padding = len({len(each["input_ids"]) for each in encoded}) > 1
        if self._verified and (self._tried_padding or not needs_padding):
            return self._verified
        if has_custom_forward(self._network):
            if len(encoded) < _MIN_TEXTS:
                return FastPaths(may_batch=False)
            self._verified = FastPaths(may_batch=self._batching_is_exact(encoded))
            self._tried_padding = True
        elif self._texts_seen >= _MIN_TEXTS and len(encoded) > 1:
            self._verified, self._tried_padding = self._verify(encoded), needs_padding
        return self._verified or _PLAIN

    def _logits(
        self,
        arguments: dict[str, Any],
        paths: FastPaths = _PLAIN,
        half: HalfPrecision | None = None,
        pause: Callable[[], None] | None = None,
    ) -> Floats:
        network, ids, pruning = self._network, arguments["input_ids"], paths.pruning
        # These modes hold for this thread alone, so another may use the network during a pause.
        modes = [LinearInterceptor(partial(_after_pause, pause))] if pause else []
        if half:
            modes.append(LinearInterceptor(half.compute))
        if pruning:
            real = torch.ones_like(ids) if paths.pad_id is None else arguments["attention_mask"]
            # A decoder pools the last token that is not padding, even where the text holds some.
            pad_id = _own_pad_id(network) if pruning.position else None
            if pad_id is None or not (ids[real == 1] == pad_id).any():
                modes.append(pruning.applied(real.sum(dim=1).tolist(), ids))
        logits = classifier_logits(network, arguments, modes)
        overflowed = half and not np.isfinite(logits).all()
        return self._logits(arguments, paths, pause=pause) if overflowed else logits

    def _verify(self, encoded: Sequence[Encoded]) -> FastPaths:
        """Return the shortcuts under which one of these very texts gets its usual logits."""
        facts = facts_about(self._network)
        pruning = facts.pruning = facts.pruning or find_pruning(self._network, self._tokenizer)
        if not pruning.weights:
            return _PLAIN
        by_length = sorted(encoded, key=lambda each: len(each["input_ids"]))
        text = by_length[len(encoded) // 8]
        pad_id = _own_pad_id(self._network) if pruning.position else self._tokenizer.pad_token_id
        expected = self._plain_logits(text)
        # Behind another text, so that rows which are mixed up between texts would show.
        batch = [{key: values[::-1] for key, values in text.items()}, text]
        extra = min(_TRIAL_PADDING, len(by_length[-1]["input_ids"]) - len(text["input_ids"]))
        can_pad = "attention_mask" in text and not self._network.config.is_encoder_decoder
        if can_pad and extra and pad_id is not None and pad_id >= 0:
            paths = FastPaths(pruning, pad_id)
            if self._gives(expected, pad(batch, pad_id, extra), paths):
                return paths
        return FastPaths(pruning) if self._gives(expected, batch, FastPaths(pruning)) else _PLAIN

    def _batching_is_exact(self, encoded: Sequence[Encoded]) -> bool:
        """Tell whether some of these texts get the same logits together as they do alone."""
        groups = length_groups(self._network, encoded)
        rows = max((rows[: CPU_TOKENS // length] for length, rows in groups), key=len)
        batch = [encoded[row] for row in rows[:_TRIAL_ROWS]]
        return len(batch) > 1 and self._gives(np.vstack([*map(self._plain_logits, batch)]), batch)

    def _plain_logits(self, text: Encoded) -> Floats:
        return self._logits(as_arguments(self._network, [text]))

    def _gives(self, expected: Floats, batch: list[Encoded], paths: FastPaths = _PLAIN) -> bool:
        """Tell whether the last texts of a batch get these logits."""
        try:
            found = self._logits(as_arguments(self._network, batch), paths)
        except ModelError:
            return False
        if found.shape != (len(batch), expected.shape[1]):
            return False
        tolerance = tolerance_for(self._network.dtype, 1e-4)
        return np.allclose(found[-len(expected) :], expected, tolerance, tolerance)


def _own_pad_id(network: Any) -> int | None:
    return getattr(network.config.get_text_config(), "pad_token_id", None)


def _after_pause(pause: Callable[[], None], call: LinearCall) -> torch.Tensor:
    pause()
    return call.result()
