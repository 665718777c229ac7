"""Classifiers behind vLLM's /classify route and OpenAI's /moderations."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from msgspec import Struct

from whyso.core.chat import Chat
from whyso.core.document import values_of
from whyso.core.errors import SettingError, quote, quote_all
from whyso.core.model import ModelOutput
from whyso.core.types import Input
from whyso.models.hosted.client import RequestBody
from whyso.models.hosted.scoring import Row, ScoringModel, in_order, table_of, texts_of
from whyso.models.options import ModelOptions


class _Classification(Struct):
    index: int
    probs: list[float]
    label: str | None = None  # The name of the likeliest class.


class _ClassifyReply(Struct):
    data: list[_Classification]


class ClassifyModel(ScoringModel):
    """A classifier or a reward model on vLLM's /classify route.

    The server names only the likeliest class, so classes are numbered unless the user names them.
    """

    schema = _ClassifyReply

    def body(self, inputs: Sequence[Input]) -> RequestBody:
        if isinstance(inputs[0], Chat):
            return {"messages": inputs[0].messages()}
        return {"input": [texts_of(x, (1,), "one text or a chat")[0] for x in inputs]}

    def rows(self, reply: _ClassifyReply) -> list[Row]:
        for each in reply.data:
            self._check_order(each)
        return [dict(enumerate(each.probs)) for each in in_order(reply.data)]

    def _check_options(self, options: ModelOptions) -> None:
        super()._check_options(options)
        if options.renamed:
            raise SettingError(
                "/classify does not name its classes, so they cannot be renamed. Give `labels` as "
                "a list, in the order of the model's id2label."
            )

    def _is_sent_alone(self, item: Input) -> bool:
        return isinstance(item, Chat)

    def _output(self, rows: list[Row], inputs: Sequence[Input]) -> ModelOutput:
        return ModelOutput(table_of(rows, [*rows[0]]))

    def _check_order(self, result: _Classification) -> None:
        """Raise a `SettingError` where the user has put the server's own name at another place."""
        names = [str(label).casefold() for label in self.info.labels or ()]
        own = (result.label or "").casefold()
        is_named = own in names and len(names) == len(result.probs)
        if is_named and result.probs[names.index(own)] < max(result.probs):
            raise SettingError(
                f"The server calls class {np.argmax(result.probs)} {quote(result.label)}, so "
                f"{quote_all(self.info.labels or ())} is not its order. Give `labels` in the "
                "order of the model's id2label."
            )


class _Moderation(Struct):
    category_scores: dict[str, float | None]  # None for a category that the model lacks.


class _ModerationReply(Struct):
    results: list[_Moderation]


class ModerationModel(ScoringModel):
    """A model on a /moderations route, which scores each category apart.

    The route takes no roles, so a chat's messages are joined by blank lines, as are named fields.
    """

    schema = _ModerationReply
    declared: ClassVar[dict[str, Any]] = {"task": "multi-label", "output": "probability"}

    def body(self, inputs: Sequence[Input]) -> RequestBody:
        parts = ([str(x) for x in values_of(item) if x not in (None, "")] for item in inputs)
        return {"input": [*map("\n\n".join, parts)]}

    def rows(self, reply: _ModerationReply) -> list[Row]:
        return [
            {name: score for name, score in each.category_scores.items() if score is not None}
            for each in reply.results
        ]
