"""A sentiment lexicon in a .lexicon file: a JSON object from words to log-odds."""

import json
from pathlib import Path

import numpy as np

from whyso.plugins import ModelInfo, ModelOutput, Runtime


class Lexicon:
    """A classifier whose log-odds for "positive" are the sum of those of a text's words."""

    @staticmethod
    def accepts(source):
        return isinstance(source, str) and source.endswith(".lexicon")

    def __init__(self, source, options):
        self.source = json.loads(Path(source).read_bytes())
        own = ModelInfo(
            Path(source).name,
            labels=("negative", "positive"),
            task="single-label",
            output="probability",
            takes="text",
            runtime=Runtime(determinism="certain"),
        )
        self.info = options.apply_to(own)

    def score(self, inputs):
        sums = [sum(self.source.get(word, 0) for word in text.lower().split()) for text in inputs]
        half = np.tanh(np.array(sums, dtype=float) / 2) / 2
        return ModelOutput(np.column_stack([0.5 - half, 0.5 + half]))
