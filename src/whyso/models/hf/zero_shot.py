"""An entailment model as a classifier for labels of the user's choosing."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from whyso.core.document import Document, values_of
from whyso.core.errors import InputError, ModelError, SettingError, quote, quote_all
from whyso.core.types import FieldName, Input, Task
from whyso.models.hf.checkpoint import Checkpoint
from whyso.models.hf.classifier import SequenceClassifier
from whyso.models.hf.encoding import Texts
from whyso.models.hf.info import DEFAULT_HYPOTHESIS
from whyso.models.options import ModelOptions


class ZeroShotClassifier(SequenceClassifier):
    """Gives the scores of the zero-shot pipeline: one pass per label, with it as the hypothesis."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        options: ModelOptions,
        tokenizer_arguments: Mapping[str, Any] | None = None,
    ) -> None:
        if not options.labels:
            raise SettingError(
                "A zero-shot classifier needs labels to choose from: "
                'whyso.model(source, labels=["sport", "politics"]), or --labels.'
            )
        if options.task == "regression":
            raise SettingError('A zero-shot task is "single-label" or "multi-label".')
        template = options.hypothesis_template or DEFAULT_HYPOTHESIS
        self._hypotheses = [_hypothesis(template, label) for label in options.labels]
        names = checkpoint.network.config.id2label
        entails = [column for column, name in names.items() if name.lower().startswith("entail")]
        if not entails:
            raise ModelError(
                f"Zero-shot needs a model with an entailment label, and this one has "
                f"{quote_all(names.values())}. Use an NLI model such as facebook/bart-large-mnli."
            )
        self._entailment = int(entails[0])
        independent = options.task == "multi-label" or len(options.labels) == 1
        task: Task = "multi-label" if independent else "single-label"
        options = replace(options, task=task, hypothesis_template=template)
        arguments = {**(tokenizer_arguments or {}), "truncation": "only_first"}
        super().__init__(checkpoint, options, arguments)

    def _passes(self, item: Input) -> list[Texts]:
        # The one message of a chat is a text like any other.
        return [(values_of(item)[0], hypothesis) for hypothesis in self._hypotheses]

    def _label_logits(self, logits: Any) -> Any:
        entailment = logits[:, :, self._entailment]
        if self.info.task == "single-label":
            return entailment
        # The pipeline takes the first column for contradiction, or the last if that one entails.
        return entailment - logits[:, :, 0 if self._entailment else -1]

    def _field_order(self, document: Document) -> tuple[FieldName, ...]:
        if len(document.names) > 1:
            raise InputError("A zero-shot classifier reads one text. Pass only that.")
        return super()._field_order(document)


def _hypothesis(template: str, label: object) -> str:
    with suppress(AttributeError, IndexError, KeyError, ValueError):
        if template.format("a") != template.format("b"):
            return template.format(label)
    raise SettingError(
        f"The hypothesis template {quote(template)} needs one {{}} for the label, "
        f"as in {DEFAULT_HYPOTHESIS!r}."
    )
