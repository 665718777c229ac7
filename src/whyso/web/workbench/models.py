"""The models that the server was started with, and the library calls that are made on them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from whyso.api.decisions import decided_columns, is_predictor
from whyso.api.explain import make_explainer
from whyso.api.inputs import coverage_of
from whyso.api.whatif import WhatIf, what_if
from whyso.attention.read import AttentionOptions, compute_attention
from whyso.attention.report import ATTENTION
from whyso.comparison.compare import run_comparison
from whyso.comparison.report import COMPARISONS
from whyso.core.columns import Columns, merge_columns
from whyso.core.context import RunContext
from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, SettingError, quote
from whyso.core.locks import lock_for
from whyso.core.model import Model
from whyso.core.progress import Progress
from whyso.core.runner import Runner
from whyso.core.targets import Output
from whyso.core.types import Input, Scores
from whyso.data.reason_entries import VerbatimEntry
from whyso.views.explanation.formats import EXPLANATIONS
from whyso.web.workbench.jobs import BackgroundProgress, JobResult, PriorityGate, WorkbenchJob
from whyso.web.workbench.schemas import JobRequest

_MAX_ATTENTION_TOKENS = 512


class ScoredInputs(NamedTuple):
    """A model's scores for some inputs, and each decision's column where it picks one label."""

    runner: Runner
    scores: Scores
    columns: list[int] | None


class ServedModels:
    """The models on offer. The page shows their `names`, and a request gives a position.

    Attributes:
        background: The columns of the data, where its rows are of named fields.
        fields: Those that the page asks for: the first model's own, or else the data's.
    """

    def __init__(self, models: Mapping[str, Model], background: Columns | None = None) -> None:
        for name, model in models.items():
            if model.info.takes == "image":  # To such a model, a text is the name of a file.
                raise ModelError(
                    f"{quote(name)} reads images, not text. Use: whyso explain --image"
                )
        self.names = [*models]
        self.loaded = [*models.values()]
        self.background = background or {}
        declared = self.loaded[0].info.columns
        merged = merge_columns(declared, self.background)
        self.fields = {k: merged[k] for k in declared or merged if merged[k].kind != "unread"}
        self._gate = PriorityGate()

    def get(self, index: int) -> Model:
        """Return the model at a position."""
        if index >= len(self.loaded):
            raise SettingError(
                f"There is no model {index}. This server has {len(self.loaded)}, counted from 0."
            )
        return self.loaded[index]

    def predict(self, index: int, inputs: Sequence[Input]) -> ScoredInputs:
        """Score inputs ahead of any background work."""
        with self._gate.priority(model := self.get(index)):
            return _score(model, inputs, Progress())

    def predict_in_background(self, index: int, inputs: Sequence[Input]) -> ScoredInputs:
        """Score inputs, and give way to quick requests meanwhile."""
        return _score(self.get(index), inputs, BackgroundProgress(self._gate))

    def is_truncated(self, index: int, given: Input) -> bool:
        """Return whether a model reads only part of an input. If it takes none of it, raise."""
        with self._gate.priority(model := self.get(index)):
            return bool(coverage_of(model, Document.of(given)).windows)

    def what_if(self, revision: JobResult, edits: Mapping[int, str]) -> WhatIf:
        """Run an edit of an explained input, ahead of any background work."""
        if revision.game is None or revision.model is None:
            raise SettingError(
                "Only a single explanation can be edited. Choose one model and one method."
            )
        with self._gate.priority(revision.model):
            return what_if(revision.result, revision.game, revision.model, edits)

    def make_job(self, request: JobRequest) -> WorkbenchJob:
        """Return the job that a request asks for, ready to be queued."""
        request.check()
        chosen = {index: self.get(index) for index in request.models}
        first, methods = chosen[request.models[0]], [*dict.fromkeys(request.methods)]
        given, arguments = request.input(self.fields), self._explain_arguments(request)
        if request.view == "attention":
            return WorkbenchJob(partial(_read_attention, first, request), ATTENTION, self._gate)
        if len(chosen) > 1 or len(methods) > 1:
            models = {self.names[index]: model for index, model in chosen.items()}
            compare = partial(run_comparison, models, given, methods, arguments)
            return WorkbenchJob(compare, COMPARISONS, self._gate)

        def explain(progress: Progress) -> object:
            return make_explainer(first, method=methods[0], **arguments).explain(given, progress)

        return WorkbenchJob(explain, EXPLANATIONS, self._gate)

    def most_calls(self, request: JobRequest) -> dict[str, int]:
        """Return the most calls that a job would make to each hosted model. Nothing is sent."""
        request.check()
        document = Document.of(request.input(self.fields))
        arguments = self._explain_arguments(request)
        return {
            self.names[index]: sum(
                make_explainer(self.get(index), method=method, **arguments).most_calls(document)
                for method in {*request.methods}
            )
            for index in request.models
            if self.get(index).info.runtime.remote and request.view != "attention"
        }

    def _explain_arguments(self, request: JobRequest) -> dict[str, Any]:
        return {
            "target": Output(request.output) if request.output else request.target,
            "unit": request.unit,
            "poor_reasons": [*map(VerbatimEntry, request.poor_reasons)] or None,
            "background": self.background if request.fields else None,
        }


def _score(model: Model, inputs: Sequence[Input], progress: Progress) -> ScoredInputs:
    if not is_predictor(model):
        raise SettingError("This model has no answer apart from its explanation. Start a job.")
    runner = Runner(model, RunContext(progress=progress))
    scores = runner.rerun([Document.of(each).input for each in inputs])
    runner.check_decisions(inputs, scores)
    return ScoredInputs(runner, scores, decided_columns(runner, scores))


def _read_attention(model: Model, request: JobRequest, progress: Progress) -> object:
    """Return every kind of attention that the model allows."""
    # `SupportsAttention` covers classifiers only, and a language model's attention is shown too.
    tokenizer = getattr(model, "tokenizer", None)
    if tokenizer is None or not hasattr(model.source, "config"):
        raise ModelError(f"{model.info.name} has no attention to show. Choose a transformer.")
    if request.fields:
        raise InputError("Attention is shown for a text or a pair, not for named fields.")
    with lock_for(model):
        if len(tokenizer(*request.texts, verbose=False)["input_ids"]) > _MAX_ATTENTION_TOKENS:
            raise InputError(
                f"The workbench shows attention for up to {_MAX_ATTENTION_TOKENS} tokens. Give a "
                "part of the text."
            )
        options = AttentionOptions(kind="all", part=request.part)
        source = model.source, tokenizer
        return compute_attention(source, request.input({}), options, progress)
