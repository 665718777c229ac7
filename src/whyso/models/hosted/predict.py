"""A classifier behind the /predict route of Text Embeddings Inference."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias
from urllib.parse import urlsplit

import msgspec
import numpy as np
from msgspec import Struct
from scipy.special import expit, softmax

from whyso.core.document import values_of
from whyso.core.errors import InputError, ModelError, quote_all
from whyso.core.model import ModelInfo, ModelOutput
from whyso.core.types import Floats, Input, OutputKind
from whyso.models.hosted.client import (
    JITTER,
    SPOT_CHECKS,
    ClientSession,
    HostedModel,
    ReplyParser,
    RequestBody,
)
from whyso.models.hosted.endpoint import Endpoint
from whyso.models.hosted.transport import ServerError
from whyso.models.language.replies import UnusableReply
from whyso.models.options import ModelOptions

_BATCH_SIZE = 32  # The server's default limit.
_INCOMPLETE = "The server did not score every label of every text. Check its version."

_ScoreRows: TypeAlias = list[dict[str, float]]


class _LabelScore(Struct):
    label: str
    score: float


class _HeadInfo(Struct):
    id2label: dict[int, str] = {}


class _ServerInfo(Struct):
    """The reply of /info."""

    model_type: dict[str, _HeadInfo]


class _ScoreParser(ReplyParser[_ScoreRows]):
    """Parses a reply into a mapping from label to score for each input."""

    def parse(self, body: RequestBody, data: bytes) -> _ScoreRows:
        reply = msgspec.json.decode(data, type=list[list[_LabelScore]])
        rows = [{each.label: each.score for each in row} for row in reply]
        if len(rows) != len(body["inputs"]) or [*map(len, rows)] != [*map(len, reply)]:
            raise UnusableReply(_INCOMPLETE)
        _check_labels(rows)
        return rows

    def agrees(self, cached: _ScoreRows, fresh: _ScoreRows) -> bool:
        return cached[0].keys() == fresh[0].keys() and np.allclose(
            _table(cached, [*fresh[0]]), _table(fresh, [*fresh[0]]), rtol=0.005, atol=JITTER
        )

    def spot_check(self, body: RequestBody, cached: _ScoreRows) -> tuple[RequestBody, _ScoreRows]:
        some = random.sample(range(len(cached)), min(len(cached), SPOT_CHECKS))
        return body | {"inputs": [body["inputs"][at] for at in some]}, [cached[at] for at in some]


class PredictModel(HostedModel):
    """A classifier on a /predict route. `info.label_ids` are known once it has answered.

    It asks for logits, since the server would give even a multi-label model's a softmax.
    """

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        super().__init__(endpoint, options)
        options.refuse_transformer_options("a /predict route")
        output: OutputKind = "score" if options.task == "regression" else "probability"
        batch_size = _BATCH_SIZE * endpoint.concurrency
        self.info = options.apply_to(
            replace(self.source.info, output=output, batch_size=batch_size, mask_token="[MASK]")
        )
        # Facts about the server, learnt from its replies.
        self._request_size = _BATCH_SIZE
        self._labels: tuple[str, ...] = ()
        self._ignores_raw_scores: bool | None = None

    def new_session(self) -> "_PredictSession":
        """Return the classifier for one run."""
        return _PredictSession(self, ClientSession(self.source))

    def score_in(self, session: ClientSession, inputs: Sequence[Input]) -> ModelOutput:
        """Score texts or pairs, with the requests of one run."""
        items = [[*values_of(item)] for item in inputs]
        if any(len(item) > 2 or not all(isinstance(x, str) for x in item) for item in items):
            raise InputError("This server reads one text or a pair. Pass only those.")
        rows = self._request(session, items)
        _check_labels(rows)
        if rows[0].keys() != {*self._labels}:
            self._learn_order(rows[0])
        table, task = _table(rows, self._labels), self.info.task
        if self._are_probabilities(table, items[0], rows[0]) or task == "regression":
            return ModelOutput(table, self._labels)
        independent = task == "multi-label" or len(self._labels) == 1
        return ModelOutput(expit(table) if independent else softmax(table, axis=1), self._labels)

    def _request(self, session: ClientSession, items: list[list[str]]) -> _ScoreRows:
        """Send the inputs, in requests that are halved until the server accepts them."""
        size = self._request_size
        while True:
            bodies = [_body(items[start : start + size]) for start in range(0, len(items), size)]
            try:
                replies = session.post_all(bodies, _ScoreParser())
            except ServerError as error:
                if error.status not in (413, 422) or min(size, len(items)) == 1:
                    raise
                size = min(size, len(items)) // 2
            else:
                self._request_size = size
                return [row for reply in replies for row in reply]

    def _learn_order(self, row: dict[str, float]) -> None:
        """Set the order of the labels from /info, since each reply is sorted by score."""
        ids = self._declared_ids()
        if ids and ids.keys() != row.keys():
            raise ModelError(
                f"The server has the labels {quote_all(ids)}, but scored {quote_all(row)}. Make it "
                "return every label."
            )
        self._labels = tuple(ids or sorted(row))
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

    def _are_probabilities(self, table: Floats, item: list[str], row: dict[str, float]) -> bool:
        """Tell whether the server ignores `raw_scores`. Scores that add up to 1 are tested."""
        adds_up = (table > 0).all() and np.allclose(table.sum(axis=1), 1, rtol=0, atol=1e-3)
        if self._ignores_raw_scores is None and adds_up and table.shape[1] > 1:
            body, parser = _body([item]) | {"raw_scores": False}, _ScoreParser()
            usual = self.source.post(body, lambda data: parser.parse(body, data))
            self._ignores_raw_scores = parser.agrees([row], usual)
        return bool(self._ignores_raw_scores)


@dataclass(frozen=True)
class _PredictSession:
    """A /predict model, with the requests of one run."""

    model: PredictModel
    requests: ClientSession

    @property
    def info(self) -> ModelInfo:
        """The model's, which gains `label_ids` with the first reply."""
        return self.model.info

    @property
    def source(self) -> object:
        return self.model.source

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        return self.model.score_in(self.requests, inputs)


def _body(items: list[list[str]]) -> RequestBody:
    return {"inputs": items, "raw_scores": True, "truncate": False}


def _table(rows: _ScoreRows, names: Sequence[str]) -> Floats:
    return np.array([[row[name] for name in names] for row in rows])


def _check_labels(rows: _ScoreRows) -> None:
    if not all(row and row.keys() == rows[0].keys() for row in rows):
        raise UnusableReply(_INCOMPLETE)
