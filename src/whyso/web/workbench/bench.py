"""The models that the server was started with, and what the library is asked of them."""

from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

from whyso.api.decisions import decided_columns, is_predictor
from whyso.api.explain import make_explainer
from whyso.api.inputs import coverage_of
from whyso.api.whatif import WhatIf, what_if
from whyso.attention.read import read_attention
from whyso.comparison.compare import run_comparison
from whyso.core.context import RunContext
from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, SettingError, quote
from whyso.core.locks import lock_for
from whyso.core.model import Model, ModelInfo
from whyso.core.progress import Progress
from whyso.core.runner import Runner
from whyso.core.targets import Output
from whyso.core.types import Input, Scores
from whyso.data.wordlists import Verbatim
from whyso.web.workbench.jobs import Revision, Task
from whyso.web.workbench.orders import Order
from whyso.web.workbench.turns import Turns

_ATTENDED = 512
_PARTS = ("encoder", "cross", "decoder")


class ServedModels:
    def __init__(self, models: Mapping[str, Model]) -> None:
        for name, model in models.items():
            if model.info.takes == "image":  # To such a model, a text is the name of a file.
                raise ModelError(
                    f"{quote(name)} reads images, not text. Use: whyso explain --image"
                )
        self.names = [*models]
        self._turns = [*map(Turns, models.values())]
        self._models = [*models.values()]

    def described(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "labels": [*map(str, model.info.labels or ())],
                "predicts": self.predicts(at),
                "writes": model.info.task == "generation",
                "remote": bool(model.info.runtime.remote),
                "parts": _PARTS if _is_encoder_decoder(model) else [],
            }
            for at, (name, model) in enumerate(zip(self.names, self._models, strict=True))
        ]

    def info(self, index: int) -> ModelInfo:
        return self._model(index).info

    def predicts(self, index: int) -> bool:
        return is_predictor(self._model(index))

    def predict(
        self, index: int, inputs: list[Input], *, ahead: bool
    ) -> tuple[Runner, Scores, list[int] | None]:
        """The scores, and the column of each decision where the model makes one."""
        if not self.predicts(index):
            raise SettingError("This model has no answer apart from its explanation. Start a job.")
        runner = Runner(
            self._model(index), RunContext(progress=Task(id, self._give_way, drafts=False))
        )
        with self._turns[index].ahead() if ahead else nullcontext():
            scores = runner.rerun([Document.of(each).input for each in inputs])
        runner.check_decisions(inputs, scores)
        return runner, scores, decided_columns(runner, scores)

    def reads_whole(self, index: int, given: Input) -> bool:
        """What the model cannot take at all is an error."""
        model = self._model(index)
        with self._turns[index].ahead():
            return not coverage_of(model, Document.of(given)).windows

    def task(self, order: Order) -> Task:
        order.check()
        chosen = [*map(self._model, order.models)]
        models = {self.names[at]: model for at, model in zip(order.models, chosen, strict=True)}
        first, methods = chosen[0], [*dict.fromkeys(order.methods)]
        settings = _settings(order)
        if order.view == "attention":
            return Task(lambda _: _attention(first, order), self._give_way, drafts=False)
        if len(models) * len(methods) > 1:
            comparing = partial(run_comparison, models, order.input, methods, settings)
            return Task(comparing, self._give_way, drafts=False)

        def explaining(progress: Progress) -> object:
            return make_explainer(first, method=methods[0], **settings).explain(
                order.input, progress
            )

        return Task(explaining, self._give_way, drafts=True)

    def most_calls(self, order: Order) -> dict[str, int]:
        """The most calls that a job makes to each hosted model, by name. Nothing is sent."""
        order.check()
        document = Document.of(order.input)
        hosted = [
            at for at in order.models if self.info(at).runtime.remote and order.view != "attention"
        ]
        return {
            self.names[at]: sum(
                make_explainer(self._model(at), method=method, **_settings(order)).most_calls(
                    document
                )
                for method in {*order.methods}
            )
            for at in hosted
        }

    def what_if(self, revision: Revision, edits: Mapping[int, str]) -> WhatIf:
        if revision.game is None or revision.model is None:
            raise SettingError(
                "Only a single explanation can be edited. Choose one model and one method."
            )
        source = revision.model.source
        index = next(at for at, model in enumerate(self._models) if model.source is source)
        with self._turns[index].ahead():
            return what_if(revision.result, revision.game, revision.model, edits)

    def _give_way(self) -> None:
        for each in self._turns:
            each.give_way()

    def _model(self, index: int) -> Model:
        if index >= len(self._models):
            raise SettingError(
                f"There is no model {index}. This server has {len(self._models)}, counted from 0."
            )
        return self._models[index]


def _settings(order: Order) -> dict[str, Any]:
    return {
        "target": Output(order.output) if order.output else order.target,
        "unit": order.unit,
        "poor_reasons": [*map(Verbatim, order.poor_reasons)] or None,
    }


def _is_encoder_decoder(model: Model) -> bool:
    return bool(getattr(getattr(model.source, "config", None), "is_encoder_decoder", False))


def _is_transformer(model: Model) -> bool:
    return hasattr(model.source, "config") and getattr(model, "tokenizer", None) is not None


def _attention(model: Any, order: Order) -> object:
    if not _is_transformer(model):
        raise ModelError(f"{model.info.name} has no attention to show. Choose a transformer.")
    if len(model.tokenizer(*order.texts, verbose=False)["input_ids"]) > _ATTENDED:
        raise InputError(
            f"The workbench shows attention for up to {_ATTENDED} tokens. Give a part of the text."
        )
    with lock_for(model):
        return read_attention((model.source, model.tokenizer), order.input, "all", part=order.part)
