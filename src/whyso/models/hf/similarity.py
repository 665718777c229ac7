"""An embedding model as a judge of how alike two texts are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whyso.core.document import Document, values_of
from whyso.core.errors import InputError
from whyso.core.model import Answer, Reading
from whyso.core.types import Floats, Input, Span
from whyso.models.hf import health
from whyso.models.hf.encoding import Encoder
from whyso.models.hf.forward import at_rest, forward, logits_of
from whyso.models.hf.head import identified
from whyso.models.hf.loading import Checkpoint, pooled_position
from whyso.models.options import Options
from whyso.models.torch.running import as_floats


class Similarity:
    """The cosine of the two texts' vectors, pooled as the checkpoint says, or else by the mean."""

    def __init__(self, checkpoint: Checkpoint, options: Options) -> None:
        options.refuse("compares texts", "hypothesis_template template max_tokens windows")
        self.source, self._checkpoint = checkpoint.network, checkpoint
        self._encoder = Encoder(checkpoint.preprocessor, self.source, {})
        self._position = pooled_position(self.source.name_or_path)
        mask = checkpoint.preprocessor.mask_token or "_"
        own = identified(checkpoint, takes="text", batch_size=1_024, mask_token=mask)
        info = replace(options, task=None).over(replace(own, labels=("the similarity",)))
        self.info = replace(info, task="regression", output="score")

    def score(self, inputs: Sequence[Input]) -> Answer:
        pairs = [values_of(item) for item in inputs]
        texts = [*dict.fromkeys(text for pair in pairs for text in pair)]
        vectors: dict[str, Floats] = {}
        encoded = self._encoder.encode([(text,) for text in texts])
        for rows, some in logits_of(self.source, encoded, 256, run=self._pooled):
            vectors |= dict(zip((texts[row] for row in rows), some, strict=True))
        return Answer(np.array([[vectors[one] @ vectors[other]] for one, other in pairs]))

    def token_spans(self, text: str) -> list[Span] | None:
        return self._encoder.spans(text)

    def read(self, document: Document) -> Reading:
        if len(document.texts) != 2 or len(document.names) != 2:
            raise InputError("A similarity is between two texts. Give a pair.")
        cuts = {name: self._encoder.windows((text,)) for name, text in document.texts.items()}
        windows = {name: cut[0] for name, cut in cuts.items() if cut}
        return Reading(windows, self._encoder.limit, (*health.rounding(self._checkpoint),))

    def _pooled(self, network: Any, arguments: dict[str, Any]) -> Floats:
        with at_rest(network):
            states = as_floats(forward(network.base_model, arguments).last_hidden_state)
        vectors = states.mean(axis=1) if self._position is None else states[:, self._position]
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
