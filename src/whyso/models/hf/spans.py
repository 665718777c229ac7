"""Models that point at a part of their input: taggers, and extractive question answering."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import softmax

from whyso.core import targets
from whyso.core.document import Document, values_of
from whyso.core.errors import InputError, ModelError, SettingError, quote, quote_all
from whyso.core.layout import TrackedText, trim
from whyso.core.model import Binding, Coverage, ModelInfo, ModelOutput
from whyso.core.records import Feature
from whyso.core.types import FieldName, Floats, Indices, Input, Span
from whyso.models.hf import health
from whyso.models.hf.bound import BoundModel
from whyso.models.hf.encoding import Encoder
from whyso.models.hf.forward import at_rest, forward, logits_of
from whyso.models.hf.head import identified
from whyso.models.hf.loading import Checkpoint
from whyso.models.hf.unknown import unknown_in
from whyso.models.hf.wrappers import has_own_forward
from whyso.models.options import ModelOptions
from whyso.models.torch.running import as_floats
from whyso.units import breaks

_SCHEME = re.compile(r"^[BIESLU]-")
_PLACES = {"question": -1, "query": -1, "context": 1, "passage": 1}
_LONGEST_ANSWER = 30  # Tokens.


class _Read(NamedTuple):
    """The tokens of the text that holds the span."""

    starts: Indices
    ends: Indices
    logits: Floats

    def within(self, span: Span) -> Indices:
        return np.flatnonzero((self.starts < span[1]) & (self.ends > span[0]))


class _Pointer:
    """The span is never left out, and is followed to where it stands in each edit."""

    def __init__(
        self, checkpoint: Checkpoint, options: ModelOptions, *, truncation: bool | str
    ) -> None:
        options.refuse(
            "points at a span", "labels task hypothesis_template template max_tokens windows"
        )
        self.source = checkpoint.network
        self._batch_size = 1 if has_own_forward(self.source) else 256
        self._encoder = Encoder(checkpoint.preprocessor, self.source, {"truncation": truncation})
        mask = checkpoint.preprocessor.mask_token or "_"
        self.info = options.over(
            identified(checkpoint, takes="text", batch_size=1_024, mask_token=mask)
        )

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        raise ModelError("This model's scores are for a span of one input. Use whyso.explain.")

    def read(self, document: Document) -> Coverage:
        names = self._order(document)
        cut = self._encoder.windows(tuple(document.texts[name] for name in names))
        windows = {names[which]: span for which, span in cut.items()}
        unknown = unknown_in(self._encoder, document, windows)
        return Coverage(windows, self._encoder.limit, (*health.rounding(self.source),), unknown)

    def _order(self, document: Document) -> tuple[FieldName, ...]:
        """The fields as the network takes them. The span lies in the last."""
        raise NotImplementedError

    def _run(self, document: Document, inputs: Sequence[Input]) -> list[_Read]:
        names = self._order(document)
        order = [document.names.index(name) for name in names]
        made = [
            self._encoder.placed(tuple(values_of(x)[at] for at in order), names) for x in inputs
        ]
        found: dict[int, _Read] = {}
        encoded = [each for each, _ in made]
        for rows, logits in logits_of(self.source, encoded, self._batch_size, run=_token_logits):
            for row, own in zip(rows, logits, strict=True):
                if len(own) != len(made[row][1]):
                    raise ModelError(
                        f"The model gives logits for {len(own)} positions, and the text has "
                        f"{len(made[row][1])} tokens. Use a model with one row for each token."
                    )
                tokens = [
                    (at, *span) for at, (_, f, span) in enumerate(made[row][1]) if f == names[-1]
                ]
                places, starts, ends = np.array(tokens, dtype=np.intp).reshape(-1, 3).T
                found[row] = _Read(starts, ends, own[places])
        return [found[row] for row in range(len(inputs))]

    def _given(self, document: Document, target: targets.Span, intact: _Read) -> Span:
        text = document.texts[self._order(document)[-1]]
        span = trim(text, (target.start, target.end)) if target.end <= len(text) else None
        if span is None or not len(intact.within(span)) or span[1] > intact.ends.max():
            raise InputError(
                f"The span ({target.start}, {target.end}) holds no words that the model reads. The "
                f"text has {len(text):,} characters, of which it reads "
                f"{intact.ends.max(initial=0):,}."
            )
        return span

    def _pinned(
        self,
        document: Document,
        span: Span,
        info: ModelInfo,
        scores: Callable[[_Read, Span], Floats],
    ) -> tuple[BoundModel, Feature]:
        field = self._order(document)[-1]
        whole, slot = document.texts[field], document.names.index(field)

        def moved(item: Input) -> Span:
            text = values_of(item)[slot]
            if not isinstance(text, TrackedText) and text != whole:
                raise InputError("An edit touches the span that is explained. Keep it out of them.")
            start = text.start if isinstance(text, TrackedText) else span[0]
            return start, start + span[1] - span[0]

        def score(inputs: Sequence[Input]) -> ModelOutput:
            pairs = [*zip(self._run(document, inputs), map(moved, inputs), strict=True)]
            if not all(len(read.within(own)) for read, own in pairs):
                raise InputError("An edit pushes the span past the model's limit. Delete instead.")
            return ModelOutput(np.array([scores(read, own) for read, own in pairs]))

        feature = Feature(whole[slice(*span)], field, (span,))
        return BoundModel(info, self.source, score, self.read, self._encoder.spans), feature


class Tagger(_Pointer):
    """A span's scores are the mean over its words, with B- and I- added up.

    `aggregation` is a pipeline's way from a word's tokens to the word. With `strides`, that
    pipeline reads a long text in overlapping parts.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        options: ModelOptions,
        aggregation: str = "first",
        *,
        strides: bool = False,
    ) -> None:
        super().__init__(checkpoint, options, truncation=True)
        self._aggregation, self._strides = aggregation, strides
        self._tags = [
            str(self.source.config.id2label[at]) for at in range(self.source.config.num_labels)
        ]
        kinds = [_SCHEME.sub("", tag) for tag in self._tags]
        labels = (*dict.fromkeys(kinds),)
        self._merging = np.array(
            [[kind == label for label in labels] for kind in kinds], dtype=float
        )
        self.info = replace(self.info, labels=labels, task="single-label", output="probability")

    def bind(
        self, document: Document, target: targets.Target | None, versus: targets.Target | None
    ) -> Binding:
        (intact,), text = self._run(document, [document.input]), str(document.input)
        if self._strides and not self._encoder.fits((text,)):
            raise InputError(
                f"The pipeline reads a text of over {self._encoder.limit} tokens in overlapping "
                "parts, which whyso does not do. Give the part that holds the span."
            )
        if isinstance(target, targets.Output) or isinstance(versus, targets.Output | targets.Span):
            raise SettingError("A tagger's target is whyso.Span(start, end), and `versus` a tag.")
        if isinstance(target, targets.Span):
            start, end = self._given(document, target, intact)
            words = [(a, b) for a, b in breaks.words(text) if a < end and b > start]
            span, label = (words[0][0], words[-1][1]), target.label  # A tag is for a whole word.
        else:
            found = (own for own, kind in self._entities(text, intact) if target in (None, kind))
            if (span_found := next(found, None)) is None:
                kind = "" if target is None else f" as {quote(target)}"
                raise InputError(
                    f"The model tags nothing{kind} here. Name the words with whyso.Span(start, "
                    f"end), or --span. Its tags are {quote_all(self.info.labels or ())}."
                )
            span, label = span_found, target
        # Which tokens begin a word cannot change, since the span does not.
        own = intact.within(span)
        firsts = np.flatnonzero(np.r_[True, _begins(text, intact)[own[1:]]])

        def scores(read: _Read, at: Span) -> Floats:
            tokens = softmax(read.logits[read.within(at)], axis=1)
            words = np.split(tokens, firsts[firsts < len(tokens)][1:])
            rows = tokens if self._aggregation == "simple" else [*map(self._of_word, words)]
            return np.asarray(np.mean(rows, axis=0) @ self._merging)

        model, feature = self._pinned(document, span, self.info, scores)
        return Binding(model, label, versus, span=feature)

    def _order(self, document: Document) -> tuple[FieldName, ...]:
        if document.form != "text":
            raise InputError("A tagger reads one text. Pass only that.")
        return document.names

    def _of_word(self, tokens: Floats) -> Floats:
        """A word's probabilities, from those of its tokens."""
        if self._aggregation == "average":
            return np.asarray(tokens.mean(axis=0))
        return np.asarray(tokens[tokens.max(axis=1).argmax() if self._aggregation == "max" else 0])

    def _entities(self, text: str, read: _Read) -> Iterator[tuple[Span, str]]:
        words, found = np.flatnonzero(_begins(text, read)), list[tuple[Span, str]]()
        for first, after in zip(words, [*words[1:], len(read.starts)], strict=False):
            tag = self._tags[self._of_word(softmax(read.logits[first:after], axis=1)).argmax()]
            span = read.starts[first], read.ends[after - 1]
            kind = _SCHEME.sub("", tag)
            if found and found[-1][1] == kind and tag[:2] in ("I-", "E-", "L-"):
                span = found.pop()[0][0], span[1]
            found.append(((int(span[0]), int(span[1])), kind))
        return ((trim(text, span) or span, kind) for span, kind in found if kind != "O")


class Answerer(_Pointer):
    """An answer's score is its start logit plus its end logit.

    Its probability would rise with every rival word that is left out, whatever the word says.
    """

    def __init__(self, checkpoint: Checkpoint, options: ModelOptions) -> None:
        super().__init__(checkpoint, options, truncation="only_second")
        self.info = replace(self.info, task="regression", output="score")

    def bind(
        self, document: Document, target: targets.Target | None, versus: targets.Target | None
    ) -> Binding:
        if versus is not None or not isinstance(target, targets.Span | None):
            raise SettingError(
                "An answer is named by whyso.Span(start, end) in the context, with no `versus`."
            )
        (intact,) = self._run(document, [document.input])
        if target:
            span = self._given(document, target, intact)
        elif not len(intact.logits):
            raise InputError("The context has no words that the model reads. Give it some.")
        else:
            sums = intact.logits[:, :1] + intact.logits[:, 1]
            lengths = np.arange(len(sums)) - np.arange(len(sums))[:, None]
            sums[(lengths < 0) | (lengths >= _LONGEST_ANSWER)] = -np.inf
            first, last = divmod(int(sums.argmax()), len(sums))
            span = self._given(
                document, targets.Span(intact.starts[first], intact.ends[last]), intact
            )

        def scores(read: _Read, at: Span) -> Floats:
            logits = read.logits[read.within(at)]
            return np.array([logits[0, 0] + logits[-1, 1]])

        label = "the answer's score"
        model, feature = self._pinned(document, span, replace(self.info, labels=(label,)), scores)
        return Binding(model, label, span=feature)

    def _order(self, document: Document) -> tuple[FieldName, ...]:
        if len(document.texts) != len(document.names) or len(document.names) != 2:
            raise InputError(
                'This model answers from a text. Give (question, context), or {"question": ..., '
                '"context": ...}.'
            )
        return tuple(sorted(document.names, key=lambda name: _PLACES.get(str(name).lower(), 0)))


def _begins(text: str, read: _Read) -> Any:
    """Whether each token begins a word, rather than going on with one."""
    return np.array(
        [not (at and text[at - 1 : at + 1].isalnum() and text[at].isascii()) for at in read.starts],
        dtype=bool,
    )


def _token_logits(network: Any, arguments: dict[str, Any]) -> Floats:
    with at_rest(network):
        made = forward(network, arguments)
    logits = (
        made.logits if "logits" in made else torch.stack([made.start_logits, made.end_logits], -1)
    )
    return as_floats(logits)
