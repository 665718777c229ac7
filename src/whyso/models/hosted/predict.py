"""A classifier behind the /predict route of Text Embeddings Inference."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias
from urllib.parse import urlsplit

import msgspec
import numpy as np
from msgspec import Struct
from scipy.special import expit, softmax

from whyso.core.document import values_of
from whyso.core.errors import InputError, ModelError, quote_all
from whyso.core.model import ModelOutput
from whyso.core.types import Floats, Input, OutputKind
from whyso.models.hosted.client import JITTER, SPOT_CHECKS, Body, Client, Reader
from whyso.models.hosted.transport import ServerError
from whyso.models.language.replies import NoAnswer
from whyso.models.options import ModelOptions

_BATCH = 32  # The server's default limit.

_Rows: TypeAlias = list[dict[str, float]]


class _Scored(Struct):
    label: str
    score: float


class _Head(Struct):
    id2label: dict[int, str] = {}


class _Info(Struct):
    model_type: dict[str, _Head]


class _ScoreReader(Reader[_Rows]):
    def read(self, body: Body, data: bytes) -> _Rows:
        reply = msgspec.json.decode(data, type=list[list[_Scored]])
        rows = [{each.label: each.score for each in row} for row in reply]
        if len(rows) != len(body["inputs"]) or [*map(len, rows)] != [*map(len, reply)]:
            raise _incomplete()
        _check_labels(rows)
        return rows

    def agrees(self, cached: _Rows, fresh: _Rows) -> bool:
        return cached[0].keys() == fresh[0].keys() and np.allclose(
            _table(cached, [*fresh[0]]), _table(fresh, [*fresh[0]]), rtol=0.005, atol=JITTER
        )

    def sample(self, body: Body, cached: _Rows) -> tuple[Body, _Rows]:
        some = random.sample(range(len(cached)), min(len(cached), SPOT_CHECKS))
        return body | {"inputs": [body["inputs"][at] for at in some]}, [cached[at] for at in some]

    def count_inputs(self, body: Body) -> int:
        return len(body["inputs"])


class Predicting:
    """It asks for logits: the server would give even a multi-label model's a softmax.

    The server's `info.label_ids` are known once it has answered.
    """

    def __init__(self, client: Client, options: ModelOptions) -> None:
        options.refuse_neural("a /predict route")
        self._client, self._options, self.source, self._batch = client, options, client, _BATCH
        self._names: list[str] = []
        self._ignores_raw_scores: bool | None = None
        output: OutputKind = "score" if options.task == "regression" else "probability"
        size = _BATCH * client.endpoint.concurrency
        self.info = options.over(
            replace(client.info, output=output, batch_size=size, mask_token="[MASK]")
        )

    def uncached(self) -> "Predicting":
        return Predicting(Client(replace(self._client.endpoint, cache=None)), self._options)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        items = [[*values_of(item)] for item in inputs]
        if any(len(item) > 2 or not all(isinstance(x, str) for x in item) for item in items):
            raise InputError("This server reads one text or a pair. Pass only those.")
        rows = self._replies(items)
        _check_labels(rows)
        if rows[0].keys() != {*self._names}:
            self._learn_order(rows[0])
        table, task = _table(rows, self._names), self.info.task
        if self._are_probabilities(table, items[0], rows[0]) or task == "regression":
            return ModelOutput(table, (*self._names,))
        apart = task == "multi-label" or len(self._names) == 1
        return ModelOutput(expit(table) if apart else softmax(table, axis=1), (*self._names,))

    def _replies(self, items: list[list[str]]) -> _Rows:
        size = self._batch
        while True:
            bodies = [_body(items[start : start + size]) for start in range(0, len(items), size)]
            try:
                replies = self._client.post(bodies, _ScoreReader())
            except ServerError as error:
                if error.status not in (413, 422) or min(size, len(items)) == 1:
                    raise
                size = min(size, len(items)) // 2
            else:
                self._batch = size
                return [row for reply in replies for row in reply]

    def _learn_order(self, row: dict[str, float]) -> None:
        """Each reply is sorted by score, so only /info tells the order of the labels."""
        ids = self._declared_ids()
        if ids and ids.keys() != row.keys():
            raise ModelError(
                f"The server has the labels {quote_all(ids)}, but scored {quote_all(row)}. Make it "
                "return every label."
            )
        self._names = [*ids] or sorted(row)
        columns = [*map(str, self.info.labels or self._names)]
        if ids.keys() == {*columns}:
            self.info = replace(self.info, label_ids=tuple(ids[name] for name in columns))

    def _declared_ids(self) -> dict[str, int]:
        """Each label's number, in that order. Empty where the server does not tell."""
        parts = urlsplit(self._client.endpoint.url)
        url = parts._replace(path=parts.path.rstrip("/").removesuffix("predict") + "info").geturl()
        try:
            info = self._client.transport.fetch(url, None, msgspec.json.Decoder(_Info).decode)
        except ServerError:
            return {}
        heads = info.model_type.values()
        return {name: number for head in heads for number, name in sorted(head.id2label.items())}

    def _are_probabilities(self, table: Floats, item: list[str], row: dict[str, float]) -> bool:
        """Whether the server ignores `raw_scores`. Scores that add up to 1 are put to the test."""
        adds_up = (table > 0).all() and np.allclose(table.sum(axis=1), 1, rtol=0, atol=1e-3)
        if self._ignores_raw_scores is None and adds_up and table.shape[1] > 1:
            body, reader = _body([item]) | {"raw_scores": False}, _ScoreReader()
            usual = self._client.post_uncached(body, lambda data: reader.read(body, data))
            self._ignores_raw_scores = reader.agrees([row], usual)
        return bool(self._ignores_raw_scores)


def _body(items: list[list[str]]) -> Body:
    return {"inputs": items, "raw_scores": True, "truncate": False}


def _table(rows: _Rows, names: Sequence[str]) -> Floats:
    return np.array([[row[name] for name in names] for row in rows])


def _check_labels(rows: _Rows) -> None:
    if not all(row and row.keys() == rows[0].keys() for row in rows):
        raise _incomplete()


def _incomplete() -> NoAnswer:
    return NoAnswer("The server did not score every label of every text. Check its version.")
