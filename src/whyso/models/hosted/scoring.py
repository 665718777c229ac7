"""What the routes share that return scores: batches, checks of the replies, and labels."""

import random
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, TypeAlias, TypeVar

import numpy as np
from msgspec import Struct

from whyso.core.document import values_of
from whyso.core.errors import InputError
from whyso.core.model import ModelInfo, ModelOutput
from whyso.core.types import Floats, Input, Label
from whyso.models.hosted.client import (
    JITTER,
    SPOT_CHECKS,
    ClientSession,
    HostedModel,
    Request,
    RequestBody,
)
from whyso.models.hosted.endpoint import Endpoint
from whyso.models.hosted.transport import ServerError
from whyso.models.labels import rename_labels
from whyso.models.language.replies import UnusableReply
from whyso.models.options import ModelOptions

_BATCH_SIZE = 32  # The default limit of Text Embeddings Inference.
# The fields that come first in a pair, in whichever order they were given.
_FIRST_FIELDS = ("query", "question", "premise")
_INCOMPLETE = "The server did not score every label of every text. Check its version."

Row: TypeAlias = dict[Label, float]  # One input's score for each label.


class LabelScore(Struct):
    """A label with its score, as Hugging Face's servers list them."""

    label: str
    score: float


class _Indexed(Protocol):
    index: int


_Result = TypeVar("_Result", bound=_Indexed)


class ScoringModel(HostedModel):
    """A model on a route that scores several inputs at a time.

    A subclass gives the type of the route's reply as `schema`, and writes `body` and `rows`.
    """

    schema: ClassVar[Any]
    inputs_per_request: ClassVar[int] = _BATCH_SIZE
    declared: ClassVar[dict[str, Any]] = {}  # What the route says of `ModelInfo`.

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        super().__init__(endpoint, options)
        self._check_options(options)
        info = replace(self.source.info, batch_size=_BATCH_SIZE * endpoint.concurrency)
        info = replace(info, mask_token="[MASK]", **self.declared)
        # Labels that only a reply names are renamed there.
        self._renamed = None if info.labels else options.renamed
        self.info = (replace(options, renamed=None) if self._renamed else options).apply_to(info)
        self._request_size = self.inputs_per_request  # Lowered to what the server accepts.

    @abstractmethod
    def body(self, inputs: Sequence[Input]) -> RequestBody:
        """Return the request for these inputs, or raise an `InputError` if it takes no such."""

    @abstractmethod
    def rows(self, reply: Any) -> list[Row]:
        """Return the scores in a decoded reply, in the order of the inputs."""

    def new_session(self) -> "_ScoringSession":
        """Return the model for one run."""
        return _ScoringSession(self, ClientSession(self.source))

    def score_in(self, session: ClientSession, inputs: Sequence[Input]) -> ModelOutput:
        """Score inputs, with the requests of one run."""
        rows = self._request(session, inputs)
        _check_labels(rows)
        scores, labels = self._output(rows, inputs)
        if self._renamed:
            labels, _ = rename_labels(ModelInfo("", labels), self._renamed)
        return ModelOutput(scores, labels)

    def _check_options(self, options: ModelOptions) -> None:
        options.refuse_transformer_options("a route that returns scores")

    def _is_sent_alone(self, item: Input) -> bool:
        """Tell whether a request can hold nothing but this input."""
        return False

    def _shared_part(self, item: Input) -> str | None:
        """Return what the inputs of one request must have in common."""
        return None

    def _output(self, rows: list[Row], inputs: Sequence[Input]) -> ModelOutput:
        """Return the rows as a table. Its labels are sorted, since a reply's order is by score."""
        labels = tuple(sorted(rows[0], key=str))
        return ModelOutput(table_of(rows, labels), labels)

    def _request(self, session: ClientSession, inputs: Sequence[Input]) -> list[Row]:
        """Send the inputs, in requests that are halved until the server accepts them."""
        groups = defaultdict(list)
        for at, item in enumerate(inputs):
            groups[at if self._is_sent_alone(item) else self._shared_part(item)].append(at)
        size = self._request_size
        while True:
            batches = [x[at : at + size] for x in groups.values() for at in range(0, len(x), size)]
            requests = [_BatchRequest.of(self, [inputs[at] for at in batch]) for batch in batches]
            try:
                replies = session.post_all(requests)
            except ServerError as error:
                if self._adjust(error):
                    continue
                size = max(map(len, batches)) // 2
                if not (size and error.status in (413, 422)):
                    raise
            else:
                self._request_size = size
                rows = [row for reply in replies for row in reply]
                return [rows[at] for at in np.argsort(np.concatenate(batches))]

    def _adjust(self, error: ServerError) -> bool:
        """Change the form of the requests to one that an error asks for. Return whether it did."""
        return False


@dataclass(frozen=True)
class _BatchRequest(Request[list[Row]]):
    """The request for some inputs, whose reply is read into a row for each."""

    model: ScoringModel
    inputs: Sequence[Input]

    @classmethod
    def of(cls, model: ScoringModel, inputs: Sequence[Input]) -> "_BatchRequest":
        return cls(model.body(inputs), model.schema, model, inputs)

    @property
    def size(self) -> int:
        return len(self.inputs)

    def read(self, reply: Any) -> list[Row]:
        rows = self.model.rows(reply)
        if len(rows) != self.size:
            raise UnusableReply(_INCOMPLETE)
        _check_labels(rows)
        return rows

    def agrees(self, cached: list[Row], fresh: list[Row]) -> bool:
        return rows_agree(cached, fresh)

    def spot_check(self, cached: list[Row]) -> tuple["_BatchRequest", list[Row]]:
        some = random.sample(range(self.size), min(self.size, SPOT_CHECKS))
        return self.of(self.model, [self.inputs[at] for at in some]), [cached[at] for at in some]


@dataclass(frozen=True)
class _ScoringSession:
    """A model, with the requests of one run."""

    model: ScoringModel
    requests: ClientSession

    @property
    def info(self) -> ModelInfo:
        """The model's, which may gain `label_ids` with the first reply."""
        return self.model.info

    @property
    def source(self) -> object:
        return self.model.source

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        return self.model.score_in(self.requests, inputs)


def texts_of(item: Input, counts: tuple[int, ...], wanted: str) -> list[str]:
    """Return an input's texts. Raise an `InputError` unless there are as many as a route reads."""
    texts = [*values_of(item)]
    if len(texts) not in counts or not all(isinstance(text, str) for text in texts):
        raise InputError(f"This route reads {wanted}. Pass only that.")
    names = [name.lower() for name in item] if isinstance(item, Mapping) else []
    is_reversed = len(names) == 2 and (names[1] in _FIRST_FIELDS or names[0] == "text_pair")
    return texts[::-1] if is_reversed and names[0] not in _FIRST_FIELDS else texts


def row_of(listed: Sequence[LabelScore]) -> Row:
    """Return a list of labels and scores as a row. Raise `UnusableReply` if one comes twice."""
    row: Row = {each.label: each.score for each in listed}
    if len(row) != len(listed):
        raise UnusableReply(_INCOMPLETE)
    return row


def in_order(results: Sequence[_Result]) -> list[_Result]:
    """Return results by the index of their input. Raise `UnusableReply` if one is missing."""
    ordered = sorted(results, key=lambda each: each.index)
    if [each.index for each in ordered] != [*range(len(ordered))]:
        raise UnusableReply(_INCOMPLETE)
    return ordered


def table_of(rows: Sequence[Row], labels: Sequence[Label]) -> Floats:
    """Return the rows as an array, with a column for each of these labels."""
    return np.array([[row[label] for label in labels] for row in rows])


def rows_agree(some: Sequence[Row], others: Sequence[Row]) -> bool:
    """Tell whether the scores of the same inputs are the same, apart from the server's jitter."""
    labels = [*others[0]]
    return some[0].keys() == others[0].keys() and np.allclose(
        table_of(some, labels), table_of(others, labels), rtol=0.005, atol=JITTER
    )


def _check_labels(rows: Sequence[Row]) -> None:
    if not all(row and row.keys() == rows[0].keys() for row in rows):
        raise UnusableReply(_INCOMPLETE)
