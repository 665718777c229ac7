"""An encoder that helps to explain another model, by filling in words or embedding texts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModel

from whyso.core.memory import BatchLimit
from whyso.core.types import Floats
from whyso.models.hf.encoding import InputEncoder, preserving_settings
from whyso.models.hf.forward import forward, run_in_batches
from whyso.models.hf.kernels import fastest_kernels
from whyso.models.hf.load_settings import LoadSettings, usable_device
from whyso.models.hf.loading import keep_latest, load_pretrained

_MAX_TOKENS = 1_024  # Per batch. A masked language model's logits are large.
_DEFAULT_LIMIT = 512
_ADVICE = "Name a text encoder such as BERT."


class AuxiliaryEncoder:
    """A network of whyso's own that reads a sequence of any length, in windows past its limit.

    `window` is the most tokens of a sequence in one window.
    """

    def __init__(self, name: str, model_class: Any, description: str) -> None:
        checkpoint = load_pretrained(
            name, model_class, description, LoadSettings(device=usable_device(None))
        )
        self.network = checkpoint.network
        self.tokenizer, self.missing = checkpoint.preprocessor, checkpoint.missing
        sample = self.tokenizer("a", return_special_tokens_mask=True)
        ids, special = sample["input_ids"], sample["special_tokens_mask"]
        self.leading_ids = ids[: special.index(0)]
        self._trailing_ids = ids[len(ids) - special[::-1].index(0) :]
        limit = InputEncoder(self.tokenizer, self.network, within_context=True).limit
        self.window = (limit or _DEFAULT_LIMIT) - len(self.leading_ids) - len(self._trailing_ids)

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        """Return each text's tokens, with no control token even where the text spells one out."""
        with preserving_settings(self.tokenizer):
            made = self.tokenizer(
                texts, add_special_tokens=False, split_special_tokens=True, verbose=False
            )
        return list(made["input_ids"])

    def run(
        self, sequences: Sequence[list[int]], limit: BatchLimit | None = None
    ) -> Iterator[tuple[int, int, torch.Tensor]]:
        """Yield for each window its sequence, where it starts, and the output for its tokens."""
        places, encoded = [], []
        for row, ids in enumerate(sequences):
            for start in range(0, max(len(ids), 1), self.window):
                window = [*self.leading_ids, *ids[start : start + self.window], *self._trailing_ids]
                if window:
                    places.append((row, start))
                    array = np.array(window, dtype=np.int32)
                    encoded.append({"input_ids": array, "attention_mask": np.ones_like(array)})
        batches = run_in_batches(
            self.network, encoded, self._forward, max_tokens=_MAX_TOKENS, limit=limit
        )
        for positions, outputs in batches:
            for at, output in zip(positions, outputs, strict=True):
                yield *places[at], output

    def _forward(self, arguments: dict[str, Any]) -> Any:
        with torch.no_grad(), fastest_kernels(self.network):
            return forward(self.network, arguments, _ADVICE)[0]


_load_encoder = keep_latest(1)(AuxiliaryEncoder)


def embed(name: str, texts: list[str]) -> Floats:
    """Return one vector of length 1 per text, from the encoder of this hub name or folder."""
    encoder = _load_encoder(name, AutoModel, "a text encoder")
    sums = np.zeros((len(texts), encoder.network.config.hidden_size))
    for row, _, states in encoder.run(encoder.tokenize(texts)):
        sums[row] += states.sum(dim=0).cpu().numpy()
    return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30))
