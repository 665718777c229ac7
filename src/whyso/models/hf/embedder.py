"""Embedding texts as the mean of their contextual embeddings."""

import numpy as np
from transformers import AutoModel

from whyso.core.types import Floats
from whyso.models.hf.auxiliary import AuxiliaryEncoder
from whyso.models.hf.loading import keep_latest

_load_encoder = keep_latest(1)(AuxiliaryEncoder)


def embed(name: str, texts: list[str]) -> Floats:
    """Return one vector of length 1 per text, from the encoder of this hub name or folder."""
    encoder = _load_encoder(name, AutoModel, "a text encoder")
    sums = np.zeros((len(texts), encoder.network.config.hidden_size))
    for row, _, states in encoder.run(encoder.tokenize(texts)):
        sums[row] += states.sum(dim=0).cpu().numpy()
    return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30))
