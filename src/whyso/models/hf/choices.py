"""A multiple-choice transformer as a model: one probability for each choice."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from whyso.core.document import Document, values_of
from whyso.core.errors import InputError, ModelError, quote, quote_all
from whyso.core.memory import KeepsBatchLimit
from whyso.core.model import Binding, Coverage, ModelOutput
from whyso.core.targets import Target
from whyso.core.types import FieldName, Floats, Input
from whyso.models.hf.checkpoint import Checkpoint, has_custom_forward
from whyso.models.hf.encoding import Encoded, InputEncoder, build_coverage, preserving_settings
from whyso.models.hf.forward import classifier_logits, in_order, run_in_batches
from whyso.models.hf.info import network_info, unknown_token
from whyso.models.hf.library import quiet
from whyso.models.options import ModelOptions

# The names of fields that hold no choice.
_QUESTION_FIELDS = ("question", "context", "passage", "premise", "prompt", "query", "text")


class MultipleChoice(KeepsBatchLimit):
    """Scores each choice as a pair with the question, and gives the softmax over the choices.

    The choices are what the labels stand for, so they stay whole in every edit.
    """

    def __init__(self, checkpoint: Checkpoint, options: ModelOptions) -> None:
        options.refuse("picks a choice", "task hypothesis_template template max_tokens windows")
        self._checkpoint, self._options = checkpoint, options
        self.source, tokenizer = checkpoint.network, checkpoint.preprocessor
        if tokenizer.pad_token is None:
            raise ModelError("Choices are padded to one length. Give the tokenizer a pad_token.")
        self._encoder = InputEncoder(tokenizer, self.source, keeps_empty=True)
        self.token_spans = self._encoder.token_spans
        info = network_info(
            checkpoint,
            takes="text",
            task="single-label",
            output="probability",
            batch_size=1_024,
            mask_token=tokenizer.mask_token or unknown_token(tokenizer) or "_",
        )
        self.info = options.apply_to(info)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        documents = [_as_document(item) for item in inputs]
        encoded = [self._encode(*self._texts(each)) for each in documents]
        batches = run_in_batches(
            self.source,
            encoded,
            partial(self._logits, len(self.info.labels or ())),
            max_rows=1 if has_custom_forward(self.source) else None,
            limit=self._batch_limit,
        )
        return ModelOutput(softmax(np.array(in_order(batches)), axis=1))

    def coverage(self, document: Document) -> Coverage:
        (name, *others), (question, *choices) = _field_order(document), self._texts(document)
        reads = []
        for other, choice in zip(others, choices, strict=True):
            spans = self._encoder.read_spans((question, choice), (name, other))
            if other in spans:
                raise InputError(
                    f"The model reads {self._encoder.limit:,} tokens, which cuts the choice "
                    f"{quote(choice)} short. Shorten it or the question."
                )
            reads.append(spans.get(name))
        # Text counts as unread only where it is read beside no choice.
        read = {} if None in reads else {name: max(filter(None, reads), key=lambda x: x[1] - x[0])}
        fixed = {other: ((0, len(document.texts[other])),) for other in others}
        return replace(build_coverage(self.source, self._encoder, document, read), fixed=fixed)

    def _texts(self, document: Document) -> list[str]:
        """Return the question, and then a choice for each label."""
        texts, labels = [document.texts[x] for x in _field_order(document)], self.info.labels or ()
        if len(texts) - 1 != len(labels):
            raise InputError(
                f"The input has {len(texts) - 1} choices, and the labels are {quote_all(labels)}. "
                "Give one choice for each label."
            )
        return texts

    def _encode(self, question: str, *choices: str) -> Encoded:
        """Return the padded pairs of one input, end to end."""
        pairs = self._encoder.encode([(question, choice) for choice in choices])
        tokenizer = self._encoder.tokenizer
        with preserving_settings(tokenizer), quiet():
            padded = tokenizer.pad(pairs, return_tensors="np")
        return {key: rows.ravel() for key, rows in padded.items()}

    def _logits(self, choices: int, arguments: dict[str, Any]) -> Floats:
        by_choice = {
            key: value if isinstance(value, bool) else value.unflatten(1, (choices, -1))
            for key, value in arguments.items()
        }
        return classifier_logits(self.source, by_choice)


class UnlabelledChoices(MultipleChoice):
    """A multiple-choice model whose labels are the choices of the input that is explained."""

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Raise a `ModelError`, since each input would have labels of its own."""
        raise ModelError(
            "This model's labels are the choices of one input. Use whyso.explain, or name the "
            'choices by their place: whyso.model(source, labels=["A", "B"]).'
        )

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        """Make the input's choices the labels. One that comes again is numbered."""
        seen, labels = Counter[str](), []
        for name in _field_order(document)[1:]:
            choice = document.texts[name].strip()
            seen[choice] += 1
            labels.append(choice if seen[choice] == 1 else f"{choice} ({seen[choice]})")
        if "" in seen:
            raise InputError("One of the choices is empty. Give it some words, or leave it out.")
        model = MultipleChoice(self._checkpoint, replace(self._options, labels=tuple(labels)))
        return Binding.to_labels(model, target, versus, [])

    def _texts(self, document: Document) -> list[str]:
        return [document.texts[name] for name in _field_order(document)]


def _as_document(item: Input) -> Document:
    """Return an edit's fields. Unlike `Document.of`, this does not check them again."""
    values = values_of(item)
    if isinstance(item, dict):
        return Document("mapping", tuple(item), values)
    return Document("tuple", tuple(range(len(values))), values)


def _field_order(document: Document) -> tuple[FieldName, ...]:
    """Return the names of the question and then the choices, and refuse any other input."""
    names = document.names
    if len(names) < 3 or len(document.texts) < len(names) or document.form == "chat":
        raise InputError(
            "This model picks one of several choices. Give the question and two or more of them, "
            'as texts: ("the soup is", "hot", "rain").'
        )
    questions = [name for name in names if str(name).lower() in _QUESTION_FIELDS] or [names[0]]
    if len(questions) > 1:
        raise InputError(
            f"This model reads one text before each choice, and the input has "
            f"{quote_all(questions)}. Join them as they were joined in training."
        )
    return (*questions, *(name for name in names if name not in questions))
