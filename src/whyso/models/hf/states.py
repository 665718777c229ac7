"""A transformer's hidden states, pooled over each word of a text."""

import copy
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from whyso.core.errors import ModelError, SettingError
from whyso.core.locks import lock_on
from whyso.core.memory import BatchLimit
from whyso.core.types import Float32s, Span
from whyso.models.hf.checkpoint import Checkpoint, refuse_virtual_tokens
from whyso.models.hf.classifier import SequenceClassifier
from whyso.models.hf.encoding import Encoded, InputEncoder
from whyso.models.hf.forward import (
    CPU_TOKENS,
    as_arguments,
    forward,
    frozen,
    run_in_batches,
)
from whyso.models.hf.internals.attention_input import MAX_TOKENS, TRIAL_TEXT
from whyso.models.hf.library import seeded
from whyso.models.hf.loading import text_checkpoint
from whyso.models.hf.placement import device_of, weights_loaded


@dataclass(frozen=True)
class WordAlignment:
    """An encoded text, and the tokens that belong to each of its words."""

    encoded: Encoded
    members: list[list[int]]  # The tokens of each word.
    unknown: int  # How many words hold the unknown token.

    @property
    def signature(self) -> bytes:
        """All that the text's pooled states depend on, for a cache key."""
        return repr((self.encoded["input_ids"].tolist(), self.members)).encode()

    def pooling_matrix(self, *, per_word: bool) -> Float32s:
        """Return the weights that average tokens into words, or words into one row for the text."""
        weights = np.zeros((len(self.members), len(self.encoded["input_ids"])), np.float32)
        for row, tokens in zip(weights, self.members, strict=True):
            row[tokens] = 1 / len(tokens)
        return weights if per_word else weights.mean(axis=0, keepdims=True)


class HiddenStates:
    """Reads the states of an encoder or a decoder. Of an encoder-decoder, it reads the encoder.

    Attributes:
        too_long: What `aligned` returns for a text of more than `limit` tokens.
        widths: The size of a state at the embeddings and after each layer.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        whole = self._source = checkpoint.network
        refuse_virtual_tokens(whole, "its states cannot be probed")
        self._network = whole.get_encoder() if whole.config.is_encoder_decoder else whole.base_model
        checkpoint.refuse_missing(self._network)
        self._encoder = InputEncoder(checkpoint.preprocessor, whole, within_context=True)
        self.name: str = checkpoint.name or whole.name_or_path or type(whole).__name__
        self.limit = min(self._encoder.limit or MAX_TOKENS, MAX_TOKENS)
        self.too_long = f"it has more than the model's {self.limit:,} tokens"
        encoded, _ = self._encoder.encode_and_locate((TRIAL_TEXT,), ["text"])
        self._batch_limit = BatchLimit()
        sample = self._run(as_arguments(self._network, [encoded]))
        self.widths: list[int] = [layer.shape[-1] for layer in sample]

    @classmethod
    def of(cls, source: Any, device: str | None) -> "HiddenStates":
        """Read a hub name, a folder, (model, tokenizer), a pipeline or a loaded classifier."""
        if device and not isinstance(source, str):
            raise SettingError("device is for a model given by name. Move your own model instead.")
        if isinstance(source, SequenceClassifier):
            source = source.source, source.tokenizer
        return cls(text_checkpoint(source, device, "A probe reads"))

    @cached_property
    def digest(self) -> str:
        """A hash of the network's configuration and weights."""
        digest = hashlib.sha256(self._network.config.to_json_string().encode())
        for key in self._network.state_dict():
            path, _, name = key.rpartition(".")
            with weights_loaded(module := self._network.get_submodule(path)):
                tensor = getattr(module, name).detach().cpu()
            digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
        return digest.hexdigest()

    def untrained(self, seed: int) -> "HiddenStates":
        """Return the reader of the same architecture, with weights as its own code draws them."""
        states, trained = copy.copy(self), self._network
        vars(states).pop("digest", None)
        with seeded(seed):
            network = type(trained)(copy.deepcopy(trained.config))
        states._network = network.to(device_of(trained), trained.dtype)
        return states

    def aligned(self, text: str, words: Sequence[Span]) -> WordAlignment | str:
        """Return the tokens of each word, or else the reason why some word has none."""
        encoded, tokens = self._encoder.encode_and_locate((text,), ["text"])
        if len(tokens) >= self.limit and self._encoder.count_tokens((text,)) > self.limit:
            return self.too_long
        spans = np.array([each.span if each.field else (0, 0) for each in tokens]).reshape(-1, 2)
        bounds = np.array(words)
        overlaps = (spans[:, 0] < bounds[:, 1:]) & (spans[:, 1] > bounds[:, :1])
        if not overlaps.any(axis=1).all():
            return "the model's tokenizer drops one of its words"
        is_unknown = encoded["input_ids"] == self._encoder.tokenizer.unk_token_id
        members = [np.flatnonzero(row).tolist() for row in overlaps]
        return WordAlignment(encoded, members, int((overlaps & is_unknown).any(axis=1).sum()))

    def pooled(
        self, texts: Sequence[tuple[str, Sequence[Span]]], layers: Sequence[int], *, per_word: bool
    ) -> Iterator[tuple[int, list[Float32s]]]:
        """Yield each text's position, and its pooled states at each of these layers.

        Each text comes with the spans of its words, which `aligned` must have accepted.
        """
        found = [each for text in texts if isinstance(each := self.aligned(*text), WordAlignment)]
        assert len(found) == len(texts)
        encoded = [each.encoded for each in found]
        # Small batches on a GPU too, since every layer's states are kept.
        batches = run_in_batches(
            self._network, encoded, self._run, max_tokens=CPU_TOKENS, limit=self._batch_limit
        )
        for rows, states in batches:
            wanted = [states[layer].float().cpu() for layer in layers]
            for in_batch, at in enumerate(rows):
                # In torch, since numpy's threads would fight its own for the cores.
                weights = torch.from_numpy(found[at].pooling_matrix(per_word=per_word))
                yield at, [(weights @ layer[in_batch]).numpy() for layer in wanted]

    def _run(self, arguments: dict[str, Any]) -> Any:
        with lock_on(self._source), frozen(self._network):
            output = forward(self._network, {**arguments, "output_hidden_states": True})
        states = getattr(output, "hidden_states", None)
        if not states or any(each.shape[:-1] != arguments["input_ids"].shape for each in states):
            raise ModelError(
                f"{type(self._network).__name__} does not keep a state for each token at each "
                "layer, so it cannot be probed. Use another model."
            )
        return states
