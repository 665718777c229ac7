"""A classifier behind the /predict route of Text Embeddings Inference."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct
from scipy.special import expit, softmax

from whyso.core.document import values_of
from whyso.core.errors import InputError, ModelError
from whyso.core.model import Answer
from whyso.core.types import Input, Output
from whyso.models.hosted.client import Client, ServerError
from whyso.models.options import Options

_BATCH = 32  # The server's default limit.


class _Scored(Struct):
    label: str
    score: float


class Predicting:
    """It asks for logits: the server would give even a multi-label model's a softmax."""

    def __init__(self, client: Client, options: Options) -> None:
        options.refuse_neural("a /predict route")
        self._client, self.source, self._batch = client, client, _BATCH
        output: Output = "score" if options.task == "regression" else "probability"
        size = _BATCH * client.endpoint.concurrency
        self.info = options.over(
            replace(client.info, output=output, batch_size=size, mask_token="[MASK]")
        )

    def score(self, inputs: Sequence[Input]) -> Answer:
        items = [[*values_of(item)] for item in inputs]
        if len(items[0]) > 2 or not all(isinstance(each, str) for each in items[0]):
            raise InputError("This server reads one text or a pair. Pass only those.")
        # Each reply is sorted by score.
        rows = [{each.label: each.score for each in row} for row in self._replies(items)]
        names = sorted(rows[0]) if rows else []
        if len(rows) != len(items) or any(sorted(row) != names for row in rows):
            raise ModelError(
                "The server did not score every label of every text. Check its version."
            )
        logits, task = np.array([[row[name] for name in names] for row in rows]), self.info.task
        apart = task == "multi-label" or len(names) == 1
        scores = (
            logits if task == "regression" else expit(logits) if apart else softmax(logits, axis=1)
        )
        return Answer(scores, (*names,))

    def _replies(self, items: list[list[str]]) -> list[list[_Scored]]:
        while True:
            batches = (
                items[start : start + self._batch] for start in range(0, len(items), self._batch)
            )
            bodies = [{"inputs": each, "raw_scores": True, "truncate": False} for each in batches]
            try:
                return [
                    row for reply in self._client.post(bodies, list[list[_Scored]]) for row in reply
                ]
            except ServerError as error:
                if error.status not in (413, 422) or min(self._batch, len(items)) == 1:
                    raise
                self._batch = min(self._batch, len(items)) // 2
