"""A model of pairs as a choice between two passages for one query."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from whyso.core.document import Document, values_of
from whyso.core.errors import InputError, ModelError, SettingError, quote, quote_all
from whyso.core.labels import find_label
from whyso.core.model import (
    Binding,
    Coverage,
    Model,
    ModelOutput,
    SupportsCoverage,
    SupportsRetrieval,
    SupportsTokenSpans,
)
from whyso.core.records import Ranking, ResultWarning
from whyso.core.runner import EMPTY_INPUT, Runner
from whyso.core.scales import log_odds
from whyso.core.targets import Target
from whyso.core.types import FieldName, Floats, Input, Label, Scores, Span

QUERY, PASSAGES = "query", ("passage 1", "passage 2")
_T = TypeVar("_T")


class PassageRanker:
    """Scores (query, passage 1, passage 2) by each passage's margin over the other.

    `label` is the one whose score ranks, where the model has several.
    """

    def __init__(self, model: Model, label: Label | None) -> None:
        model = model.for_retrieval() if isinstance(model, SupportsRetrieval) else model
        self._model, self._label, self.source = model, label, model.source
        info = model.info
        if info.labels:
            _ranking_column(info.labels, label)
        self.info = replace(
            info,
            labels=PASSAGES,
            label_ids=None,
            task="single-label",
            output="margin",
            threshold=None,
            takes=info.takes or "text",
            columns={},
            stand_ins={},
            has_remainder=False,
            pairwise={},
            runtime=replace(info.runtime, jitter=2 * info.runtime.jitter),
        )

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        """Start one run, in which no pair is scored twice."""
        session = _RankerSession(self)
        return Binding.to_labels(session, target, versus, session.notices)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Score inputs as a run of their own."""
        return _RankerSession(self).score(inputs)

    def token_spans(self, text: str) -> list[Span] | None:
        """Return where the model's tokens lie, if it can tell."""
        model = self._model
        return model.token_spans(text) if isinstance(model, SupportsTokenSpans) else None

    def coverage(self, document: Document) -> Coverage:
        """Return what the model reads of the query, and of each passage beside it."""
        if not isinstance(model := self._model, SupportsCoverage):
            return Coverage({})
        both = one, other = [model.coverage(Document.of(pair)) for pair in _pairs(document.input)]
        if one.windows.get(0) != other.windows.get(0) or 0 in (*one.cuts, *other.cuts):
            raise InputError(
                f"The query is so long that the model, which reads {one.token_limit} tokens, cuts "
                "it differently for each passage. Shorten it."
            )
        return Coverage(
            _by_field([each.windows for each in both]),
            one.token_limit or other.token_limit,
            (*dict.fromkeys((*one.warnings, *other.warnings)),),
            _by_field([each.unknown for each in both]),
            _by_field([each.cuts for each in both]),
        )


class _RankerSession(PassageRanker):
    """One run. Its own runner keeps each pair's score, so an unchanged pair costs nothing."""

    def __init__(self, ranker: PassageRanker) -> None:
        vars(self).update(vars(ranker))
        self.notices: list[ResultWarning] = []
        self._runner = Runner(self._model)
        self._untouched: list[Input] = []
        self._by_log_odds: bool | None = None

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Return the first passage's margin, and its negative."""
        pairs, runner = [pair for item in inputs for pair in _pairs(item)], self._runner
        # The untouched input comes again only to test whether the model is random.
        is_repeat = pairs == self._untouched
        self._untouched = self._untouched or pairs
        values = self._values(runner.rerun(pairs) if is_repeat else runner.score(pairs))
        margins = values[::2] - values[1::2]
        if runner.used_stand_in:
            self.notices[:] = [EMPTY_INPUT]
        return ModelOutput(np.column_stack([margins, 0.0 - margins]))

    def ranking(self, item: Input) -> Ranking:
        """Return the model's own scores of the two passages."""
        column = _ranking_column(self._runner.outputs.labels, self._label)
        first, second = self._runner.score(_pairs(item))[:, column].tolist()
        return Ranking((first, second), bool(self._by_log_odds))

    def _values(self, scores: Scores) -> Floats:
        outputs = self._runner.outputs
        column = _ranking_column(outputs.labels, self._label)
        if self._by_log_odds is None:
            has_odds = bool(scores.min() > 0 and scores.max() < 1)
            is_probability = outputs.output == "probability" and not self._model.info.votes
            self._by_log_odds = is_probability and has_odds
        if not self._by_log_odds:
            return scores[:, column]
        values = log_odds(scores, None, exclusive=outputs.task == "single-label")[:, column]
        if not np.isfinite(values).all():
            raise ModelError(
                "The model gave an edit a probability of exactly 0 or 1, which has no log-odds. "
                'Declare task="regression", or pass a function that returns one score per pair.'
            )
        return values


def ranking_input(query: object, passages: Any) -> dict[str, str]:
    """Return the fields of a query and its two passages, or raise an `InputError`."""
    is_list = hasattr(passages, "__len__") and not isinstance(passages, str | Mapping | set)
    if not is_list or len(passages) != len(PASSAGES):
        raise InputError(f"Give the two passages to compare, not {quote(passages)}.")
    fields = dict(zip((QUERY, *PASSAGES), (query, *passages), strict=True))
    for name, text in fields.items():
        if not (isinstance(text, str) and text.strip()):
            raise InputError(f"The {name} must be one text with words in it, not {quote(text)}.")
    return {name: str(text) for name, text in fields.items()}


def _ranking_column(labels: Sequence[Label], label: Label | None) -> int:
    if label is None and len(labels) > 1:
        raise SettingError(
            f"This model scores {quote_all(labels)}. Name the one that ranks the passages with "
            "target= or --target."
        )
    return 0 if label is None else find_label(labels, label)


def _pairs(item: Input) -> list[Input]:
    query, *passages = values_of(item)
    return [(query, passage) for passage in passages]


def _by_field(of_pairs: Sequence[Mapping[FieldName, _T]]) -> dict[FieldName, _T]:
    """Merge what is known of each pair's two texts, under the names of the fields."""
    return {
        QUERY if at == 0 else passage: value
        for passage, known in zip(PASSAGES, of_pairs, strict=True)
        for at, value in known.items()
    }
