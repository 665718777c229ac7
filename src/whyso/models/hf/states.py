"""A transformer's hidden states, for each word of a text."""

import copy
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from whyso.core.errors import ModelError, SettingError, cause, quote
from whyso.core.locks import lock_on
from whyso.core.types import Float32s, Span
from whyso.models.hf import health
from whyso.models.hf.classifier import Classifier
from whyso.models.hf.encoding import Encoded, Encoder
from whyso.models.hf.forward import as_arguments, at_rest, batches
from whyso.models.hf.heap import trim_now_and_then
from whyso.models.hf.internals.subject import MAX_TOKENS, within_memory
from whyso.models.hf.library import building, quiet
from whyso.models.hf.loading import Checkpoint, checkpoint_of
from whyso.models.hf.wrappers import refuse_virtual_tokens


@dataclass(frozen=True)
class Aligned:
    encoded: Encoded
    members: list[list[int]]  # The tokens of each word.
    unknown: int  # The words with a token that stands for anything unknown.

    @property
    def signature(self) -> bytes:
        return repr((self.encoded["input_ids"].tolist(), self.members)).encode()

    def pooling(self, *, per_word: bool) -> Float32s:
        """A word is the mean of its tokens, and a text the mean of its words."""
        shares = np.zeros((len(self.members), len(self.encoded["input_ids"])), np.float32)
        for row, own in zip(shares, self.members, strict=True):
            row[own] = 1 / len(own)
        return shares if per_word else shares.mean(axis=0, keepdims=True)


class HiddenStates:
    """Of an encoder or a decoder, without its head; of an encoder-decoder, the encoder."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        whole, self._checkpoint = checkpoint.network, checkpoint
        refuse_virtual_tokens(whole, "its states cannot be probed")
        self._network = whole.get_encoder() if whole.config.is_encoder_decoder else whole.base_model
        health.refuse_missing(checkpoint, self._network)
        self._encoder = Encoder(checkpoint.preprocessor, whole, {}, within_context=True)
        self.name: str = whole.name_or_path or type(whole).__name__
        self.limit = min(self._encoder.limit or MAX_TOKENS, MAX_TOKENS)
        self.too_long = f"it has more than the model's {self.limit:,} tokens"
        sample = self._run([self._encoder.placed(("one two three",), ["text"])[0]])
        self.widths: list[int] = [layer.shape[-1] for layer in sample]

    @classmethod
    def of(cls, source: Any, device: str | None) -> "HiddenStates":
        if device and not isinstance(source, str):
            raise SettingError("device is for a model given by name. Move your own model instead.")
        if isinstance(source, Classifier):
            source = source.source, source.tokenizer
        checkpoint = checkpoint_of(source, device)
        if not hasattr(checkpoint.network, "base_model") or not isinstance(
            checkpoint.preprocessor, PreTrainedTokenizerBase
        ):
            raise ModelError(
                f"A probe reads a transformers model of text, not {quote(source)}. Give a hub "
                "name, a folder, (model, tokenizer) or a pipeline."
            )
        return cls(checkpoint)

    @cached_property
    def digest(self) -> str:
        whole = hashlib.sha256(self._network.config.to_json_string().encode())
        for tensor in self._network.state_dict().values():
            whole.update(tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
        return whole.hexdigest()

    def untrained(self, seed: int) -> "HiddenStates":
        """The same architecture, as its own code starts it."""
        twin, own = copy.copy(self), self._network
        vars(twin).pop("digest", None)
        with building(seed):
            twin._network = type(own)(copy.deepcopy(own.config)).to(own.device, own.dtype)
        return twin

    def aligned(self, text: str, words: Sequence[Span]) -> Aligned | str:
        """Or why the model cannot read each of these words."""
        encoded, placed = self._encoder.placed((text,), ["text"])
        if len(placed) >= self.limit and self._encoder.length((text,)) > self.limit:
            return self.too_long
        spans = np.array([span if field else (0, 0) for _, field, span in placed]).reshape(-1, 2)
        bounds = np.array(words)
        under = (spans[:, 0] < bounds[:, 1:]) & (spans[:, 1] > bounds[:, :1])
        if not under.any(axis=1).all():
            return "the model's tokenizer drops one of its words"
        strange = encoded["input_ids"] == self._encoder.tokenizer.unk_token_id
        members = [np.flatnonzero(row).tolist() for row in under]
        return Aligned(encoded, members, int((under & strange).any(axis=1).sum()))

    def pooled(
        self, texts: Sequence[tuple[str, Sequence[Span]]], layers: Sequence[int], *, per_word: bool
    ) -> Iterator[tuple[int, list[Float32s]]]:
        """Each text's position, and its rows at each of these layers. Nothing is padded."""
        found = [each for text in texts if isinstance(each := self.aligned(*text), Aligned)]
        assert len(found) == len(texts)
        for batch in batches(self._network, [each.encoded for each in found]):
            states = self._run([found[at].encoded for at in batch])
            wanted = [states[layer].float().cpu() for layer in layers]
            for row, at in enumerate(batch):
                # In torch, since numpy's threads would fight its own for the cores.
                shares = torch.from_numpy(found[at].pooling(per_word=per_word))
                yield at, [(shares @ layer[row]).numpy() for layer in wanted]
            trim_now_and_then()

    def _run(self, batch: Sequence[Encoded]) -> Any:
        network, count = self._network, len(batch[0]["input_ids"])
        with lock_on(self._checkpoint.network), within_memory(), at_rest(network), quiet():
            try:
                output = network(**as_arguments(network, batch), output_hidden_states=True)
                found = output.hidden_states
            except (TypeError, ValueError, IndexError, AttributeError) as error:
                raise ModelError(
                    f"{type(network).__name__} failed on its input ({cause(error)}). Check that "
                    "the tokenizer is its own."
                ) from error
        if not found or any(each.shape[:-1] != (len(batch), count) for each in found):
            raise ModelError(
                f"{type(network).__name__} does not keep a state for each token at each layer, so "
                "it cannot be probed. Use another model."
            )
        return found
