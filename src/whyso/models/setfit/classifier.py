"""A SetFit model: an object, a folder or a hub name."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from whyso.core.document import Document
from whyso.core.errors import ModelError, SettingError, quote, quote_all, require
from whyso.core.model import Coverage, Head, ModelOutput
from whyso.core.types import Input, Span
from whyso.models.fields import single_text
from whyso.models.files import require_pickle_allowed
from whyso.models.labels import Labels, as_labels
from whyso.models.objects import made_by
from whyso.models.options import ModelOptions
from whyso.models.saved import SavedModel

_HEAD = "model_head.pkl"
_FILES = (_HEAD, "*.json", "*.txt", "*.model", "*.safetensors", "[0-9]*_*/*")


class SetFitClassifier:
    """Gives the scores of the model's own `predict_proba`, under the labels of its `predict`."""

    loading_options = ("revision",)

    @staticmethod
    def accepts(source: Any) -> bool:
        if isinstance(source, SavedModel):
            return bool(source.matching(_HEAD, "config_setfit.json"))
        return made_by("setfit", source) and hasattr(source, "model_head")

    @staticmethod
    def files(saved: SavedModel) -> list[Path]:
        """Return the local files that it is loaded from, beyond those of any transformer."""
        return [saved.fetch(()) / name for name in saved.matching(_HEAD, "[0-9]*_*/*")]

    def __init__(self, source: Any, options: ModelOptions) -> None:
        saved = source if isinstance(source, SavedModel) else None
        replace(options, device=None).refuse_transformer_options("SetFit")
        if options.device and not saved:
            raise SettingError("device is for a model given by name. Use model.to(device).")
        model = _load(saved, options) if saved else source
        from whyso.models.setfit.body import SetFitBody

        classes, is_multi_label = _classes_of(model)
        self._body = SetFitBody(model, *((saved.name, saved.commit) if saved else ("SetFit", None)))
        self._head = None if model.has_differentiable_head else model.model_head
        self.source, info = self._body.source, self._body.info
        labels = _labels_of(model, classes)
        libraries = (*info.provenance.libraries, "setfit", "scikit-learn")
        info = replace(
            info,
            labels=labels,
            label_ids=None if isinstance(classes[0], str) else classes,
            task="multi-label" if is_multi_label else "single-label",
            output="probability",
            batch_size=256,
            provenance=replace(info.provenance, libraries=libraries),
        )
        self.info = options.apply_to(info)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        scores = self._body.predict_proba([*map(single_text, inputs)])
        # A head with one classifier per label gives a no and a yes for each.
        return ModelOutput(scores[..., 1] if scores.ndim == 3 else scores)

    def head(self) -> Head | None:
        """Return the scikit-learn head, on the embeddings as they are after fine-tuning."""
        if self._head is None:
            return None
        return Head(
            lambda inputs: self._body.embed([*map(single_text, inputs)]),
            self._head,
            lambda estimator, embeddings: estimator.predict_proba(embeddings),
        )

    def coverage(self, document: Document) -> Coverage:
        return self._body.coverage(document)

    def token_spans(self, text: str) -> list[Span] | None:
        return self._body.token_spans(text)


def _load(saved: SavedModel, options: ModelOptions) -> Any:
    name = quote(saved.name, 200)
    if _HEAD not in saved.files:
        raise ModelError(
            f"The SetFit model {name} lacks its head, {_HEAD}, so its scores would be random. "
            "Save it again with save_pretrained()."
        )
    require_pickle_allowed(
        f"{name} is a SetFit model, whose head is a pickle", options.allow_pickle
    )
    require("setfit", "A SetFit model", "setfit")
    from whyso.models.setfit.body import load

    # Given a hub name and a revision, SetFit would take the body from the main branch.
    weights = () if "model.safetensors" in saved.files else ("pytorch_model*",)
    return load(str(saved.fetch(saved.matching(*_FILES, *weights))), options.device)


def _classes_of(model: Any) -> tuple[Labels, bool]:
    """Return the class of each of the head's scores, and whether several can hold at once."""
    head = model.model_head
    if model.has_differentiable_head:
        from whyso.models.setfit.body import SetFitBody

        width = SetFitBody(model, "", None).predict_proba(["A text."]).shape[1]
        return (*range(width),), bool(getattr(head, "multitarget", model.multi_target_strategy))
    if not hasattr(head, "classes_"):
        raise ModelError("This SetFit model's head has not been trained. Train it first.")
    if not hasattr(head, "predict_proba"):
        raise ModelError(
            f"This SetFit model's head, a {type(head).__name__}, gives no probabilities. Pass a "
            "function that scores model.encode(texts) with model.model_head."
        )
    if not isinstance(head.classes_, list):
        return as_labels(head.classes_), bool(getattr(head, "multilabel_", False))
    if any(len(each) != 2 for each in head.classes_):
        raise ModelError(
            "An output of this SetFit model's head is not a yes or a no. Pass a function that "
            "gives the probabilities of one output."
        )
    return (*range(len(head.classes_)),), True


def _labels_of(model: Any, classes: Labels) -> Labels:
    """Name the classes as `predict` does: a number is an index into the model's `labels`."""
    if not model.labels or isinstance(classes[0], str):
        return classes
    if not {*classes} <= {*range(len(model.labels))}:
        if {*classes} == {*model.labels}:  # The trainer lists the numbers that it saw.
            return classes
        raise ModelError(
            f"This SetFit model's head has the classes {quote_all(classes)}, which its labels "
            f"{quote_all(model.labels)} do not name. Set model.labels to one name per class."
        )
    return as_labels([model.labels[int(each)] for each in classes])
