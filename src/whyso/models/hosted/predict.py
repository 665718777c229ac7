"""A classifier behind the /predict route of Text Embeddings Inference."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

import msgspec
import numpy as np
from msgspec import Struct
from scipy.special import expit, softmax

from whyso.core.errors import ModelError, quote_all
from whyso.core.model import ModelOutput
from whyso.core.types import Floats, Input, Label
from whyso.models.hosted.client import RequestBody
from whyso.models.hosted.endpoint import Endpoint
from whyso.models.hosted.scoring import (
    LabelScore,
    Row,
    ScoringModel,
    row_of,
    rows_agree,
    table_of,
    texts_of,
)
from whyso.models.hosted.transport import ServerError
from whyso.models.options import ModelOptions


class _HeadInfo(Struct):
    id2label: dict[int, str] = {}


class _ServerInfo(Struct):
    """The reply of /info."""

    model_type: dict[str, _HeadInfo]


class PredictModel(ScoringModel):
    """A classifier on a /predict route. `info.label_ids` are known once it has answered.

    It asks for logits, since the server would give even a multi-label model's a softmax.
    """

    schema = list[list[LabelScore]]

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        super().__init__(endpoint, options)
        is_regression = options.task == "regression"
        self.info = replace(self.info, output="score" if is_regression else "probability")
        # Facts about the server, learnt from its replies.
        self._labels: tuple[Label, ...] = ()
        self._ignores_raw_scores: bool | None = None

    def body(self, inputs: Sequence[Input]) -> RequestBody:
        items = [texts_of(item, (1, 2), "one text or a pair") for item in inputs]
        return {"inputs": items, "raw_scores": True, "truncate": False}

    def rows(self, reply: list[list[LabelScore]]) -> list[Row]:
        return [*map(row_of, reply)]

    def _output(self, rows: list[Row], inputs: Sequence[Input]) -> ModelOutput:
        if rows[0].keys() != {*self._labels}:
            self._learn_order(rows[0])
        table, task = table_of(rows, self._labels), self.info.task
        if self._are_probabilities(table, inputs[0], rows[0]) or task == "regression":
            return ModelOutput(table, self._labels)
        independent = task == "multi-label" or len(self._labels) == 1
        return ModelOutput(expit(table) if independent else softmax(table, axis=1), self._labels)

    def _learn_order(self, row: Row) -> None:
        """Set the order of the labels from /info, since each reply is sorted by score."""
        ids = self._declared_ids()
        if ids and ids.keys() != row.keys():
            raise ModelError(
                f"The server has the labels {quote_all(ids)}, but scored {quote_all(row)}. Make it "
                "return every label."
            )
        self._labels = tuple(ids or sorted(row, key=str))
        columns = [*map(str, self.info.labels or self._labels)]
        if ids.keys() == {*columns}:
            self.info = replace(self.info, label_ids=tuple(ids[name] for name in columns))

    def _declared_ids(self) -> dict[str, int]:
        """Return each label's number, in that order. Empty where the server does not tell."""
        parts = urlsplit(self.source.endpoint.url)
        url = parts._replace(path=parts.path.rstrip("/").removesuffix("predict") + "info").geturl()
        try:
            info = self.source.transport.fetch(url, None, msgspec.json.Decoder(_ServerInfo).decode)
        except ServerError:
            return {}
        heads = info.model_type.values()
        return {name: number for head in heads for number, name in sorted(head.id2label.items())}

    def _are_probabilities(self, table: Floats, item: Input, row: Row) -> bool:
        """Tell whether the server ignores `raw_scores`. Scores that add up to 1 are tested."""
        adds_up = (table > 0).all() and np.allclose(table.sum(axis=1), 1, rtol=0, atol=1e-3)
        if self._ignores_raw_scores is None and adds_up and table.shape[1] > 1:
            usual = self.source.ask(self.body([item]) | {"raw_scores": False}, self.schema)
            self._ignores_raw_scores = len(usual) == 1 and rows_agree([row], self.rows(usual))
        return bool(self._ignores_raw_scores)
