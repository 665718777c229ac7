"""A transformers sequence classifier as a model."""

import copy
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import torch

from whyso.core.document import Chat, Document, values_of
from whyso.core.errors import InputError, ModelError, quote_all
from whyso.core.internals import GradientTarget
from whyso.core.locks import lock_on
from whyso.core.model import Coverage, EmptyInputs, ModelOutput
from whyso.core.pooling import Pooling
from whyso.core.records import ResultWarning
from whyso.core.types import FieldName, Floats, Indices, Input, Scores, Span
from whyso.models.hf import health
from whyso.models.hf.encoding import Encoded, Encoder, Texts
from whyso.models.hf.forward import logits_of
from whyso.models.hf.halves import Halves, faster_type
from whyso.models.hf.haste import WORTH_IT, Haste
from whyso.models.hf.head import activate, describe
from whyso.models.hf.internals.pooling import pooling_of
from whyso.models.hf.internals.slopes import Slopes, focused
from whyso.models.hf.internals.subject import Subject
from whyso.models.hf.loading import Checkpoint
from whyso.models.hf.unknown import unknown_in
from whyso.models.hf.windows import Cuts, averaged, shared_cuts, shares_of
from whyso.models.hf.wrappers import has_own_forward
from whyso.models.options import ModelOptions

_PAUSED_TOKENS = 768  # So that no one product takes long.
_PAIR_KEYS = (("text", "text_pair"), ("premise", "hypothesis"))


class _Checked(threading.local):
    """What each classifier may skip for its present input. Each thread has an input of its own."""

    def __init__(self) -> None:
        self.hastes: WeakKeyDictionary[Classifier, Haste] = WeakKeyDictionary()


_checked = _Checked()


class Classifier:
    """Gives the scores of the text-classification pipeline, from the network's own forward pass."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        options: ModelOptions,
        arguments: Mapping[str, Any],
        *,
        raw: bool = False,
        keeps_empty: bool = False,
    ) -> None:
        """`arguments` and `keeps_empty` are for the `Encoder`. With `raw`, it scores logits."""
        network = self.source = checkpoint.network
        tokenizer = self.tokenizer = checkpoint.preprocessor
        self._encoder = Encoder(
            tokenizer, network, arguments, within_context=options.windows, keeps_empty=keeps_empty
        )
        mask_token = _mask_token(tokenizer)
        self.info = describe(
            checkpoint, options, raw=raw, takes="text", batch_size=4_096, mask_token=mask_token
        )
        self._has_own_forward = has_own_forward(network)
        self._full_precision = options.full_precision
        self._halves: Halves | None = None
        if options.windows and not self.tokenizer.is_fast:
            raise ModelError(
                "Windows need a tokenizer that tells where its tokens lie. Load it with "
                "use_fast=True."
            )

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        positions, scores = zip(*self.stream(inputs), strict=True)
        return ModelOutput(np.concatenate(scores)[np.argsort(np.concatenate(positions))])

    def stream(
        self, inputs: Sequence[Input], pause: Callable[[], None] | None = None
    ) -> Iterator[tuple[Indices, Scores]]:
        """An input may take several passes; it is answered when the last of them is done."""
        passes = [self._passes(item) for item in inputs]
        width = len(passes[0])
        groups = (
            shares_of(self._encoder, passes)
            if self.info.provenance.windows
            else [[(texts, 1.0)] for group in passes for texts in group]
        )

        def run(windows: list[Texts]) -> Iterator[tuple[list[int], Floats]]:
            encoded = self._encoder.encode(windows)
            if empty := {
                w for w, e in zip(windows, encoded, strict=True) if not e["input_ids"].size
            }:
                owners = (row for row, group in enumerate(groups) if group[0][0] in empty)
                raise EmptyInputs([row // width for row in owners])
            haste = replace(self._haste_for(encoded), halves=self._halves, pause=pause)
            rows = 1 if haste.alone else self.info.batch_size
            tokens = _PAUSED_TOKENS if haste.pause else None
            return logits_of(
                self.source, encoded, rows, run=haste, padding=haste.padding, tokens=tokens
            )

        logits = np.empty((len(inputs), width, 0))
        done = np.zeros((len(inputs), width), dtype=bool)
        for rows, batch in averaged(groups, run):
            if not logits.size:
                logits = np.empty((len(inputs), width, batch.shape[1]))
            owners, slots = np.divmod(rows, width)
            logits[owners, slots], done[owners, slots] = batch, True
            ready = np.unique(owners[done[owners].all(axis=1)])
            if len(ready):
                yield ready, activate(self._label_logits(logits[ready]), self.info)

    def read(self, document: Document) -> Coverage:
        _checked.hastes.pop(self, None)
        warnings = (*health.rounding(self.source), *self._typed_controls(document))
        whole = Coverage({}, self._encoder.limit, warnings)
        reading = self._read_chat if document.form == "chat" else self._read_texts
        found = reading(document, whole)
        return replace(found, unknown=unknown_in(self._encoder, document, found.windows))

    def token_spans(self, text: str) -> list[Span] | None:
        return self._encoder.spans(text)

    def low_precision_copy(self) -> "Classifier | None":
        if self._full_precision or (dtype := faster_type(self.source)) is None:
            return None
        twin = copy.copy(self)
        twin._halves = Halves(dtype)
        if self in _checked.hastes:
            _checked.hastes[twin] = _checked.hastes[self]
        twin.info = replace(
            self.info,
            runtime=replace(self.info.runtime, precision=str(dtype).removeprefix("torch.")),
        )
        return twin

    def subject(self, document: Document, target: int) -> Subject:
        passes = self._whole_passes(document)
        texts = passes[target if len(passes) > 1 else 0]
        return Subject(self.source, self._encoder, texts, self._field_order(document))

    def slopes(self, document: Document, focus: GradientTarget) -> Slopes:
        def score(logits: Any) -> Any:
            return focused(cast(Any, self._label_logits(logits)), self.info.task, focus)

        passes, names = self._whole_passes(document), self._field_order(document)
        return Slopes(self.source, self._encoder, passes, names, score)

    def pooling(self, document: Document) -> Pooling:
        if len(self._passes(document.input)) > 1:
            raise ModelError(
                "A zero-shot model attends anew for each label. Give it pairs of texts."
            )
        return pooling_of(self.subject(document, 0))

    def with_random_weights(self, seed: int) -> "Classifier":
        twin = copy.copy(self)
        with lock_on(self.source):  # Or the copy would keep another thread's hooks.
            network = twin.source = copy.deepcopy(self.source)
        generator = torch.Generator().manual_seed(seed)
        with torch.no_grad():
            for parameter in network.parameters():
                if parameter.ndim > 1 and parameter.is_floating_point():
                    noise = torch.randn(parameter.shape, generator=generator)
                    parameter.copy_(noise * float(parameter.float().std().nan_to_num(1.0)))
        return twin

    def _read_chat(self, document: Document, whole: Coverage) -> Coverage:
        if not self._encoder.fits(texts := self._passes(document.input)[0]):
            raise InputError(
                f"The chat has {self._encoder.length(texts):,} tokens with its template, and the "
                f"model reads at most {self._encoder.limit:,}. Shorten it."
            )
        return whole

    def _read_texts(self, document: Document, whole: Coverage) -> Coverage:
        names, passes = self._field_order(document), self._passes(document.input)
        if cuts := self._cuts(document):
            message = (
                f"The model reads at most {self._encoder.limit} tokens, so the text was read in "
                f"{len(cuts.offsets) + 1} windows. The scores come from the mean of their logits, "
                "and each edit keeps these windows. What acts together across two is not seen."
            )
            warnings = (ResultWarning("windows", message), *whole.warnings)
            return replace(whole, warnings=warnings, cuts={names[cuts.which]: cuts.offsets})
        read = [self._encoder.windows(texts) for texts in passes]
        windows = {
            name: max((each[which] for each in read), key=lambda span: span[1] - span[0])
            for which, name in enumerate(names)
            # Text counts as unread only where no pass reads it.
            if all(which in each for each in read)
        }
        return replace(whole, windows=windows)

    def _passes(self, item: Input) -> list[Texts]:
        if isinstance(item, Chat):
            return [(self._encoder.rendered(item.messages()),)]
        return [texts_of(item)]

    def _haste_for(self, encoded: Sequence[Encoded]) -> Haste:
        """Checked on the first set of edits of each input. A few texts run plainly."""
        if len(encoded) < WORTH_IT:
            return Haste(alone=self._has_own_forward)
        if self not in _checked.hastes:
            _checked.hastes[self] = Haste.of(self.source, self._encoder, encoded)
        return _checked.hastes[self]

    def _cuts(self, document: Document) -> Cuts | None:
        return (
            shared_cuts(self._encoder, self._passes(document.input))
            if self.info.provenance.windows
            else None
        )

    def _whole_passes(self, document: Document) -> list[Texts]:
        if document.form == "chat":
            raise InputError(
                "Attention and gradients are read for a text or a pair, not for a chat. Use a "
                'method that edits the text, such as "lime".'
            )
        if self._cuts(document):
            raise InputError(
                "Attention and gradients describe one pass, and this text needs several windows. "
                'Use a method that edits the text, such as "lime", or leave out `windows`.'
            )
        return self._passes(document.input)

    def _label_logits(self, logits: Floats) -> Floats:
        """From (inputs, passes, outputs) to (inputs, labels)."""
        return logits[:, 0]

    def _field_order(self, document: Document) -> tuple[FieldName, ...]:
        return field_order(document)

    def _typed_controls(self, document: Document) -> Iterator[ResultWarning]:
        tokenizer = self.tokenizer
        if self._encoder.splits_controls:
            return
        texts = document.texts.values()
        typed = [token for token in tokenizer.all_special_tokens if any(token in t for t in texts)]
        if typed:
            yield ResultWarning(
                "control-token",
                f"The text holds {quote_all(typed)}, which the model reads as its own control "
                "token, not as the characters that you see.",
            )


def texts_of(item: Input) -> Texts:
    """An input's text or pair, in the order in which a model takes them."""
    if isinstance(item, Mapping):
        return tuple(item[str(key)] for key in _in_order(tuple(item)))
    return values_of(item)


def field_order(document: Document) -> tuple[FieldName, ...]:
    """The names of those texts. Any other input is refused."""
    if len(document.names) > 2 or len(document.texts) < len(document.names):
        raise InputError(
            f"This model reads one text or a pair, not the fields {quote_all(document.names)}. "
            "Pass only those, or wrap the model in a function that joins the fields."
        )
    return _in_order(document.names)


def _in_order(names: tuple[FieldName, ...]) -> tuple[FieldName, ...]:
    return next((keys for keys in _PAIR_KEYS if set(keys) == set(names)), names)


def _mask_token(tokenizer: Any) -> str:
    # GPT-2's unknown token also ends a text, and would move the position that is pooled.
    unknown = tokenizer.unk_token if tokenizer.unk_token != tokenizer.eos_token else None
    return str(tokenizer.mask_token or unknown or "_")
